import { describe, expect, test } from "vitest";
import { answerFor, FIX, finishedShop, IDENTITIES, items, named, OTHER_PROMPT, STEP, shop } from "./shop.ts";

const ROWS = named({ A: "mug", B: "lamp" });
const SHOUTED = { A: answerFor("Shout mug", 1), B: answerFor("Shout lamp", 1) };

describe.each(IDENTITIES)("with %s", (identity) => {
  test("a changed row is pending, and then has a new answer without its old fix", async () => {
    const job = await finishedShop(ROWS, { identity, simulator: { runMs: 60_000 } });
    await job.redo("B", FIX);
    job.save(named({ A: "mug", B: "vase" }));
    await job.run({ wait: false });
    expect(await job.column()).toEqual({ A: job.before.A, B: "" });
    expect((await job.column("result_status")).B).toBe("pending");
    await job.run();
    expect(job.written()).toEqual({ A: job.before.A, B: answerFor("Say vase", 1) });
  });

  test("a changed step is pending, and a return to the earlier prompt brings back what the cells held", async () => {
    const job = await finishedShop(ROWS, { identity, simulator: { runMs: 60_000 } });
    await job.redo("B");
    const redone = await job.column();
    job.define({ prompt: OTHER_PROMPT });
    expect(await job.run({ wait: false })).toMatchObject({ counts: { done: 0, pending: 2 } });
    await job.run();
    expect(job.written()).toEqual(SHOUTED);
    job.bought();

    job.define();
    await job.run();
    expect(job.written()).toEqual(redone);
    expect(job.bought()).toEqual([]);
  });

  test("a row that changes back has its fix again", async () => {
    const job = await finishedShop(ROWS, { identity });
    await job.redo("B", FIX);
    for (const B of ["vase", "lamp"]) {
      job.save(named({ A: "mug", B }));
      await job.run();
    }
    expect(job.written()).toEqual({ A: job.before.A, B: answerFor("Fix lamp", 1) });
    expect(job.bought()).toEqual(["Fix lamp", "Say vase"]);
  });

  test("keepDone keeps done cells in later runs too, and the new prompt serves new and changed rows", async () => {
    const job = await finishedShop(ROWS, { identity });
    job.define({ prompt: OTHER_PROMPT });
    expect((await job.check({ keepDone: true })).steps).toMatchObject([{ requests: 0, kept: 2, replaces: 0 }]);
    await job.run({ keepDone: true });
    await job.run();
    expect(job.bought()).toEqual([]);
    expect(job.written()).toEqual(job.before);

    job.save(named({ C: "stool", B: "vase", A: "mug" }));
    await job.run();
    expect(job.bought()).toEqual(["Shout stool", "Shout vase"]);
    expect(job.written()).toEqual({ A: job.before.A, B: answerFor("Shout vase", 1), C: answerFor("Shout stool", 1) });
  });

  test.each([
    ["line ends", "tall\nmug", "tall\r\nmug"],
    ["accents", "café mug".normalize("NFC"), "café mug".normalize("NFD")],
  ])("%s that are written another way buy nothing", async (_, one, other) => {
    const job = await finishedShop(named({ A: one, B: `a ${other}` }), { identity });
    job.save(named({ A: other, B: `a ${one}` }));
    await job.run();
    expect(job.bought()).toEqual([]);
    expect(job.written()).toEqual(job.before);
    expect(job.written("Name")).toEqual({ A: other, B: `a ${one}` });
  });
});

describe("after keepDone", () => {
  async function kept() {
    const job = await finishedShop(ROWS);
    await job.redo("A", FIX);
    job.define({ prompt: OTHER_PROMPT });
    await job.run({ keepDone: true });
    expect(job.bought()).toEqual(["Fix mug"]);
    return job;
  }

  test("a fix is kept, and a redo uses the new prompt", async () => {
    const job = await kept();
    await job.redo("B");
    expect(job.written()).toEqual({ A: answerFor("Fix mug", 1), B: SHOUTED.B });
  });

  test("a redo that fails leaves the kept value", async () => {
    const job = await kept();
    job.simulator.inject("refused");
    await job.redo("B");
    await job.run();
    expect(job.written()).toEqual({ A: answerFor("Fix mug", 1), B: job.before.B });
  });

  test("a further change without it replaces the kept cells", async () => {
    const job = await kept();
    job.define({ prompt: "Sing {{Name}}" });
    await job.run();
    expect(job.written()).toEqual({ A: answerFor("Sing mug", 1), B: answerFor("Sing lamp", 1) });
  });
});

test("keepDone does not keep a row that changed along with the step, or one that had failed", async () => {
  const job = await shop(named({ A: "mug", B: "lamp", C: "stool" }));
  job.simulator.inject("refused", { match: "stool" });
  await job.run();
  job.bought();
  job.define({ prompt: OTHER_PROMPT });
  job.save(named({ A: "mug", B: "vase", C: "stool" }));
  await job.run({ keepDone: true });
  expect(job.bought()).toEqual(["Shout stool", "Shout vase"]);
  expect(job.written().A).toBe(answerFor("Say mug", 1));
});

test("keepDone keeps cells when the new prompt reads a further column", async () => {
  const job = await finishedShop(ROWS.map((row) => ({ ...row, Colour: "red" })));
  job.define({ prompt: "Say {{Colour}} {{Name}}" });
  await job.run({ keepDone: true });
  await job.run();
  expect(job.bought()).toEqual([]);
  expect(job.written()).toEqual(job.before);
});

test.each([false, true])(
  "a kept cell is renewed when a column changes that only the old prompt read (away meanwhile: %s)",
  async (isAway) => {
    const rows = (colour: string) => [
      { Label: "A", Name: "mug", Colour: colour },
      { Label: "B", Name: "lamp", Colour: "red" },
    ];
    const job = await finishedShop(rows("red"), { step: { prompt: "Say {{Colour}} {{Name}}" } });
    await job.define({ prompt: OTHER_PROMPT }).run({ keepDone: true });
    if (isAway) {
      job.save(rows("red").slice(1));
      await job.run();
    }
    job.save(rows("blue"));
    await job.run();
    expect(job.bought()).toEqual(["Shout mug"]);
    job.save(named({ A: "mug", B: "lamp" }));
    await job.run();
    expect([job.bought(), job.written().B]).toEqual([[], job.before.B]);
  },
);

test("a base URL in capitals buys nothing, and serves new rows", async () => {
  const job = await finishedShop(ROWS);
  job.environment.OPENAI_BASE_URL = job.environment.OPENAI_BASE_URL?.replace("http://", "HTTP://") ?? "";
  job.save([...ROWS, ...named({ C: "vase" })]);
  await job.run();
  expect(job.bought()).toEqual(["Say vase"]);
});

test("a price, limits and live calls buy nothing", async () => {
  const job = await finishedShop(ROWS);
  await job.redo("B", FIX);
  job.define({ price: { input: 1, output: 2 }, limits: { max_rows: 1 }, max_attempts: 5 });
  await job.run({ live: true });
  expect(job.bought()).toEqual(["Fix lamp"]);
  expect(job.written()).toEqual({ ...job.before, B: answerFor("Fix lamp", 1) });
});

test.each([
  ["one model", STEP],
  ["two models", { ...STEP, model: "gpt-5.4-nano" }],
])("a tight budget finishes whole rows, with steps of %s", async (_, second) => {
  const steps = { first: STEP, second: { ...second, prompt: OTHER_PROMPT } };
  const job = await shop(items(400), { job: { steps } });
  expect(await job.run({ budgetUsd: 0.003 })).toMatchObject({ state: "paused", reason: "budget" });
  const rows = Object.values(await job.rows());
  const done = rows.map((row) => [row.first_status, row.second_status].filter((status) => status === "done").length);
  // The budget can end between the steps of one row.
  expect(done.filter((steps) => steps === 1).length).toBeLessThanOrEqual(1);
  expect(done.filter((steps) => steps === 2).length).toBeGreaterThan(100);
  expect(job.simulator.bill().usd).toBeLessThanOrEqual(0.003);
});
