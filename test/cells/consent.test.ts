import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { answerFor, finishedShop, IDENTITIES, items, named, OTHER_PROMPT, STEP, shop } from "./shop.ts";

const BUDGET_ALONE = { yes: false, budgetUsd: 100 };
const NO_REASONS = {
  new_rows: 0,
  changed_rows: 0,
  changed_columns: [],
  step_changed: 0,
  changed_keys: [],
  input_changed: 0,
  judged: 0,
  repaired: 0,
  retried: 0,
  unsent: 0,
};

/** `count` rows, of which the first `changed` have a new name. */
const renamed = (count: number, changed: number) => items(count, (row) => `${row < changed ? "new" : "item"} ${row}`);

async function stopOf(run: Promise<unknown>) {
  await expect(run).rejects.toMatchObject({ code: "needs_consent", message: expect.stringContaining("--yes") });
  return run.then(String, (error: Error) => error.message);
}

describe("the plan says why it would send", () => {
  test("every row of a new job is new", async () => {
    const job = await shop(items(3));
    expect((await job.check()).steps).toMatchObject([{ reasons: { ...NO_REASONS, new_rows: 3 }, replaces: 0 }]);
  });

  test.each(["a key", "no key but an id column"] as const)("new and changed rows, with %s", async (identity) => {
    const row = (Label: string, Name: string, Colour: string, Stock = "1") => ({ Label, Name, Colour, Stock });
    const steps = { title: { ...STEP, prompt: "Say {{Colour}} {{Name}}" }, tags: STEP };
    const rows = [row("A", "mug", "red"), row("B", "lamp", "red"), row("C", "vase", "red"), row("D", "rug", "red")];
    const job = await finishedShop(rows, { identity, job: { steps } });
    job.save([
      row("N", "stool", "red"),
      row("A", "mug", "blue"),
      row("B", "light", "blue"),
      row("C", "vase", "red", "0"),
    ]);
    const [title, tags] = (await job.check()).steps;
    const [colour, name] = [
      { column: "Colour", count: 2 },
      { column: "Name", count: 1 },
    ];
    expect(title).toMatchObject({ requests: 3, replaces: 2, kept: 0 });
    expect(title?.reasons).toEqual({ ...NO_REASONS, new_rows: 1, changed_rows: 2, changed_columns: [colour, name] });
    expect(tags?.reasons).toEqual({ ...NO_REASONS, new_rows: 1, changed_rows: 1, changed_columns: [name] });
  });

  test.each([
    [{ prompt: OTHER_PROMPT }, ["prompt"]],
    [{ system: "Be brief." }, ["system"]],
    [{ model: "gpt-5.4-nano" }, ["model"]],
    [{ params: { max_output_tokens: 200 } }, ["params"]],
  ])("a step that changed to %j", async (change, changed_keys) => {
    const job = await finishedShop(items(3));
    job.define(change);
    job.save(items(4));
    const reasons = { ...NO_REASONS, new_rows: 1, step_changed: 3, changed_keys };
    expect((await job.check()).steps).toMatchObject([{ requests: 4, reasons, replaces: 3 }]);
  });

  test("rows that an earlier run did not send", async () => {
    const job = await shop(items(3));
    await job.run({ budgetUsd: 0 });
    expect((await job.check()).steps).toMatchObject([{ reasons: { ...NO_REASONS, unsent: 3 }, replaces: 0 }]);
  });

  test("rows that are retried", async () => {
    const job = await finishedShop(items(3));
    const reports: unknown[] = [];
    await job.redo("S1", { yes: false, confirm: (report) => reports.push(report) > 0 });
    expect(reports).toMatchObject([{ steps: [{ requests: 1, reasons: { ...NO_REASONS, retried: 1 }, replaces: 0 }] }]);
  });
});

describe("a budget alone", () => {
  test.each(IDENTITIES)("does not replace a step's cells after a new prompt, with %s", async (identity) => {
    const job = await finishedShop(items(101), { identity });
    job.define({ prompt: OTHER_PROMPT });
    expect(await stopOf(job.run(BUDGET_ALONE))).toContain("--keep-done");
    await stopOf(job.run(BUDGET_ALONE));
    expect(job.bought()).toEqual([]);
    expect(await job.column()).toEqual(job.before);
  });

  test.each(IDENTITIES)("does not replace the cells of many changed rows, with %s", async (identity) => {
    const job = await finishedShop(items(101), { identity });
    job.save(renamed(101, 101));
    expect(await stopOf(job.run(BUDGET_ALONE))).not.toContain("--keep-done");
    expect(job.bought()).toEqual([]);
  });

  test("replaces up to a fifth of the done cells", async () => {
    const job = await finishedShop(items(600));
    job.save(renamed(600, 121));
    await stopOf(job.run(BUDGET_ALONE));
    job.save(renamed(600, 120));
    await job.run(BUDGET_ALONE);
    expect(job.bought()).toHaveLength(120);
  });

  test("replaces up to 100 cheap cells, and buys any number of new rows", async () => {
    const job = await finishedShop(items(100));
    job.define({ prompt: OTHER_PROMPT });
    job.save(items(300));
    await job.run(BUDGET_ALONE);
    expect(job.bought()).toHaveLength(300);
  });

  test("does not replace a few cells that cost over $10", async () => {
    const step = { provider: "sume", format: "acme/clip", params: { generation_spend_cap_usd: 0.5 } } as const;
    const job = await finishedShop(items(24), { job: { steps: { result: { ...step, prompt: STEP.prompt } } } });
    job.save(renamed(24, 24));
    await stopOf(job.run(BUDGET_ALONE));
    job.save(renamed(24, 16));
    await job.run(BUDGET_ALONE);
    expect(job.bought()).toHaveLength(16);
  });

  test("is judged for each step, so that other steps do not hide one", async () => {
    const others = Object.fromEntries([..."abcde"].map((name) => [name, { ...STEP, prompt: `${name} {{Name}}` }]));
    const job = await finishedShop(items(101), { job: { steps: { ...others, result: STEP } } });
    job.define({}, { steps: { ...others, result: { ...STEP, prompt: OTHER_PROMPT } } });
    await stopOf(job.run(BUDGET_ALONE));
  });

  test("pays for a trial, but does not apply it", async () => {
    const job = await finishedShop(items(110));
    await job.run({ ...BUDGET_ALONE, prompt: OTHER_PROMPT, sample: 2 });
    await stopOf(job.run({ ...BUDGET_ALONE, prompt: OTHER_PROMPT }));
    expect(job.bought()).toHaveLength(2);
  });

  test("does not replace them after a redo of one row has met the new prompt first", async () => {
    const job = await finishedShop(items(110));
    job.define({ prompt: OTHER_PROMPT });
    // Whether the redo is stopped or goes on, it is no consent for the other rows.
    await job.redo("S1", BUDGET_ALONE).catch((error) => expect(error.code).toBe("needs_consent"));
    await stopOf(job.run(BUDGET_ALONE));
  });

  test("carries on what was agreed to, after a tick and after a pause", async () => {
    const job = await finishedShop(items(150), { simulator: { runMs: 60_000 } });
    job.define({ prompt: OTHER_PROMPT });
    await job.run({ budgetUsd: (await job.status()).spent_usd + 0.0001, wait: false });
    expect(await job.run({ yes: false })).toMatchObject({ state: "paused", reason: "budget" });
    expect(await job.run(BUDGET_ALONE)).toMatchObject({ state: "finished", counts: { done: 150 } });
  });
});

test.each([
  ["yes", { yes: true }],
  ["confirm", { confirm: () => true }],
])("%s replaces a step's cells", async (_, consent) => {
  const job = await finishedShop(items(101));
  job.define({ prompt: OTHER_PROMPT });
  await job.run({ ...BUDGET_ALONE, ...consent });
  expect(job.bought()).toHaveLength(101);
});

test("a stopped run exits 1 and says why, and --keep-done goes on under the budget alone", async () => {
  const job = await finishedShop(items(101), { job: { budget_usd: 5 } });
  job.define({ prompt: OTHER_PROMPT });
  job.save(items(102));
  const stopped = await job.cli("run", "job.yaml");
  expect(stopped.code).toBe(1);
  for (const words of ["--yes", "--keep-done", "prompt"]) expect(stopped.stdout + stopped.stderr).toContain(words);
  expect((await job.cli("run", "job.yaml", "--keep-done")).code).toBe(0);
  expect(job.written()).toEqual({ ...job.before, S101: answerFor("Shout item 101", 1) });
});

describe("once the ledger is lost", () => {
  const ROWS = named({ A: "mug", B: "lamp" });
  const lose = (job: { path(name: string): string }) => rmSync(job.path(".rowmill"), { recursive: true });

  test.each(IDENTITIES)("a budget alone does not buy what the output shows as done, with %s", async (identity) => {
    const job = await finishedShop(ROWS, { identity });
    lose(job);
    expect(await stopOf(job.run(BUDGET_ALONE))).not.toContain("--keep-done");
    await stopOf(job.run(BUDGET_ALONE));
    expect(job.bought()).toEqual([]);
    expect(job.written()).toEqual(job.before);

    await job.run({ ...BUDGET_ALONE, yes: true });
    expect(job.bought()).toEqual(["Say lamp", "Say mug"]);
  });

  test.each(["job.xlsx", "job.jsonl"])("%s shows that too", async (path) => {
    const job = await finishedShop(ROWS, { job: { outputs: [{ path }] } });
    lose(job);
    await stopOf(job.run(BUDGET_ALONE));
  });

  test("a sample does not lift the stop for the other rows", async () => {
    const job = await finishedShop(items(6));
    lose(job);
    await job.run({ sample: 1 });
    await stopOf(job.run(BUDGET_ALONE));
  });

  test("a budget alone buys rows that the output does not show as done", async () => {
    const job = await shop(ROWS);
    job.simulator.inject("all_rows_fail");
    await job.run();
    lose(job);
    expect(await job.run(BUDGET_ALONE)).toMatchObject({ counts: { done: 2 } });
  });
});
