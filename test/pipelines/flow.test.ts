import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { items } from "../cells/shop.ts";
import { finishedPipeline, pipeline, STEPS, TEXT } from "./pipeline.ts";

const HOUR_MS = 3_600_000;
const TWO = {
  copy: { ...TEXT, prompt: "Write {{Name}}", limits: { max_rows: 100 } },
  local: { ...TEXT, model: "gpt-6-sol", prompt: "Translate {{copy}}" },
};
const sizesOf = (job: Awaited<ReturnType<typeof pipeline>>, model: string) =>
  job.simulator.bill().batches.flatMap((batch) => (batch.model === model ? batch.rows : []));

describe("rows flow", () => {
  test("on to the next step while other batches still run", async () => {
    const job = await pipeline({
      rows: items(300),
      steps: TWO,
      simulator: { runMs: ({ index }) => (index === 1 ? 20 : 0.1) * HOUR_MS },
    });
    for (let tick = 0; tick < 8; tick++, job.clock.ms += HOUR_MS / 2) await job.run({ wait: false });
    expect((await job.status()).step_counts).toMatchObject([
      { done: 200, pending: 100 },
      { done: 200, pending: 100 },
    ]);
    await job.run();
    expect(sizesOf(job, "gpt-6-sol")).toEqual([200, 100]);
  });

  test("without breaking into tiny batches", async () => {
    const when = "{% assign last = Name | slice: -1 %}{% if copy and last == 7 %}yes{% endif %}";
    const simulator = { runMs: ({ index }: { index: number }) => (index + 1) * HOUR_MS };
    const job = await pipeline({ rows: items(800), steps: { ...TWO, local: { ...TWO.local, when } }, simulator });
    await job.run();
    expect(sizesOf(job, "gpt-6-sol")).toEqual([50, 30]);
  });

  test("so that one step's pilot is the next one's too, and neither adds a wait", async () => {
    const steps = { ...TWO, copy: { ...TEXT, prompt: "Write {{Name}}" } };
    const job = await pipeline({ rows: items(1200), steps, simulator: { runMs: HOUR_MS } });
    const startMs = job.clock.ms;
    await job.run();
    expect([sizesOf(job, "gpt-6-luna"), sizesOf(job, "gpt-6-sol")]).toEqual([[1180], [1180]]);
    expect(job.clock.ms - startMs).toBeLessThan(2.1 * HOUR_MS);
  });

  test("through live calls", async () => {
    const job = await pipeline({ rows: items(60) });
    expect(await job.run({ live: true })).toMatchObject({ state: "finished", counts: { done: 180 } });
    expect(job.simulator.bill()).toMatchObject({ liveRequests: 180, creates: 0 });
  });
});

describe("one plan", () => {
  test("covers every step before any is bought, and bounds the bill", async () => {
    const job = await pipeline({ rows: items(40) });
    const report = await job.check();
    expect(report.steps).toMatchObject(
      [0, 40, 40].map((awaited) => ({ requests: 40, awaited, reasons: { new_rows: 40 } })),
    );
    expect(readdirSync(job.path("."))).not.toContain(".rowmill");
    await job.run();
    const { usd } = job.simulator.bill();
    expect(report.estimated_cost_usd).toBeGreaterThan(usd);
    expect(report.estimated_cost_usd).toBeLessThan(5 * usd);
    expect(report.max_cost_usd).toBeGreaterThan(report.estimated_cost_usd ?? 0);
  });

  test("says what a change will cost downstream, and a budget is no consent to that", async () => {
    const job = await finishedPipeline({ rows: items(120), job: { budget_usd: 50 } });
    const files = () => readdirSync(job.path(".rowmill/blobs"), { recursive: true }).sort();
    const before = files();
    const changed = job.change({ copy: { prompt: "Rewrite {{attrs_colour}}" } });
    const report = await changed.check();
    expect(files()).toEqual(before);
    expect(report.steps).toMatchObject([
      { requests: 0 },
      { requests: 120, awaited: 0, replaces: 120, reasons: { step_changed: 120 } },
      { requests: 120, awaited: 120, replaces: 120, reasons: { input_changed: 120 } },
    ]);
    expect(report.notes).toContainEqual(expect.stringMatching(/^local: .* up to 120 requests here, for about \$/));
    await expect(changed.run({ yes: false })).rejects.toMatchObject({ code: "needs_consent" });
  });

  test("asks for the key of a later step before the first is sent", async () => {
    const job = await pipeline({
      steps: { ...STEPS, local: { model: "claude-haiku-5-5", prompt: "Translate {{copy}}" } },
    });
    delete job.environment.ANTHROPIC_API_KEY;
    await expect(job.run()).rejects.toMatchObject({ code: "missing_key" });
    expect(job.bought()).toEqual([]);
  });
});

test.each([
  ["capped", TEXT.params, 0.02],
  ["uncapped", {}, 0.05],
])("a tight budget finishes whole rows, with %s steps", async (_, params, budgetUsd) => {
  const steps = Object.fromEntries(Object.entries(STEPS).map(([name, step]) => [name, { ...step, params }]));
  const job = await pipeline({ rows: items(3000), steps });
  const status = await job.run({ budgetUsd });
  expect(status).toMatchObject({ state: "paused", reason: "budget" });
  expect(job.simulator.bill().usd).toBeLessThanOrEqual(budgetUsd);
  const [first, ...later] = status.step_counts.map(({ done }) => done);
  expect(job.simulator.bill().usd).toBeGreaterThan(budgetUsd / 2);
  expect(later).toEqual([first, first]);
  expect(await job.run({ budgetUsd: 100 })).toMatchObject({ state: "finished", counts: { done: 9000 } });
  expect(job.simulator.bill().requests).toBe(9000);
});

describe("a sample", () => {
  test("takes the same rows through every step, and they count towards the run", async () => {
    const job = await pipeline({ rows: items(30) });
    expect(await job.run({ sample: 3 })).toMatchObject({ state: "finished", counts: { done: 9 } });
    expect(job.bought()).toHaveLength(9);
    expect((await job.check()).steps.map(({ requests }) => requests)).toEqual([27, 27, 27]);
    await job.run();
    expect(job.bought()).toHaveLength(81);
  });

  test("of a changed step leaves the job's later cells as they are", async () => {
    const job = await finishedPipeline({ rows: items(10) });
    const set = ["copy.prompt=Try {{attrs_colour}}"];
    await job.run({ sample: 2, set });
    expect([job.verbs(), await job.rows()]).toEqual([["Translate", "Translate", "Try", "Try"], job.before]);
    await job.run({ set });
    expect(job.bought()).toHaveLength(16);
  });

  test("brings in the row that a later step's group is asked from", async () => {
    const rows = items(6).map((row) => ({ ...row, Handle: "one" }));
    const job = await pipeline({ rows: [{ Label: "X", Name: "rug", Handle: "other" }, ...rows] });
    const grouped = job.change({ local: { group_by: "Handle" } });
    expect(await grouped.run({ sample: 2 })).toMatchObject({ state: "finished", counts: { done: 6, pending: 0 } });
  });
});

test("a budget that covers the real cost keeps nothing back for later steps", async () => {
  const params = { max_output_tokens: 1000 };
  const steps = Object.fromEntries(Object.entries(STEPS).map(([name, step]) => [name, { ...step, params }]));
  const job = await pipeline({ rows: items(3000), steps });
  expect(await job.run({ budgetUsd: 0.15 })).toMatchObject({ state: "finished" });
  // Keeping it back makes 186.
  expect(job.simulator.bill().creates).toBeLessThan(40);
});
