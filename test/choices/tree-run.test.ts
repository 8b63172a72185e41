import { expect, test } from "vitest";
import { FIX, finishedShop, items, STEP, shop } from "../cells/shop.ts";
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

test("a tree may read an earlier step and be read by a later one, and follows a change to its list there too", async () => {
  const steps = (choose_from: string[]) => ({
    steps: {
      first: STEP,
      result: { ...STEP, prompt: "Sort {{first}}", choose_from },
      last: { ...STEP, prompt: "{{Name}}: {{result}}" },
    },
  });
  const job = await shop(ROWS, { job: steps(TREE) });
  async function expectLinesOf(list: string[]) {
    job.define({}, steps(list));
    await job.run();
    const bought = new Map(job.simulator.billedPrompts());
    for (const { Name, first, result } of Object.values(await job.rows())) {
      expect(result).toBe(simulatedDescent(list, `Sort ${first}`).line);
      expect(bought.get(`${Name}: ${result}`)).toBe(1);
    }
    expect([...bought.keys()].filter((prompt) => prompt.endsWith("..."))).toEqual([]);
  }
  await expectLinesOf(TREE);
  await expectLinesOf(TREE.map((line) => line.replace("Category 1.", "Division 1.")));
  expect(job.simulator.bill().billedTwice).toBe(0);
});

test("cells stay as they are through sorting, and under keep-done while their line is in the list", async () => {
  const job = await finishedShop(ROWS, { step: { choose_from: TREE } });
  job.save(ROWS.toReversed());
  await job.run();
  expect(job.bought()).toEqual([]);
  const gone = job.before.S1;
  const shorter = TREE.filter((line) => line !== gone);
  job.define({ choose_from: shorter });
  const expected = Object.entries(job.before).map(([label, line]) => [
    label,
    line === gone ? descents(shorter).lines[label] : line,
  ]);
  await job.run({ keepDone: true });
  expect(job.written()).toEqual(Object.fromEntries(expected));
  job.bought();
  await job.run();
  expect([job.written(), job.bought()]).toEqual([Object.fromEntries(expected), []]);
});

test("a list whose ids alone have changed gives the new ones, and buys nothing", async () => {
  const job = await finishedShop(ROWS, { step: { choose_from: TREE } });
  const renumbered = TREE.map((line) => `9${line}`);
  await job.define({ choose_from: renumbered }).run();
  expect([job.written(), job.bought()]).toEqual([descents(renumbered).lines, []]);
});

test("a redo asks every round again", async () => {
  const job = await finishedShop(ROWS, { step: { choose_from: TREE } });
  await job.redo("S1");
  expect(job.bought()).toHaveLength(simulatedDescent(TREE, "Say item 1").requests);
  await job.redo("S1", FIX);
  expect(job.written()).toEqual({ ...job.before, S1: simulatedDescent(TREE, "Fix item 1").line });
});
