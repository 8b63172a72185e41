import { expect, test } from "vitest";
import { finishedShop, items, OTHER_PROMPT } from "../cells/shop.ts";
import { editor } from "./editor.ts";

test.each(["a key", "no key or id"] as const)(
  "approvals that fill several pieces of a blob each find their own row in a sorted file, with %s",
  async (identity) => {
    const rows = items(5000, (row) => `item ${row % 4000}`);
    const job = await finishedShop(rows, { identity });
    const approved = job.written();
    expect(await editor(job).approve({ all: true })).toMatchObject({ cells: 5000 });
    job.save(rows.slice(1).reverse());
    const status = await job.define({ prompt: OTHER_PROMPT }).run();
    expect([status.pins, job.bought()]).toMatchObject([{ approved: 4999, stale: 0 }, []]);
    job.save(rows);
    await job.run();
    expect([job.written(), job.bought()]).toEqual([approved, []]);
  },
);

test("the approval of a group whose line is longer than a piece holds while any of its rows is left", async () => {
  const rows = items(40_000).map((row) => ({ ...row, Family: "all" }));
  const job = await finishedShop(rows, { step: { group_by: "Family" } });
  await editor(job).approve({ all: true });
  job.save(rows.slice(-1));
  expect(await job.run()).toMatchObject({ pins: { approved: 1, stale: 0 } });
  job.save([{ Label: "new", Name: "lamp", Family: "all" }]);
  expect(await job.run()).toMatchObject({ pins: { approved: 1, stale: 1 } });
});
