import { describe, expect, test } from "vitest";
import type { Step } from "../../src/index.ts";
import { mill } from "../support/mill.ts";
import { SEARCH_PARAMS } from "../support/providers.ts";

const batchRows = ({ bill }: { bill(): { batches: { rows: number }[] } }) => bill().batches.map(({ rows }) => rows);
const CAP = { max_output_tokens: 200 };

describe("input that the provider adds", () => {
  test.each([
    ...Object.entries(SEARCH_PARAMS).map(([provider, params]) => ({ provider, step: { params }, name: "a search" })),
    {
      provider: "openai",
      name: "a conversation",
      step: { model: "gpt-6-astra", params: { ...CAP, previous_response_id: "resp_1" } },
    },
    {
      provider: "openai",
      name: "a stored prompt",
      step: { model: "gpt-6-astra", params: { ...CAP, prompt: { id: "pmpt_1" } } },
    },
    {
      provider: "gemini",
      name: "a cache",
      step: {
        model: "gemini-3.1-pro-preview",
        params: { generationConfig: { maxOutputTokens: 200 }, cachedContent: "cachedContents/1" },
      },
    },
  ] as { provider: "openai"; name: string; step: Step }[])(
    "$name on $provider has no worst case, and stays within the budget",
    async ({ provider, step }) => {
      const { run, check, simulator } = await mill({ provider, rows: 600, step });
      expect(await check()).toMatchObject({ ok: true, max_cost_usd: null });
      const paused = await run({ budgetUsd: 2 });
      expect(paused).toMatchObject({ state: "paused", reason: "budget" });
      expect(paused.spent_usd).toBeCloseTo(simulator.bill().usd, 6);
      expect(paused.spent_usd).toBeLessThanOrEqual(2);
      expect(paused.spent_usd).toBeGreaterThan(1.5);
    },
  );

  test("a tool that the caller runs leaves the worst case in place", async () => {
    const tools = [{ type: "function", name: "look_up", parameters: { type: "object" } }];
    const { check } = await mill({ step: { params: { ...CAP, tools } } });
    expect((await check()).max_cost_usd).toBeGreaterThan(0);
  });

  test("a sample's fees and added input are in the next estimate", async () => {
    const { run, check, simulator } = await mill({ rows: 200, step: { params: SEARCH_PARAMS.openai } });
    const sampled = await run({ sample: 40 });
    const { estimated_cost_usd: estimate } = await check();
    await run();
    expect((estimate ?? 0) / (simulator.bill().usd - sampled.spent_usd)).toBeCloseTo(1, 0.5);
  });
});

describe("output with no cap", () => {
  /** Each answer costs $0.30, and could cost $3.20. */
  async function dear(rows: number, match?: string) {
    const site = await mill({ rows, step: { model: "gpt-6-astra", params: {} } });
    site.simulator.inject("long_reasoning", { times: Infinity, match });
    return site;
  }

  test.each([false, true])("cannot spend the budget on its pilot (live: %s)", async (live) => {
    const { run, simulator } = await dear(1200);
    expect(await run({ budgetUsd: 6, live })).toMatchObject({ state: "paused", reason: "budget" });
    expect(simulator.bill().usd).toBeLessThanOrEqual(6);
    expect(simulator.bill().usd).toBeGreaterThan(4.5);
  });

  test("starts with what the budget covers at the model's maximum, as the plan says, and grows", async () => {
    const { run, check, simulator } = await mill({ rows: 300, step: { model: "gpt-6-astra", params: {} } });
    expect((await check({ budgetUsd: 10 })).steps).toMatchObject([{ pilot: 1, pilot_is_live: true }]);
    expect((await run({ budgetUsd: 10 })).counts.done).toBe(300);
    expect([simulator.bill().liveRequests, batchRows(simulator)]).toEqual([1 + 4 + 20, [275]]);
  });

  test("sends one when the budget covers none, and says so", async () => {
    const { run, check, simulator } = await dear(100);
    const report = await check({ budgetUsd: 1 });
    expect(report.steps).toMatchObject([{ pilot: 1 }]);
    expect(report.notes.join()).toMatch(/costs \$3\.20, which the budget does not cover\. One is sent alone/);
    await run({ budgetUsd: 1 });
    expect(batchRows(simulator)[0]).toBe(1);
    expect(simulator.bill().usd).toBeLessThanOrEqual(1);
  });

  test("sends none under a budget of nothing, and all at once under one that covers them", async () => {
    const { run, simulator } = await dear(100);
    expect(await run({ budgetUsd: 0 })).toMatchObject({ state: "paused", reason: "budget" });
    await run({ budgetUsd: 400 });
    expect(batchRows(simulator)).toEqual([100]);
  });

  test.each([{}, { sample: 20 }])(
    "starts small again on next week's rows, however cheap last week's were: %j",
    async (first) => {
      const { run, save, simulator } = await dear(0, "hard");
      const file = (count: number) =>
        `SKU,Name\n${Array.from({ length: count }, (_, n) => `S${n},${n < 30 ? "easy" : "hard"} ${n}\n`).join("")}`;
      save(file(30));
      await run({ budgetUsd: 10, ...first });
      save(file(1000));
      expect(await run()).toMatchObject({ state: "paused", reason: "budget" });
      expect(simulator.bill().usd).toBeLessThanOrEqual(10);
      expect(simulator.bill().usd).toBeGreaterThan(7);
    },
  );

  test("sends no lone request that earlier ones show may well pass what is left", async () => {
    const { run, retry, check, save, simulator } = await dear(3);
    await run({ budgetUsd: 1.25 });
    await retry({ rows: ["2"], set: ["prompt=Tell {{Name}}"] });
    save("SKU,Name\nA,Mug\nB,Cup\n");
    expect((await check()).steps).toMatchObject([{ requests: 2, pilot: 0 }]);
    expect(await run()).toMatchObject({ state: "paused", reason: "budget" });
    expect(simulator.bill().requests).toBe(3);
  });

  test("gives each step of a row its first request", async () => {
    const { run, job, step, rows, simulator } = await dear(30);
    job.steps.second = { ...step, prompt: "Tag {{Name}}." };
    await run({ budgetUsd: 3 });
    expect(simulator.bill().usd).toBeLessThanOrEqual(3);
    const begun = (await rows()).filter((row) => row.result_status === "done" || row.second_status === "done");
    expect(begun.length).toBeGreaterThan(1);
    expect(begun.filter((row) => row.result_status !== row.second_status)).toEqual([]);
  });

  test.each([1, 2])("holds when the dear rows are all at the end of the file (steps: %i)", async (steps) => {
    const { run, save, job, step, simulator } = await dear(0, "hard");
    if (steps === 2) job.steps.second = { ...step, prompt: "Tag {{Name}}." };
    const names = Array.from({ length: 1000 }, (_, n) => `S${n},${n < 700 ? "easy" : "hard"} ${n}\n`);
    save(`SKU,Name\n${names.join("")}`);
    expect(await run({ budgetUsd: 20 })).toMatchObject({ state: "paused", reason: "budget" });
    expect(simulator.bill().usd).toBeLessThanOrEqual(20);
  });
});

describe("the estimate for images", () => {
  test.each([
    { model: "gpt-image-2.5-flare", params: { quality: "low" } },
    { model: "gpt-image-2.5-flare", params: { quality: "high", size: "1536x1024" } },
    { model: "gemini-3.1-flash-image", params: { generationConfig: { imageConfig: { imageSize: "512" } } } },
  ] as Step[])("follows $params", async (step) => {
    const { run, check, simulator } = await mill({ rows: 2, step: { kind: "image", ...step } });
    const { estimated_cost_usd: estimate } = await check();
    await run();
    expect((estimate ?? 0) / simulator.bill().usd).toBeCloseTo(1, 1);
  });
});

test("an estimate keeps its sample when the prompt is reworded, and not when the settings change", async () => {
  const { run, check, step, simulator } = await mill({ rows: 20, step: { params: {} } });
  const { estimated_cost_usd: guess } = await check();
  simulator.inject("long_reasoning", { times: Infinity });
  await run({ sample: 2 });
  step.prompt = "Tell {{Name}}";
  expect(((await check()).estimated_cost_usd ?? 0) / simulator.bill().usd).toBeCloseTo(10, 1);
  step.params = { reasoning: { effort: "low" } };
  expect((await check()).estimated_cost_usd).toBeCloseTo(guess ?? 0, 4);
});
