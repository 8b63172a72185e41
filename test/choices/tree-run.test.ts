import { expect, test } from "vitest";
import { items, shop } from "../cells/shop.ts";
import { pathList, simulatedDescent } from "./lists.ts";

const TREE = pathList([21, 9, 7, 3]).map((path, nth) => `${nth} - ${path}`);
const ROWS = items(30);

function descents(list: string[]) {
  const each = ROWS.map(({ Name }) => simulatedDescent(list, `Say ${Name}`));
  return {
    lines: Object.fromEntries(each.map(({ line }, row) => [`S${row}`, line])),
    requests: each.reduce((sum, { requests }) => sum + requests, 0),
  };
}

/** On the real clock, which the command line keeps. */
function treeShop() {
  return shop(ROWS, { step: { choose_from: TREE }, simulator: { now: Date.now } });
}

test("a run goes down the tree to a line for each row, and a second run buys nothing", async () => {
  const job = await treeShop();
  const { lines, requests } = descents(TREE);
  expect(requests).toBeGreaterThan(2 * ROWS.length);
  for (let run = 0; run < 2; run++) {
    expect((await job.cli("run", "job.yaml", "--yes")).code).toBe(0);
    expect(job.written()).toEqual(lines);
    expect(job.simulator.bill()).toMatchObject({ requests, billedTwice: 0 });
  }
});

test("a row whose second answer is off the list shows no branch, and a retry takes it to its line", async () => {
  const job = await treeShop();
  job.simulator.inject("off_list", { match: "item 7", skip: 1 });
  expect((await job.cli("run", "job.yaml", "--yes")).code).toBe(2);
  expect([job.written().S7, job.written("result_error").S7]).toEqual(["", expect.stringMatching(/^not_a_choice/)]);
  job.simulator.clearFaults();
  expect((await job.cli("retry", "job.yaml", "--yes")).code).toBe(0);
  expect(job.written()).toEqual(descents(TREE).lines);
});

test("a line that leaves the list leaves its cell, though the first round is the same", async () => {
  const job = await treeShop();
  await job.cli("run", "job.yaml", "--yes");
  const gone = Object.values(job.written()).find((line) => line?.includes("Category 1."));
  expect(gone).toBeDefined();
  const renamed = TREE.map((line) => (line === gone ? line.replace("Category 1.", "Division 1.") : line));
  const before = job.simulator.bill().requests;
  job.define({ choose_from: renamed });
  expect((await job.cli("run", "job.yaml", "--yes")).code).toBe(0);
  expect(job.written()).toEqual(descents(renamed).lines);
  expect(job.simulator.bill().requests - before).toBeLessThan(ROWS.length);
});
