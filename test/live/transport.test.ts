import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import type { RequestEvent } from "../../src/simulator/options.ts";
import { mill } from "../support/mill.ts";
import { catalog, workshop } from "../support/rowmill.ts";

const LIVE = ["run", "c.csv", "--model", "gpt-6-luna", "--prompt", "Say {{Name}}.", "--live", "--yes", "--json"];

test.each(["openai", "anthropic", "gemini"] as const)(
  "puts each answer of %s in its row, from a few batches",
  async (provider) => {
    const { run, rows, simulator, folder } = await mill({ rows: 700, provider, step: { mode: "live" } });
    const status = await run();
    expect((await rows()).map(({ result }) => result)).toEqual(
      Array.from({ length: 700 }, (_, row) => answerFor(`Say Product ${row}.`)),
    );
    expect(
      readdirSync(join(folder, ".rowmill"), { recursive: true }).filter((path) => /answers.\w/.test(String(path))),
    ).toHaveLength(3);
    expect(simulator.bill()).toMatchObject({ liveRequests: 700, creates: 0 });
    expect(status.spent_usd).toBeCloseTo(simulator.bill().usd, 9);
  },
);

/** Answers 100 calls, and then holds each that comes until `release`. */
function holding() {
  const { promise: released, resolve: release } = deferred();
  const site = {
    calls: 0,
    held: 0,
    release,
    onRequest: async ({ phase }: RequestEvent) => {
      if (phase === "before" || ++site.calls <= 100) return;
      site.held++;
      await released;
    },
  };
  return site;
}

function deferred() {
  let resolve = () => {};
  return { promise: new Promise<void>((done) => (resolve = done)), resolve };
}

test("a kill leaves unknown only the calls in flight, and those go again only by retry", async () => {
  const gate = holding();
  const { start, rowmill, simulator } = await workshop({ "c.csv": catalog(250) }, gate);
  const flags = [...LIVE, "--set", "concurrency=10"];
  const { child, ended } = start(...flags);
  await expect.poll(() => gate.held, { timeout: 20_000 }).toBe(10);
  child.kill("SIGKILL");
  await ended;
  gate.release();
  expect((await rowmill("status", "c.csv")).stdout).toMatch(/saved \(100\).*in flight \(10\)/);

  const { json } = await rowmill(...flags);
  expect(json).toMatchObject({ counts: { done: 240, failed: 10 }, errors: [{ code: "outcome_unknown", count: 10 }] });
  expect(simulator.bill()).toMatchObject({ requests: 250, billedTwice: 0 });
  expect(json.spent_usd).toBeGreaterThanOrEqual(simulator.bill().usd);
  expect((await rowmill("retry", "c.csv", "--live", "--yes", "--json")).json.counts.done).toBe(250);
  expect(simulator.bill().billedTwice).toBe(10);
});

test.each(["Ctrl-C", "cancel"])(
  "%s begins no more calls, and keeps the replies that were on their way",
  async (how) => {
    const gate = holding();
    const { start, rowmill, simulator } = await workshop({ "c.csv": catalog(250) }, gate);
    const { child, output, ended } = start(...LIVE, "--set", "concurrency=10");
    await expect.poll(() => gate.held, { timeout: 20_000 }).toBe(10);
    if (how === "cancel") await rowmill("cancel", "c.csv", "--no-wait");
    else {
      child.kill("SIGINT");
      await expect.poll(() => output.stderr).toContain("Stopping");
    }
    gate.release();
    await ended;
    expect(simulator.bill().requests).toBe(110);
    expect((await rowmill("status", "c.csv", "--json")).json.counts.done).toBe(110);
    const { json } = await rowmill(how === "cancel" ? "retry" : "run", "c.csv", "--live", "--yes", "--json");
    expect([json.counts.done, simulator.bill().billedTwice]).toEqual([250, 0]);
  },
);

describe("faults", () => {
  test("a lost reply fails its row alone, and a 500 goes again", async () => {
    const { run, simulator } = await mill({ rows: 50 });
    simulator.inject("live_reply_lost", { skip: 5 });
    simulator.inject("row_server_error", { match: "Product 40." });
    expect(await run({ live: true })).toMatchObject({
      counts: { done: 49, failed: 1 },
      errors: [{ code: "outcome_unknown" }],
    });
    expect(simulator.bill()).toMatchObject({ requests: 50, billedTwice: 0 });
  });

  test("replies that are all lost pause the job before much is billed", async () => {
    const { run, simulator } = await mill({ rows: 900 });
    simulator.inject("live_reply_lost", { times: Infinity });
    expect(await run({ live: true })).toMatchObject({ state: "paused", reason: "all_failed" });
    expect(simulator.bill().requests).toBeLessThan(200);
  });

  test("an outage is waited out, and does not use up the rows' tries", async () => {
    const { run, simulator } = await mill({ rows: 60 });
    simulator.inject("row_server_error", { skip: 20, times: 50 });
    expect((await run({ live: true })).counts).toMatchObject({ done: 60, failed: 0 });
  });

  test("an empty account pauses the job, and its rows stay pending", async () => {
    const { run, simulator } = await mill({ rows: 300, simulator: { creditUsd: 0.0005 } });
    expect(await run({ live: true })).toMatchObject({
      state: "paused",
      reason: "out_of_credit",
      counts: { failed: 0 },
    });
    simulator.topUp(1);
    expect([(await run({ live: true })).counts.done, simulator.bill().billedTwice]).toEqual([300, 0]);
  });

  test("a request that is over the limit for a minute fails alone", async () => {
    const { run, save } = await mill({ simulator: { liveLimits: { tokensPerMinute: 20_000 } } });
    save(catalog(5, (row) => (row === 2 ? "long ".repeat(20_000) : `Product ${row}`)));
    expect(await run({ live: true })).toMatchObject({
      counts: { done: 4, failed: 1 },
      errors: [{ code: "request_too_large" }],
    });
  });

  test("a long Retry-After is kept by the next tick too", async () => {
    const { run, simulator, clock } = await mill({ rows: 1 });
    simulator.inject("rate_limited", { forMs: 120_000 });
    for (const ms of [0, 100_000]) {
      clock.ms += ms;
      expect(await run({ live: true, wait: false })).toMatchObject({ state: "running", counts: { done: 0 } });
    }
    clock.ms += 20_000;
    expect((await run({ live: true, wait: false })).state).toBe("finished");
  });
});

describe("pace", () => {
  test.each([
    ["openai", { requestsPerMinute: 100 }, 0],
    ["anthropic", { requestsPerMinute: 100 }, 0],
    ["openai", { tokensPerMinute: 100_400 }, 10],
    ["gemini", { requestsPerMinute: 100 }, 800],
  ] as const)("keeps close to a limit of %s that it is not told: %j", async (provider, liveLimits, mostRefused) => {
    const { run, simulator, clock } = await mill({ rows: 400, provider, simulator: { liveLimits } });
    const startedMs = clock.ms;
    expect((await run({ live: true })).counts.done).toBe(400);
    // The first minute's allowance is there from the start.
    expect((clock.ms - startedMs) / (3 * 60_000)).toBeLessThan(1.1);
    expect((simulator.bill().calls.live ?? 0) - 400).toBeLessThanOrEqual(mostRefused);
  });

  test("finds a limit on calls at once, and stays there", async () => {
    const { run, simulator } = await mill({ rows: 300, simulator: { liveMs: 40, liveLimits: { atOnce: 12 } } });
    expect((await run({ live: true })).counts.done).toBe(300);
    expect(simulator.bill().mostLiveAtOnce).toBe(12);
    expect((simulator.bill().calls.live ?? 0) - 300).toBeLessThan(60);
  });
});

describe("mode: flex", () => {
  test.each(["openai", "gemini"] as const)("costs on %s what Batch does, and is no other request", async (provider) => {
    const [flex, batch] = [await mill({ provider, step: { mode: "flex" } }), await mill({ provider })];
    expect((await flex.check()).estimated_cost_usd).toBe((await batch.check()).estimated_cost_usd);
    expect((await flex.run()).spent_usd).toBeCloseTo((await batch.run()).spent_usd, 9);
    flex.step.mode = "batch";
    await flex.run();
    expect(flex.simulator.bill()).toMatchObject({ requests: 10, liveRequests: 10, usd: batch.simulator.bill().usd });
  });

  test("is refused where there is none", async () => {
    const { check } = await mill({ provider: "anthropic", step: { mode: "flex" } });
    expect((await check()).problems).toMatchObject([
      { code: "unsupported_mode", message: expect.stringContaining("only: batch, live") },
    ]);
  });
});

describe("the pilot", () => {
  test("is 20 live calls, spread over the file, so there is one wait", async () => {
    const { run, check, simulator, clock } = await mill({ rows: 1500, simulator: { runMs: 600_000 } });
    const [report, without] = [await check(), await check({ pilot: false })];
    expect(report.steps).toMatchObject([{ pilot: 20, pilot_is_live: true, batches: 1 }]);
    expect((report.estimated_cost_usd ?? 0) / (without.estimated_cost_usd ?? 0)).toBeCloseTo(1520 / 1500, 3);
    const startedMs = clock.ms;
    await run({ wait: false });
    expect([simulator.timesBilled("Say Product 1425."), simulator.bill().batches[0]?.rows]).toEqual([1, 1480]);
    await run();
    expect(clock.ms - startedMs).toBeLessThan(1.05 * 600_000);
  });

  test("is not sent after a live sample that passed", async () => {
    const { run, simulator } = await mill({ rows: 1500 });
    await run({ sample: 3, live: true });
    await run();
    expect(simulator.bill()).toMatchObject({ liveRequests: 3, creates: 1 });
  });

  test.each(["azure", "openai"] as const)(
    "is a batch on %s, when that may take or takes no live call",
    async (provider) => {
      const { run, simulator } = await mill({ rows: 1100, provider });
      simulator.inject("key_rejected", { operation: "live", times: Infinity });
      expect((await run()).counts.done).toBe(1100);
      expect(simulator.bill().batches.map(({ rows }) => rows)).toEqual([50, 1050]);
    },
  );
});
