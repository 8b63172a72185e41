import { describe, expect, test } from "vitest";
import { deadlineTime } from "../../src/jobs/start/deadline.ts";
import { mill } from "../support/mill.ts";
import { catalog, workshop } from "../support/rowmill.ts";
import { playDeadlineHistory } from "./deadline-history.ts";

const [MINUTE_MS, HOUR_MS] = [60_000, 3_600_000];
const SIX = { deadline: "6h", pollMs: 2 * MINUTE_MS };

test("is met in 6 random histories of stalls, slow cancels and rate limits", async () => {
  let live = 0;
  for (let seed = 1; seed <= 6; seed++) live += (await playDeadlineHistory(seed)).liveRequests;
  expect(live).toBeGreaterThan(0);
});

test("sends nothing live while Batch is in time", async () => {
  const { run, simulator } = await mill({ simulator: { runMs: 5 * HOUR_MS } });
  expect(await run(SIX)).toMatchObject({
    state: "finished",
    deadline: "2027-01-04T06:00:00.000Z",
    deadline_missed: false,
  });
  expect(simulator.bill().liveRequests).toBe(0);
});

test("keeps what a straggler finished, and sends only the rest live", async () => {
  const { run, simulator, clock } = await mill({
    rows: 100,
    simulator: { runMs: 12 * HOUR_MS, cancelMs: 10 * MINUTE_MS },
  });
  const startedMs = clock.ms;
  const { counts, events } = await run(SIX);
  expect([counts.done, events.map(({ code }) => code)]).toEqual([100, ["deadline_near"]]);
  expect(simulator.bill()).toMatchObject({ requests: 100, liveRequests: 53, billedTwice: 0 });
  expect(clock.ms - startedMs).toBeLessThan(6 * HOUR_MS);
});

test("is missed, and says so, sooner than resend before a cancel has settled", async () => {
  const { run, simulator } = await mill({ simulator: { runMs: 20 * HOUR_MS, cancelMs: HOUR_MS } });
  const status = await run(SIX);
  expect(status).toMatchObject({ state: "finished", deadline_missed: true });
  expect(status.events.at(-1)).toMatchObject({
    code: "deadline_missed",
    message: expect.stringContaining("still being cancelled"),
  });
  expect(simulator.bill()).toMatchObject({ requests: 10, billedTwice: 0 });
});

test.each([
  [
    "the budget does not cover live calls",
    { step: { price: { input: 0, output: 1 }, params: { max_output_tokens: 300 } } },
    0.004,
    "budget does not cover",
  ],
  ["the provider has none", { provider: "sume" }, undefined, "takes no live calls"],
  ["a cancel could lose answers", { provider: "gemini" }, undefined, "left to run"],
] as const)("leaves a batch to run when %s", async (_, setting, budgetUsd, why) => {
  const { run, simulator } = await mill({ ...setting, simulator: { runMs: 8 * HOUR_MS } });
  if (budgetUsd) simulator.inject("batch_stalled", { forMs: 7 * HOUR_MS });
  const status = await run({
    ...SIX,
    budgetUsd,
    pollMs: 10 * MINUTE_MS,
  });
  expect(status).toMatchObject({ state: "finished", deadline_missed: true, counts: { done: 10 } });
  expect(status.events.at(-1)?.message).toContain(why);
  expect(simulator.bill().liveRequests).toBe(0);
});

describe("its time", () => {
  test("is fixed when it is first given, and is new for next week's rows", async () => {
    const { run, clock, save } = await mill({ simulator: { runMs: 3 * HOUR_MS } });
    const tick = async (deadline?: string) => (await run({ deadline, wait: false })).deadline;
    expect(await tick("6h")).toBe("2027-01-04T06:00:00.000Z");
    clock.ms += HOUR_MS;
    expect([await tick("6h"), await tick(), await tick("none"), await tick("7h")]).toEqual([
      ...["2027-01-04T06:00:00.000Z", "2027-01-04T06:00:00.000Z", "", "2027-01-04T08:00:00.000Z"],
    ]);
    await run({ pollMs: HOUR_MS });
    clock.ms = Date.UTC(2027, 0, 11);
    expect(await run({ deadline: "7h" })).toMatchObject({ state: "finished", deadline_missed: false });
    save(catalog(11));
    expect(await tick("7h")).toBe("2027-01-11T07:00:00.000Z");
  });

  test("is over once it has passed while the job was paused", async () => {
    const { run, clock, simulator } = await mill();
    expect(await run({ deadline: "6h", budgetUsd: 0 })).toMatchObject({ state: "paused" });
    clock.ms += 48 * HOUR_MS;
    expect(await run({ budgetUsd: 1 })).toMatchObject({ state: "finished", deadline: "" });
    expect(simulator.bill().liveRequests).toBe(0);
  });

  test("is a length, a time of day or a date", () => {
    const nowMs = new Date(2027, 0, 4, 12).getTime();
    expect(
      ["90m", "1h 30m", "1.5H", "13:30", "2027-01-04 13:30"].map((text) => deadlineTime(text, nowMs) - nowMs),
    ).toEqual(Array(5).fill(1.5 * HOUR_MS));
    expect(deadlineTime("9:00", nowMs)).toBe(new Date(2027, 0, 5, 9).getTime());
    expect(deadlineTime("2027-01-05T09:00+02:00", nowMs)).toBe(Date.UTC(2027, 0, 5, 7));
    for (const text of ["6", "soon", "25:00", "2027-02-30T09:00Z", "2027-01-05", "400d"])
      expect(() => deadlineTime(text, nowMs)).toThrow("such as 6h");
  });
});

test("the plan gives its cost at worst, and a short one goes live at once", async () => {
  const { rowmill, simulator } = await workshop({ "c.csv": catalog(10) });
  const flags = ["c.csv", "--model", "gpt-6-luna", "--prompt", "{{Name}}", "--set", "max_output_tokens=900"];
  const [{ json: plain }, { json: timed }] = await Promise.all([
    rowmill("check", ...flags, "--json"),
    rowmill("check", ...flags, "--json", "--deadline", "6h"),
  ]);
  expect(timed.estimated_cost_usd).toBe(plain.estimated_cost_usd);
  expect(timed.deadline_cost_usd).toBeCloseTo(2 * plain.estimated_cost_usd, 5);
  expect(timed.max_cost_usd).toBeCloseTo(2 * plain.max_cost_usd, 5);
  expect((await rowmill("run", ...flags, "--yes", "--deadline", "10m")).stderr).toContain("leaves no time for Batch");
  expect(simulator.bill()).toMatchObject({ liveRequests: 10, creates: 0 });
});

test("the plan prices the rows of an open batch, and taking them back needs consent and budget", async () => {
  const { run, check, simulator } = await mill({ rows: 100, simulator: { runMs: 12 * HOUR_MS } });
  const inBatch = (await check()).max_cost_usd as number;
  await run({ wait: false });
  const later = await check(SIX);
  expect(later.steps).toMatchObject([{ requests: 0, in_progress: 100 }]);
  expect(later.max_cost_usd).toBeCloseTo(2 * inBatch, 4);
  for (const now of [{ live: true }, { deadline: "10m" }]) {
    expect((await check(now)).steps).toMatchObject([{ requests: 100, recalled: 100, in_progress: 0, mode: "live" }]);
    await expect(run({ ...now, yes: false, wait: false })).rejects.toMatchObject({ code: "needs_consent" });
  }
  expect((await check({ live: true, budgetUsd: 0.00001 })).problems).toMatchObject([{ code: "live_over_budget" }]);
  expect(simulator.bill().liveRequests).toBe(0);
});
