import { describe, expect, test } from "vitest";
import { finishedShop, items, named, shop } from "../cells/shop.ts";
import { mill } from "../support/mill.ts";
import { TEXT_STEPS } from "../support/providers.ts";
import { flatList } from "./lists.ts";

const SHORT = ["Chairs", "Lamps", "{{Name}}", "{% if %}", "Tables > Low"];
const LONG = flatList(300, (nth) => `${nth}" {{Name}} \\ pan`);

describe.each(["openai", "azure", "anthropic", "gemini"] as const)("on %s", (provider) => {
  test.each([
    ["a short list", SHORT],
    ["a long list", LONG],
  ])("each row gets a line of %s, and an answer off it fails until it is retried", async (_, list) => {
    const job = await mill({ provider, rows: 12, step: { choose_from: list, system: "About {{Note}}." } });
    job.simulator.inject("off_list", { match: "Product 3." });
    await job.run();
    const rows = await job.rows();
    expect(rows.splice(3, 1)).toMatchObject([
      { result: "", result_status: "failed", result_error: expect.stringMatching(/^not_a_choice: .*Reply to/) },
    ]);
    expect(rows.filter(({ result = "" }) => !list.includes(result))).toEqual([]);
    expect(new Set(rows.map(({ result }) => result)).size).toBeGreaterThan(2);

    job.simulator.clearFaults();
    await job.retry();
    expect(list).toContain((await job.rows())[3]?.result);
    expect(job.simulator.bill().requests).toBe(13);
  });
});

test("the command line writes the line in one column, named for the step", async () => {
  const job = await shop(items(5), { step: { choose_from: ["Chairs", "Lamps"] } });
  expect((await job.cli("run", "job.yaml", "--yes")).code).toBe(0);
  expect(job.read("job.csv").trim().split(/\r?\n/)[0]).toBe("SKU,Label,Name,result,result_status,result_error");
  expect(new Set(Object.values(job.written()))).toEqual(new Set(["Chairs", "Lamps"]));
});

describe("the list is part of what a cell is asked", () => {
  const step = { choose_from: ["Chairs", "Lamps"] };

  test("another list renews the cells, and blank lines and repeats do not", async () => {
    const job = await finishedShop(items(3), { step });
    await job.define({ choose_from: ["Chairs ", "", "Lamps", "Chairs"] }).run();
    expect(job.bought()).toEqual([]);
    const changed = { steps: [{ requests: 3, reasons: { step_changed: 3, changed_keys: ["choose_from"] } }] };
    expect(await job.define({ choose_from: undefined }).check()).toMatchObject(changed);
    expect(await job.define({ choose_from: ["Rugs"] }).check()).toMatchObject(changed);
    await job.run();
    expect(Object.values(job.written())).toEqual(["Rugs", "Rugs", "Rugs"]);
  });

  test("a retry cannot give some rows another", async () => {
    const job = await finishedShop(items(2), { step });
    await expect(job.redo("S0", { set: ['choose_from=["Rugs"]'] })).rejects.toThrow("cannot differ between rows");
    await job.redo("S0", { set: ["prompt=Fix {{Name}}"] });
    expect(job.bought()).toEqual(["Fix item 0"]);
    expect(step.choose_from).toContain(job.written().S0);
  });

  test("a line of an earlier list that comes back in the input is known as our own", async () => {
    const job = await finishedShop(named({ A: "mug" }), { step });
    await job.define({ choose_from: ["Rugs"] }).run();
    job.bought();
    job.save(named(job.before));
    await job.run();
    expect(job.bought()).toEqual([]);
  });
});

test.each([
  [{ choose_from: [] }, "invalid_choices", "has no lines"],
  [{ choose_from: ["", " "] }, "invalid_choices", "has no lines"],
  [{ choose_from: ["Chairs\nLamps"] }, "invalid_choices", "line break"],
  [{ choose_from: ["x".repeat(501)] }, "invalid_choices", "the limit is 500"],
  [{ choose_from: flatList(50_001) }, "invalid_choices", "the limit is 50,000"],
  [{ choose_from: flatList(1001, (nth) => `${nth}`.padEnd(500, "x")) }, "invalid_choices", "the limit is 500,000"],
  [{ schema: { type: "object", properties: { a: { type: "string" } } } }, "invalid_choices", "not both"],
  [{ kind: "image", model: "gpt-image-2.5-flare", params: {} }, "unsupported_step_key", "choose_from"],
  [{ kind: "embedding", model: "text-embedding-3-small", params: {} }, "unsupported_step_key", "choose_from"],
  [{ ...TEXT_STEPS.sume, model: undefined }, "unsupported_step_key", "choose_from"],
])("a step that cannot choose has one clear problem (%#)", async (step, code, words) => {
  const job = await mill({ step: { choose_from: SHORT, ...(step as object) } });
  expect((await job.check()).problems).toMatchObject([
    { step: "result", code, message: expect.stringContaining(words) },
  ]);
});
