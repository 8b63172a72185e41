import { cpSync, renameSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import * as rowmill from "../../src/index.ts";
import { items, shop } from "../cells/shop.ts";
import { mill } from "../support/mill.ts";
import { hasPostgres, suitePostgres } from "../support/postgres-server.ts";
import { SEARCH_PARAMS } from "../support/providers.ts";
import { startRowmill } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";

test("a result line that comes twice counts its fees once", async () => {
  const totals = [];
  for (const repeats of [false, true]) {
    const made = await mill({ rows: 4, step: { model: "gpt-6-sol", params: SEARCH_PARAMS.openai } });
    if (repeats) made.simulator.inject("line_repeated", { times: Infinity });
    await made.run({ pilot: false });
    totals.push((await rowmill.spend(made.job, made.options)).total);
  }
  expect(totals[0]?.fees_usd).toBeGreaterThan(0);
  expect(totals[1]).toEqual(totals[0]);
});

test("spend adds up to the bill, with failed answers, live calls, fees and removed jobs", async () => {
  const made = await shop(items(4));
  const state = made.path(".rowmill");
  // In the past, since `clean` reads the real clock.
  made.clock.ms = Date.UTC(2026, 0, 4);
  made.simulator.inject("truncated");
  expect((await made.run()).counts.failed).toBe(1);
  made.clock.ms += 40 * 24 * 3_600_000;
  await made.define({ model: "gpt-6-sol", params: SEARCH_PARAMS.openai }, {}, "other.yaml").run({ live: true });

  const before = await rowmill.spend(undefined, { state, by: "job,step,model,month" });
  expect(before.rows).toMatchObject([
    { job: "job.yaml", step: "result", model: "gpt-6-luna", month: "2026-01", requests: 4, fees_usd: 0 },
    { job: "other.yaml", step: "result", model: "gpt-6-sol", month: "2026-02", requests: 4, fees_usd: 0.08 },
  ]);
  expect(before.total.requests).toBe(made.simulator.bill().requests);
  expect(before.total.cost_usd).toBeCloseTo(made.simulator.bill().usd, 8);
  expect((await rowmill.spend(undefined, { state, since: "2026-02" })).rows).toMatchObject([{ job: "other.yaml" }]);

  await rowmill.clean({ name: "job.yaml" }, { state, yes: true });
  expect(await rowmill.spend(undefined, { state, by: before.by })).toEqual(before);
  expect((await rowmill.spend(made.path("job.yaml"))).rows).toMatchObject([{ job: "job.yaml", requests: 4 }]);
  await expect(rowmill.spend({ name: "nobody" }, { state })).rejects.toMatchObject({ code: "unknown_job" });
});

test("a twin is on the bill", async () => {
  const { simulator, run, job, options } = await mill({ simulator: { runMs: 3_600_000 } });
  simulator.inject("create_reply_lost");
  simulator.inject("batch_hidden", { forMs: 18 * 60_000 });
  await run();
  const { total } = await rowmill.spend(job, options);
  expect(simulator.bill().billedTwice).toBeGreaterThan(0);
  expect(total.requests).toBe(simulator.bill().requests);
  expect(total.cost_usd).toBeCloseTo(simulator.bill().usd, 8);
});

test("the table and the CSV say what is unpriced, and a name is no formula", async () => {
  const made = await shop(items(2), { step: { provider: "openai", model: "house-model" }, job: { name: "=SUM(A1)" } });
  await made.run();
  const cli = (...args: string[]) => startRowmill(["spend", ...args], made.path(".")).ended;
  const [table, csv] = await Promise.all([cli(), cli("--csv", "--by", "job,model")]);
  expect(table.stdout).toMatch(/Total +2 .*\nThe cost leaves out 2 requests with no known price, to house-model/);
  expect(parse(csv.stdout, { bom: true, columns: true })).toMatchObject([
    { job: "'=SUM(A1)", model: "house-model", requests: "2", cost_usd: "0", unpriced_requests: "2" },
  ]);
});

test.each([{ by: "week" }, { by: "" }, { since: "2027-02-30" }, { since: "March" }])("%j is refused", async (bad) => {
  await expect(rowmill.spend(undefined, { state: scratch(), ...bad })).rejects.toMatchObject({
    code: "invalid_option",
  });
});

test("a ledger of format 1 gives its spending and its rows", async () => {
  const folder = scratch();
  cpSync("test/fixtures/ledger-1", folder, { recursive: true });
  renameSync(join(folder, "state"), join(folder, ".rowmill"));
  const state = join(folder, ".rowmill");
  const { rows, total } = await rowmill.spend(undefined, { state, by: ["step", "model"] });
  expect(rows).toHaveLength(3);
  expect(total.cost_usd).toBeCloseTo((await rowmill.status(join(folder, "job.yaml"))).spent_usd, 8);
  const { steps } = await rowmill.show({ name: "job.yaml" }, { state, row: "row:2" });
  expect(steps[0]).toMatchObject({ status: "done", requests: [{ body: expect.stringContaining("model") }] });
  expect(steps[0]?.cost_usd).toBeGreaterThan(0);
});

test.each(["anthropic", "gemini", "sume"] as const)(
  "on %s, a row's cost and the spend are the bill",
  async (provider) => {
    const { simulator, run, job, options } = await mill({ provider, rows: 1 });
    await run();
    expect((await rowmill.spend(job, options)).total.cost_usd).toBeCloseTo(simulator.bill().usd, 8);
    expect((await rowmill.show(job, { ...options, row: "S0" })).steps[0]?.cost_usd).toBeCloseTo(
      simulator.bill().usd,
      8,
    );
  },
);

describe.skipIf(!hasPostgres)("in PostgreSQL", () => {
  const server = suitePostgres();

  test("a comparison is on its job's bill, also once the job is removed", async () => {
    const { simulator, job, options, environment, folder } = await mill({ rows: 2, simulator: { now: Date.now } });
    environment.ROWMILL_BLOBS = join(folder, "blobs");
    const shared = { ...options, state: await server().newDatabase(), clock: undefined, pollMs: 10 };
    await rowmill.compare(job, { ...shared, models: ["gpt-6-luna", "gpt-6-sol"], sample: 1, budgetUsd: 1 });
    await rowmill.run(job, shared);
    await rowmill.clean(job, shared);
    const { rows, total } = await rowmill.spend(undefined, shared);
    expect(rows).toMatchObject([{ job: "catalog.csv", requests: 3 }]);
    expect(total.cost_usd).toBeCloseTo(simulator.bill().usd, 8);
  });
});
