import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { priceOf, usageCostMicroUsd } from "../../src/cost/prices.ts";
import * as rowmill from "../../src/index.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { mill } from "../support/mill.ts";

const LONG = `Say {{Name}}. ${"Long words. ".repeat(300)}`;
const RECALL = { previous_response_id: "resp_1" };

test.each([
  {
    name: "a five-minute cache write",
    step: { model: "claude-opus-5-5", params: { cache_control: { type: "ephemeral" } } },
  },
  {
    name: "an hour's cache write",
    step: { model: "claude-opus-5-5", params: { cache_control: { type: "ephemeral", ttl: "1h" } } },
  },
  { name: "cached input that stacks with Batch", step: { params: RECALL } },
  { name: "the same on Azure", step: { provider: "azure", params: RECALL } },
  { name: "cached input that does not stack", step: { model: "gpt-4.1", params: RECALL } },
  {
    name: "the same on Gemini",
    step: { model: "gemini-3.1-pro-preview", params: { cachedContent: "cachedContents/1" } },
  },
  { name: "flex", step: { params: { service_tier: "flex", max_output_tokens: 40 } } },
  { name: "priority", step: { params: { service_tier: "priority", max_output_tokens: 40 } } },
  { name: "priority in chat", step: { endpoint: "chat", params: { service_tier: "priority" } } },
  { name: "Gemini's flex", step: { model: "gemini-3.1-flash-lite", params: { serviceTier: "flex" } } },
  {
    name: "a search at a step's own price",
    step: { model: "gpt-6.1-terra", price: { input: 0.5, output: 2.5 }, params: { tools: [{ type: "web_search" }] } },
  },
] as { name: string; step: rowmill.Step }[])("agrees with the bill for $name, in Batch and live", async ({ step }) => {
  const { run, check, simulator } = await mill({ rows: 4, step: { prompt: LONG, ...step } });
  const { spent_usd: inBatch } = await run({ sample: 2 });
  expect(inBatch).toBeCloseTo(simulator.bill().usd, 8);
  const { max_cost_usd: most } = await check({ live: true });
  const { counts, spent_usd } = await run({ live: true });
  expect(counts.done).toBe(4);
  expect(spent_usd).toBeCloseTo(simulator.bill().usd, 8);
  expect(simulator.bill().usd - inBatch).toBeLessThanOrEqual(most ?? Infinity);
});

test("counts the file searches and the image tool of a reply, and no fee for opening a page", async () => {
  const output = [
    { type: "web_search_call", action: { type: "search" } },
    { type: "web_search_call", action: { type: "open_page" } },
    { type: "file_search_call" },
    { type: "image_generation_call" },
  ];
  const toolUsage = { image_gen: { input_tokens: 100, output_tokens: 1000 } };
  const body = { output, tool_usage: toolUsage, usage: { input_tokens: 0, output_tokens: 0 } };
  const lane = { provider: "openai", host: "", model: "gpt-6-luna", endpoint: "/v1/responses" };
  const answer = ADAPTERS.openai.interpret({ custom_id: "a", response: { status_code: 200, body } }, lane);
  const price = await priceOf({}, lane);
  expect(price && answer?.usage && usageCostMicroUsd(price, answer.usage, false)).toBe(10_000 + 2500 + 800 + 30_000);
});

describe("a price given for one model", () => {
  const cheap = { input: 0.05, output: 0.25 };

  test("is remembered for that model, and not for the next", async () => {
    const { folder, options, simulator } = await mill();
    const file = join(folder, "catalog.csv");
    const set = ["price.input=0.5", "price.output=2.5"];
    await rowmill.run(file, { ...options, model: "gpt-6.1-terra", prompt: "Say {{Name}}.", set, sample: 2 });
    expect((await rowmill.run(file, { ...options, model: "gpt-6.1-terra" })).unpriced_requests).toBe(0);
    expect((await rowmill.run(file, { ...options, model: "gpt-6-astra" })).spent_usd).toBeCloseTo(
      simulator.bill().usd,
      8,
    );
  });

  test.each([{ model: "gpt-6-astra" }, { set: ["model=gpt-6-astra"] }])("is dropped by %o", async (flags) => {
    const { run, retry, simulator } = await mill({ step: { price: cheap } });
    await run();
    expect((await retry({ indexes: [0], ...flags })).spent_usd).toBeCloseTo(simulator.bill().usd, 8);
    expect((await run(flags)).spent_usd).toBeCloseTo(simulator.bill().usd, 8);
  });

  test("is pointed out when the job is edited to a dearer one", async () => {
    const { check, step } = await mill({ step: { price: cheap } });
    expect((await check()).notes.join()).not.toContain("price");
    step.model = "gpt-6-astra";
    expect((await check()).notes.join()).toContain("under half of that listed for gpt-6-astra");
  });

  test("holds when it is given together with the next", async () => {
    const { run, simulator } = await mill({ step: { price: cheap } });
    const { spent_usd } = await run({ set: ["price.input=0.5", "price.output=2.5", "model=gpt-6.1-terra"] });
    expect(spent_usd).toBeCloseTo(simulator.bill().usd, 8);
  });
});

describe("while another process drives the job", () => {
  const step = { prompt: LONG, limits: { max_rows: 10 } };

  test.each(["flag", "job"])("a lower budget in the %s stops what is not yet sent", async (where) => {
    let second: Promise<rowmill.JobStatus> | undefined;
    const site = await mill({
      rows: 100,
      step,
      simulator: {
        async onRequest({ operation }) {
          if (operation !== "upload") return;
          second ??=
            where === "flag"
              ? site.run({ budgetUsd: 0.003 })
              : rowmill.run({ ...site.job, budget_usd: 0.003 }, site.options);
          await second;
        },
      },
    });
    expect(await site.run({ budgetUsd: 5 })).toMatchObject({ state: "paused", reason: "budget", budget_usd: 0.003 });
    expect(await second).toMatchObject({ state: "running", budget_usd: 0.003 });
    expect(site.simulator.bill().usd).toBeLessThanOrEqual(0.003);
  });

  test("a budget that is lowered while that one plans stands, and a higher one is said not to", async () => {
    const { run, simulator } = await mill({ rows: 100, step });
    await run({ budgetUsd: 5, sample: 1 });
    async function confirm() {
      expect((await run({ budgetUsd: 9 })).message).toContain("$9.00 was not set");
      await run({ budgetUsd: 0.003 });
      return true;
    }
    expect(await run({ yes: false, confirm })).toMatchObject({ reason: "budget", budget_usd: 0.003 });
    expect(simulator.bill().usd).toBeLessThanOrEqual(0.003);
  });
});
