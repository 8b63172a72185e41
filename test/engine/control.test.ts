import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cancel as cancelJob, clean, run as runJob } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { mill } from "../support/mill.ts";
import { PROVIDERS } from "../support/providers.ts";
import { catalog } from "../support/rowmill.ts";

const HOUR_MS = 3_600_000;
const SLOW = { runMs: HOUR_MS };

describe.each(PROVIDERS)("on %s", (provider) => {
  test("cancel keeps what finished, and only retry goes on", async () => {
    const step = { limits: { max_rows: 10, max_open_batches: 1 } };
    const { run, cancel, retry, simulator, clock } = await mill({ provider, rows: 30, step, simulator: SLOW });
    await run({ wait: false });
    clock.ms += HOUR_MS / 2;
    const { state, counts } = await cancel({ pollMs: HOUR_MS / 10 });
    expect({ state, done: counts.done }).toEqual({ state: "cancelled", done: simulator.bill().requests });
    expect(counts.done).toBeGreaterThanOrEqual(5);
    expect(counts.done).toBeLessThan(10);
    expect(await run()).toMatchObject({ state: "cancelled" });
    expect(simulator.bill().creates).toBe(1);
    expect((await retry({ pollMs: HOUR_MS })).counts.done).toBe(30);
    expect(simulator.bill().requests).toBe(30);
  });
});

test.each(["openai", "azure", "anthropic", "gemini"] as const)(
  "--live on %s first cancels and collects the batch that holds its rows",
  async (provider) => {
    const { run, simulator, clock } = await mill({ provider, simulator: SLOW });
    await run({ wait: false });
    clock.ms += HOUR_MS / 2;
    const { counts, spent_usd } = await run({ live: true });
    expect(counts.done).toBe(10);
    expect(simulator.bill()).toMatchObject({ requests: 10, liveRequests: 5 });
    expect(spent_usd).toBeCloseTo(simulator.bill().usd, 9);
  },
);

test("retry redoes rows by key or by number, and only the chosen step", async () => {
  const { run, retry, job, step, simulator } = await mill();
  job.steps.other = { ...step, prompt: "Shout {{Name}}." };
  await run();
  await retry({ rows: ["S1,9-10"], step: "other" });
  const twice = [...simulator.billedPrompts()].flatMap(([prompt, times]) => (times > 1 ? prompt : []));
  expect(twice.sort()).toEqual(["Shout Product 1.", "Shout Product 7.", "Shout Product 8."]);
  await expect(retry({ rows: ["S99"] })).rejects.toMatchObject({ code: "unknown_row" });
  await expect(retry({ step: "othr" })).rejects.toThrow('Did you mean "other"?');
});

test("a retry of chosen rows does not start the rest of a cancelled job", async () => {
  const { run, cancel, retry, simulator } = await mill({ simulator: SLOW });
  await run({ wait: false });
  await cancel();
  expect(await retry({ rows: ["S2"], pollMs: HOUR_MS })).toMatchObject({ state: "cancelled", counts: { done: 1 } });
  expect(await run()).toMatchObject({ state: "cancelled" });
  expect(simulator.bill().requests).toBe(1);
});

test("retry --set changes the retried rows alone, and their results outlast an edit", async () => {
  const { run, retry, check, rows, save, simulator } = await mill();
  simulator.inject("truncated", { match: "Product 3." });
  await run();
  await expect(retry({ set: ["params.max_output_token=2000"] })).rejects.toMatchObject({
    problems: [{ code: "unknown_parameter" }],
  });
  expect((await retry({ set: ["prompt=Briefly: {{Name}}"] })).counts.done).toBe(10);
  save(catalog(11));
  expect((await check()).steps).toMatchObject([{ requests: 1, already_done: 10 }]);
  await run();
  expect((await rows()).slice(2, 4).map(({ result }) => result)).toEqual([
    answerFor("Say Product 2."),
    answerFor("Briefly: Product 3"),
  ]);
  expect(simulator.bill().requests).toBe(12);
});

test("rows with the same request are separate requests, unless the step shares", async () => {
  const { run, check, step, save, simulator } = await mill();
  save(catalog(9, (row) => `Kind ${row % 3}`));
  expect((await check()).notes.join()).toContain("share_identical: true would save 6");
  step.share_identical = true;
  expect((await run()).counts.done).toBe(9);
  expect(simulator.bill().requests).toBe(3);
  step.share_identical = false;
  await run();
  expect(simulator.bill().requests).toBe(9);
});

test("a group gets one request, from its first row that is not skipped, wherever its rows are", async () => {
  const { run, job, rows, save, simulator } = await mill({ step: { group_by: "Handle", when: "{{Name}}" } });
  job.key = undefined;
  save("Handle,Name\nb,\na,Chair\nb,Desk\na,\nc,\n,Lamp\n,Rug\na,Stool\n");
  await run();
  const says = (name: string) => answerFor(`Say ${name}.`);
  const [chair, desk] = [says("Chair"), says("Desk")];
  expect((await rows()).map(({ result }) => result)).toEqual([
    desk,
    chair,
    desk,
    chair,
    "",
    says("Lamp"),
    says("Rug"),
    chair,
  ]);
  expect(simulator.bill().requests).toBe(4);
});

test("an edit in mid-run misplaces nothing, and the edited rerun waits for the open batch", async () => {
  const { run, rows, save, simulator } = await mill({ simulator: SLOW });
  await run({ wait: false });
  save(catalog(10, (row) => `Product ${10 - row}`));
  await run({ pollMs: HOUR_MS });
  expect((await rows()).map(({ result }) => result)).toEqual(
    Array.from({ length: 10 }, (_, row) => answerFor(`Say Product ${10 - row}.`)),
  );
  expect(simulator.bill()).toMatchObject({ requests: 11, billedTwice: 0 });
});

test("a second job waits for the first one's batch, even when no one drives that job", async () => {
  const { run, job, options, save, simulator } = await mill({ simulator: SLOW });
  await run({ wait: false });
  save(catalog(12), "other.csv");
  const other = await runJob({ ...job, input: "other.csv" }, { ...options, pollMs: HOUR_MS / 4 });
  expect(other.counts.done).toBe(12);
  expect(simulator.bill()).toMatchObject({ requests: 12, billedTwice: 0 });
});

test("two jobs at once buy each shared request once", async () => {
  const { job, options, save, simulator } = await mill({ rows: 200, step: { limits: { max_rows: 10 } } });
  save(catalog(200), "other.csv");
  const both = ["catalog.csv", "other.csv"].map((input) =>
    runJob({ ...job, input }, { ...options, clock: undefined, pollMs: 10 }),
  );
  expect((await Promise.all(both)).map(({ counts }) => counts.done)).toEqual([200, 200]);
  expect(simulator.bill().requests).toBe(200);
});

test("a return to an earlier prompt is free", async () => {
  const { run, step, simulator } = await mill();
  for (const prompt of ["One {{Name}}", "Two {{Name}}", "One {{Name}}"]) {
    step.prompt = prompt;
    expect((await run()).counts.done).toBe(10);
  }
  expect(simulator.bill().requests).toBe(20);
});

test("clean removes paid results only for a named job, after asking, and keeps what another job shares", async () => {
  const { run, job, options, save, simulator, folder } = await mill({
    rows: 2,
    step: { kind: "image", model: "gpt-image-2.5-flare", params: {} },
  });
  const media = () =>
    readdirSync(join(folder, ".rowmill/blobs/media"), { recursive: true }).filter((name) =>
      String(name).endsWith(".png"),
    );
  const other = { ...job, input: "other.csv" };
  await run();
  save(catalog(3), "other.csv");
  await runJob(other, options);
  await clean(undefined, { state: join(folder, ".rowmill") });
  await expect(clean(other, { ...options, yes: false })).rejects.toMatchObject({ code: "needs_consent" });
  expect(media()).toHaveLength(3);

  await clean(job, options);
  expect(media()).toHaveLength(3);
  expect((await runJob(other, options)).counts.done).toBe(3);
  expect(simulator.bill().requests).toBe(3);
  await clean(other, options);
  expect(media()).toHaveLength(0);
  expect(readdirSync(join(folder, ".rowmill/blobs/answers"))).toEqual([]);
});

test("a cancel that could not reach the provider says so, and can be repeated", async () => {
  const { run, cancel, options, job, simulator } = await mill({ simulator: SLOW });
  await run({ wait: false });
  const environment = { ...options.environment, OPENAI_API_KEY: "" };
  expect(await cancelJob(job, { ...options, environment })).toMatchObject({
    state: "cancelled",
    reason: "missing_key",
  });
  expect(await cancel()).toMatchObject({ state: "cancelled", reason: "cancelled" });
  expect(simulator.bill().batches).toMatchObject([{ state: "cancelled" }]);
});

test("--resend-unknown leaves alone a batch that can be read after all", async () => {
  const { run, retry, environment, simulator } = await mill({ simulator: { ...SLOW, keys: ["other-key"] } });
  await run({ wait: false });
  expect(await run({ environment: { ...environment, OPENAI_API_KEY: "other-key" } })).toMatchObject({
    reason: "key_changed",
  });
  expect((await retry({ resendUnknown: true, pollMs: HOUR_MS })).counts.done).toBe(10);
  expect(simulator.bill().creates).toBe(1);
});

test("retry with another model buys the failed rows alone", async () => {
  const { run, retry, simulator } = await mill();
  simulator.inject("refused");
  await run();
  expect((await retry({ model: "gpt-6-sol" })).counts.done).toBe(10);
  await run();
  expect(simulator.bill().batches).toMatchObject([{ rows: 10 }, { rows: 1, model: "gpt-6-sol" }]);
});

test.each([[[]], [["system=Be brief."]]])("the same unfinished retry again resumes it: %j", async (set) => {
  const { run, retry, simulator } = await mill({ step: { limits: { max_rows: 1 } }, rows: 3 });
  await run();
  simulator.inject("stuck_finalizing");
  expect(await retry({ rows: ["2-4"], set, wait: false })).toMatchObject({ state: "running", counts: { done: 3 } });
  expect((await retry({ rows: ["2-4"], set })).counts.done).toBe(3);
  expect(simulator.bill().requests).toBe(6);
});

test("cron cannot undo a cancel by way of an unfinished retry of chosen rows", async () => {
  const { run, cancel, retry, simulator } = await mill({ simulator: SLOW });
  await run({ wait: false });
  await cancel();
  await retry({ rows: ["S2"], wait: false });
  expect(await run({ pollMs: HOUR_MS })).toMatchObject({ state: "cancelled", counts: { done: 1 } });
  expect(simulator.bill().requests).toBe(1);
});

test("an answer made by retry --set from one row's cells never moves to another row", async () => {
  const { run, retry, rows, save } = await mill();
  save("SKU,Name\nA,Mug\nB,Mug\n");
  await run();
  await retry({ rows: ["A"], set: ["prompt=For {{SKU}}"] });
  save("SKU,Name\nA,Mug\nB,Mug\nC,Cup\n");
  await run();
  expect((await rows())[0]?.result).toBe(answerFor("For A"));
  save("SKU,Name\nB,Mug\nA,Mug\n");
  await run();
  expect((await rows())[0]).toMatchObject({ SKU: "B", result: answerFor("Say Mug.") });
});

test("a job can move to another host after a retry --set", async () => {
  const { run, retry } = await mill();
  await run();
  await retry({ rows: ["S1"], set: ["system=Be brief."] });
  const { environment } = await mill();
  expect((await run({ environment })).counts.done).toBe(10);
});

test("a bad edit does not keep open batches from being collected", async () => {
  const { run, rows, save, clock } = await mill({ simulator: SLOW });
  await run({ wait: false });
  clock.ms += HOUR_MS;
  save(`${catalog(10)},Keyless,\n`);
  await expect(run({ wait: false })).rejects.toMatchObject({ code: "problems" });
  expect((await rows()).map(({ result_status }) => result_status)).toEqual(Array(10).fill("done"));
});

test.each(["sume", "anthropic"] as const)(
  "a job that no one drives does not keep another out of the queue on %s",
  async (provider) => {
    const { run, job, options, save, simulator } = await mill({
      provider,
      step: { limits: { max_rows: 2 } },
      simulator: SLOW,
    });
    if (provider === "anthropic") simulator.inject("create_reply_lost");
    await run({ wait: false });
    save(
      catalog(2, (row) => `Other ${row}`),
      "other.csv",
    );
    const { creates } = simulator.bill();
    expect((await runJob({ ...job, input: "other.csv" }, { ...options, pollMs: HOUR_MS / 4 })).counts.done).toBe(2);
    expect(simulator.bill().creates).toBe(creates + 1);
  },
);
