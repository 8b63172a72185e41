import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mill } from "../support/mill.ts";
import { PROVIDERS } from "../support/providers.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
const ALL_DONE = { state: "finished", counts: { done: 10, failed: 0, pending: 0 } };

describe.each(PROVIDERS)("on %s", (provider) => {
  test.each(["create_reply_lost", "create_error_after", "create_request_lost"] as const)(
    "pays once after %s",
    async (fault) => {
      const { run, simulator } = await mill({ provider, simulator: { runMs: MINUTE_MS } });
      simulator.inject(fault);
      expect(await run()).toMatchObject(ALL_DONE);
      expect(simulator.bill()).toMatchObject({ requests: 10, creates: 1, faults: { [fault]: 1 } });
    },
  );
});

test("waits out --settle for a batch that is slow to be listed", async () => {
  const { run, simulator } = await mill();
  simulator.inject("create_reply_lost");
  simulator.inject("batch_hidden", { forMs: 4 * MINUTE_MS });
  expect(await run()).toMatchObject(ALL_DONE);
  expect(simulator.bill()).toMatchObject({ requests: 10, creates: 1 });
});

test("cancels a twin that was hidden for longer than --settle, and counts what it cost", async () => {
  const { run, simulator } = await mill({ simulator: { runMs: 60 * MINUTE_MS } });
  simulator.inject("create_reply_lost");
  simulator.inject("batch_hidden", { forMs: 18 * MINUTE_MS });
  const status = await run();
  const bill = simulator.bill();
  expect(status).toMatchObject(ALL_DONE);
  expect(bill.batches.map(({ state }) => state)).toEqual(["cancelled", "completed"]);
  expect(bill.billedTwice).toBeGreaterThan(0);
  expect(status.spent_usd).toBeCloseTo(bill.usd, 9);
  expect(status.events.map(({ code }) => code)).toContain("twin");
});

test("looks for a twin once more as the job ends", async () => {
  const { run, simulator } = await mill({ simulator: { runMs: 2 * MINUTE_MS } });
  simulator.inject("create_reply_lost");
  simulator.inject("batch_hidden", { forMs: 6 * MINUTE_MS });
  expect((await run()).spent_usd).toBeCloseTo(simulator.bill().usd, 9);
  expect(simulator.bill().requests).toBe(20);
});

test.each(["openai", "sume"] as const)(
  "pauses when another key cannot see an unanswered create on %s",
  async (provider) => {
    const { run, simulator, environment } = await mill({ provider, simulator: { keys: ["other-key"] } });
    simulator.inject("create_reply_lost");
    await run({ wait: false });
    const other = { ...environment, OPENAI_API_KEY: "other-key", SUME_API_KEY: "other-key" };
    expect(await run({ environment: other })).toMatchObject({ state: "paused", reason: "key_changed" });
    expect(await run()).toMatchObject(ALL_DONE);
    expect(simulator.bill().creates).toBe(1);
  },
);

test("asks before replaying a Sume key after a day, and goes on only when told to", async () => {
  const { run, retry, simulator, clock } = await mill({ provider: "sume" });
  simulator.inject("create_request_lost");
  await run({ wait: false });
  clock.ms += 2 * DAY_MS;
  expect(await run()).toMatchObject({ state: "paused", reason: "outcome_unknown" });
  expect(await retry()).toMatchObject({ state: "paused", reason: "outcome_unknown" });
  expect(simulator.bill().creates).toBe(0);
  expect(await retry({ resendUnknown: true })).toMatchObject(ALL_DONE);
});

test("does not replay an unanswered Sume create for a cancelled job", async () => {
  const { run, cancel, retry, simulator } = await mill({ provider: "sume" });
  simulator.inject("create_request_lost");
  await run({ wait: false });
  expect(await cancel()).toMatchObject({ state: "cancelled" });
  expect(simulator.bill().creates).toBe(0);
  expect(await retry()).toMatchObject(ALL_DONE);
});

test("keeps a Sume key through a refusal that says nothing of the first create", async () => {
  const { run, simulator } = await mill({ provider: "sume" });
  simulator.inject("create_reply_lost");
  await run({ wait: false });
  simulator.inject("key_rejected", { operation: "create" });
  expect(await run()).toMatchObject({ state: "paused", reason: "bad_key" });
  expect(await run()).toMatchObject(ALL_DONE);
  expect(simulator.bill().creates).toBe(1);
});

test("pauses on a Sume reply of unknown shape, keeps it, and never takes it for a reason to resend", async () => {
  const { run, simulator, folder } = await mill({ provider: "sume" });
  simulator.inject("unknown_reply_shape", { operation: "create" });
  expect(await run()).toMatchObject({ state: "paused", reason: "unknown_reply", counts: { done: 0 } });
  expect(readFileSync(join(folder, ".rowmill/ledger.sqlite"), "latin1")).toContain("unknown_reply");
  expect(await run()).toMatchObject(ALL_DONE);
  expect(simulator.bill().creates).toBe(1);
});

test("says that the cost of a lost live call is not known, unless the call had a bound", async () => {
  for (const [params, unpriced_requests] of [
    [{}, 1],
    [{ max_output_tokens: 100 }, 0],
  ] as const) {
    const { run, simulator } = await mill({ rows: 1, step: { params } });
    simulator.inject("live_reply_lost");
    expect(await run({ live: true })).toMatchObject({ counts: { failed: 1 }, unpriced_requests });
  }
});

test("counts a live call with no reply as spent, and leaves it to retry", async () => {
  const { run, retry, rows, simulator } = await mill();
  simulator.inject("live_reply_lost");
  const status = await run({ live: true });
  expect(status.counts).toMatchObject({ done: 9, failed: 1 });
  expect(status.spent_usd).toBeGreaterThan(simulator.bill().usd);
  expect((await rows()).filter(({ result_error }) => result_error?.startsWith("outcome_unknown: "))).toHaveLength(1);
  await run({ live: true });
  expect(simulator.bill().requests).toBe(10);
  expect(await retry()).toMatchObject(ALL_DONE);
});

test.each(["line_unknown", "line_garbled"] as const)(
  "proves an unanswered Anthropic batch whose results start with a %s",
  async (fault) => {
    const { run, simulator } = await mill({ provider: "anthropic" });
    simulator.inject("create_reply_lost");
    simulator.inject(fault, { times: 9 });
    expect(await run()).toMatchObject(ALL_DONE);
    expect(simulator.bill().requests).toBe(10);
  },
);

test("a stray result line is stored without the key that it quotes", async () => {
  // The simulator gives this id to a stray line in front of the first request's.
  const key = "stranger-0";
  const { run, simulator, environment, folder } = await mill({ provider: "anthropic", simulator: { keys: [key] } });
  environment.ANTHROPIC_API_KEY = key;
  simulator.inject("line_unknown", { times: Infinity });
  expect(await run({ pilot: false })).toMatchObject(ALL_DONE);
  const answers = join(folder, ".rowmill/blobs/answers");
  const stored = readdirSync(answers).map((name) => readFileSync(join(answers, name), "latin1"));
  expect(stored.join()).toContain('"[key]"');
  expect(stored.join()).not.toContain(key);
});

test("reads an Anthropic batch that may be ours, and does not wait on a listing that lags", async () => {
  const { run, simulator } = await mill({ provider: "anthropic" });
  simulator.inject("create_reply_lost");
  simulator.inject("stuck_finalizing");
  expect(await run()).toMatchObject(ALL_DONE);
});

test("keeps a Sume key when its repeat is refused for want of funds", async () => {
  const { run, simulator } = await mill({ provider: "sume" });
  simulator.inject("create_reply_lost");
  await run({ wait: false });
  simulator.inject("out_of_credit", { times: 2 });
  expect([(await run()).reason, (await run()).reason]).toEqual(["out_of_credit", "outcome_unknown"]);
  expect(await run()).toMatchObject(ALL_DONE);
  expect(simulator.bill().creates).toBe(1);
});
