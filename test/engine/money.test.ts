import { describe, expect, test } from "vitest";
import { mill } from "../support/mill.ts";
import { PROVIDERS } from "../support/providers.ts";
import { catalog } from "../support/rowmill.ts";

const batchRows = ({ bill }: { bill(): { batches: { rows: number }[] } }) => bill().batches.map(({ rows }) => rows);

describe.each(PROVIDERS)("on %s", (provider) => {
  test("pauses within the budget, remembers it, and finishes under a higher one", async () => {
    const { run, simulator } = await mill({
      provider,
      rows: 150,
      step: { prompt: `Say {{Name}}. ${"Long words. ".repeat(300)}` },
    });
    const budgetUsd = provider === "sume" ? 30 : 0.003;
    const paused = await run({ budgetUsd, yes: false });
    expect(paused).toMatchObject({ state: "paused", reason: "budget" });
    expect(simulator.bill().usd).toBeLessThanOrEqual(budgetUsd);
    expect(simulator.bill().usd).toBeGreaterThan(budgetUsd / 2);
    expect((await run()).counts).toEqual(paused.counts);
    const finished = await run({ budgetUsd: 1000 });
    expect(finished.counts.done).toBe(150);
    expect(finished.spent_usd).toBeCloseTo(simulator.bill().usd, 8);
    expect(simulator.bill().requests).toBe(150);
  });

  test.each(["out_of_credit", "credit_runs_out"] as const)("pauses on %s with no attempt spent", async (fault) => {
    const { run, simulator } = await mill({ provider, step: { max_attempts: 1 } });
    simulator.inject(fault);
    expect(await run()).toMatchObject({ state: "paused", reason: "out_of_credit", counts: { failed: 0 } });
    expect((await run({ yes: false })).counts.done).toBe(10);
    expect(simulator.bill().requests).toBe(10);
  });
});

test("spends nothing without a yes or a budget", async () => {
  const { run, simulator } = await mill();
  await expect(run({ yes: false })).rejects.toMatchObject({ code: "needs_consent" });
  await expect(run({ yes: false, budgetUsd: 5, confirm: () => false })).rejects.toMatchObject({ code: "declined" });
  expect(simulator.bill().calls).toEqual({});
});

test("asks again when a sample becomes a full run", async () => {
  const { run } = await mill({ simulator: { runMs: 60_000 } });
  await run({ sample: 2, wait: false });
  await expect(run({ yes: false })).rejects.toMatchObject({ code: "needs_consent" });
});

test("reserves the worst case of open batches, so that several cannot pass the budget together", async () => {
  const { run, simulator } = await mill({ provider: "sume", rows: 300, simulator: { runMs: 60_000 } });
  expect(await run({ budgetUsd: 250, wait: false })).toMatchObject({ reserved_usd: 200 });
  expect(batchRows(simulator)).toEqual([100]);
});

test("stays paused after a failed pilot until the job is mended", async () => {
  const { run, step, save, simulator } = await mill({ rows: 1500, step: { params: { max_output_tokens: 16 } } });
  expect(await run()).toMatchObject({
    state: "paused",
    reason: "pilot_failed",
    message: expect.stringContaining("truncated"),
  });
  save(catalog(1500));
  expect(await run()).toMatchObject({ state: "paused", reason: "pilot_failed" });
  expect(simulator.bill().requests).toBe(20);
  step.params = { max_output_tokens: 1000 };
  expect((await run()).counts.done).toBe(1500);
});

test("sends no pilot for a definition that a sample has tried, or with --no-pilot", async () => {
  const { run, step, simulator } = await mill({ rows: 1500 });
  await run({ sample: 5 });
  await run();
  step.system = "Be brief.";
  await run({ pilot: false });
  expect(batchRows(simulator)).toEqual([5, 1495, 1500]);
});

test("stops when batch after batch fails in every row", async () => {
  const { run, simulator } = await mill({ rows: 600, step: { limits: { max_rows: 100, max_open_batches: 1 } } });
  simulator.inject("all_rows_fail", { times: Infinity });
  expect(await run()).toMatchObject({ state: "paused", reason: "all_failed", counts: { failed: 100 } });
});

test("pilots requests with no bound if they could pass the budget, and says that it rests on an estimate", async () => {
  const { run, check, simulator } = await mill({ rows: 200, step: { params: {} } });
  expect((await check({ budgetUsd: 5 })).notes.join()).toContain("rests on an estimate");
  await run({ budgetUsd: 5, pilot: false });
  expect(batchRows(simulator)).toEqual([180]);
});

test("never takes an unknown price for zero", async () => {
  const { run, check, step, simulator } = await mill({ step: { model: "gpt-6.1-terra" } });
  expect(await check()).toMatchObject({ ok: true, estimated_cost_usd: null });
  await expect(run({ budgetUsd: 5 })).rejects.toMatchObject({ problems: [{ code: "unknown_price" }] });
  expect(await run({ sample: 2 })).toMatchObject({ unpriced_requests: 2 });
  const { usd } = simulator.bill();
  step.price = { input: 0.5, output: 2.5 };
  expect((await run({ budgetUsd: 5 })).spent_usd).toBeCloseTo(simulator.bill().usd - usd, 9);
});

test("refuses a budget over Sume items with no cap", async () => {
  const { check } = await mill({ provider: "sume", step: { params: {} } });
  expect((await check({ budgetUsd: 5 })).problems).toMatchObject([{ code: "missing_spend_cap" }]);
});

test.each([
  { kind: "image", model: "gpt-image-2.5-flare", params: { n: 2 } },
  { kind: "image", model: "gemini-3.1-flash-image", params: {} },
  { kind: "embedding", model: "text-embedding-3-small", params: {} },
] as const)("agrees with the bill for $model", async (step) => {
  const { run, simulator } = await mill({ rows: 3, step });
  const { counts, spent_usd } = await run();
  expect(counts.done).toBe(3);
  expect(spent_usd).toBeCloseTo(simulator.bill().usd, 8);
});
