import { describe, expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { SIMULATOR_KEYS } from "../../src/simulator/keys.ts";
import { mill } from "../support/mill.ts";
import { PROVIDERS } from "../support/providers.ts";
import { catalog } from "../support/rowmill.ts";

const ALWAYS = { times: Infinity };
const ONE_ATTEMPT = { max_attempts: 1 };

describe("a refusal that names no row", () => {
  test.each(PROVIDERS)(
    "pauses on %s with the provider's words and every row pending, and a run resumes",
    async (provider) => {
      const { run, simulator } = await mill({ provider, rows: 60, step: ONE_ATTEMPT });
      simulator.inject("create_refused", ALWAYS);
      expect(await run()).toMatchObject({
        state: "paused",
        reason: "batch_refused",
        message: expect.stringContaining("This account is under review."),
        counts: { pending: 60, failed: 0 },
      });
      expect(simulator.bill().refusals).toBeLessThan(30);
      simulator.clearFaults();
      expect((await run()).counts.done).toBe(60);
      expect(simulator.bill()).toMatchObject({ requests: 60, inputFilesStored: 0 });
    },
  );

  test.each([
    ["openai", "file_not_found"],
    ["openai", "batch_file_not_found"],
    ["openai", "batch_failed"],
    ["azure", "batch_failed"],
    ["gemini", "batch_failed"],
    ["gemini", "upload_vanished"],
  ] as const)("costs no attempt on %s after %s, four times over", async (provider, fault) => {
    const { run, simulator } = await mill({ provider, rows: 20, step: ONE_ATTEMPT });
    simulator.inject(fault, { times: 4 });
    expect((await run()).counts.done).toBe(20);
    expect(simulator.bill()).toMatchObject({ requests: 20, faults: { [fault]: 4 } });
  });

  test("backs off, tries smaller, and grows again", async () => {
    const { run, simulator } = await mill({ rows: 640 });
    simulator.inject("batch_failed", { times: 3 });
    expect((await run()).counts.done).toBe(640);
    const { batches } = simulator.bill();
    expect(batches.map(({ rows }) => rows)).toEqual([640, 640, 80, 10, 20, 40, 80, 160, 320, 10]);
    const waitsMs = [1, 2, 3].map((at) => (batches[at]?.createdAtMs ?? 0) - (batches[at - 1]?.createdAtMs ?? 0));
    expect(waitsMs).toEqual([5000, 10_000, 20_000]);
  });

  test("does not wait for the date of a clock that was a year fast", async () => {
    const { run, simulator, clock } = await mill();
    simulator.inject("create_refused", { times: 1 });
    await run({ wait: false, clock: { now: () => clock.ms + 365 * 24 * 3_600_000, sleep: clock.sleep } });
    expect(simulator.bill().refusals).toBe(1);
    await run({ wait: false });
    expect(simulator.bill().requests).toBe(10);
  });

  test("keeps counting its rounds over runs that do not wait", async () => {
    const { run, simulator, clock } = await mill();
    simulator.inject("create_refused", ALWAYS);
    const reasons = [];
    for (let tick = 0; tick < 7; tick++, clock.ms += 600_000) reasons.push((await run({ wait: false })).reason);
    expect(reasons.at(-1)).toBe("batch_refused");
  });

  test("gives the reason of a failed Azure batch, which names an output file too", async () => {
    const { run, simulator } = await mill({ provider: "azure" });
    simulator.inject("batch_file_not_found", ALWAYS);
    expect(await run()).toMatchObject({
      reason: "batch_refused",
      message: expect.stringContaining("Cannot find file"),
      counts: { pending: 10 },
    });
  });

  test("lets the job's other steps finish before it pauses for a model that is not taken", async () => {
    const { run, job, step, simulator } = await mill();
    // Only the provider knows that this snapshot has gone.
    job.steps = { gone: { ...step, model: "gpt-5-2020-01-01" }, result: step };
    expect(await run()).toMatchObject({ reason: "batch_refused", counts: { done: 10, pending: 10, failed: 0 } });
    expect(simulator.bill().refusals).toBe(1);
  });

  test.each([
    ["openai", 0, 40],
    ["anthropic", 23, 40],
    ["anthropic", 1, 1100],
  ] as const)("is halved on %s to find row %i of %i, since the others are taken", async (provider, row, count) => {
    const { run, rows, simulator } = await mill({ provider, rows: count });
    simulator.inject("row_refused_unnamed", { match: `Product ${row}.` });
    expect(await run()).toMatchObject({ state: "finished", counts: { done: count - 1, failed: 1 } });
    expect((await rows())[row]?.result_status).toBe("failed");
    expect(simulator.bill().billedTwice).toBe(0);
  });

  test("fails no new rows for the sake of a bad row that the job once had", async () => {
    const { run, save, simulator } = await mill({ provider: "anthropic" });
    simulator.inject("row_refused_unnamed", { match: "Product 7." });
    expect((await run()).counts).toMatchObject({ done: 9, failed: 1 });
    simulator.clearFaults();
    simulator.inject("create_refused", ALWAYS);
    save(catalog(16));
    expect(await run()).toMatchObject({ reason: "batch_refused", counts: { done: 9, failed: 1, pending: 6 } });
    simulator.clearFaults();
    expect((await run()).counts).toMatchObject({ done: 15, failed: 1 });
  });

  test("fails no small request for being called too large, and does not keep to that size", async () => {
    const { run, simulator } = await mill({ rows: 40 });
    simulator.inject("too_large", ALWAYS);
    expect(await run()).toMatchObject({ reason: "batch_refused", counts: { pending: 40 } });
    simulator.clearFaults();
    expect((await run()).counts.done).toBe(40);
    expect(simulator.bill().creates).toBeLessThan(5);
  });
});

describe("Anthropic", () => {
  test("splits a batch that holds too many JSON values", async () => {
    const { run, simulator } = await mill({ provider: "anthropic" });
    simulator.inject("too_many_json_values");
    expect((await run()).counts.done).toBe(10);
    expect(simulator.bill().batches[0]?.rows).toBeLessThanOrEqual(5);
  });

  test.each([
    ["organization_on_hold", "account_blocked", false],
    ["organization_on_hold", "account_blocked", true],
    ["contract_spend_limit_reached", "out_of_credit", false],
  ] as const)("pauses at once on %s as %s (live: %s)", async (fault, reason, live) => {
    const { run, simulator } = await mill({ provider: "anthropic" });
    simulator.inject(fault, ALWAYS);
    expect(await run({ live })).toMatchObject({ state: "paused", reason, counts: { pending: 10 } });
  });

  test("asks for the workspace of a key that spans several, and sends it", async () => {
    const { run, environment } = await mill({ provider: "anthropic", simulator: { anthropicWorkspace: "wrkspc_1" } });
    expect(await run()).toMatchObject({
      reason: "bad_workspace",
      message: expect.stringContaining("ANTHROPIC_WORKSPACE_ID"),
      counts: { pending: 10 },
    });
    environment.ANTHROPIC_WORKSPACE_ID = "wrkspc_1";
    expect((await run()).counts.done).toBe(10);
  });
});

test("finds a lost create on a later page of Groq's listing", async () => {
  let isCrowded = false;
  const { run, simulator, environment } = await mill({
    step: { endpoint: "chat", params: { max_completion_tokens: 1000 } },
    simulator: {
      // Others make a page of batches before rowmill looks for its own.
      async onRequest({ phase, operation }) {
        if (phase !== "before" || operation !== "list" || isCrowded) return;
        isCrowded = true;
        const headers = { authorization: `Bearer ${environment.OPENAI_API_KEY}` };
        const post = async (path: string, body: FormData | string) =>
          (await fetch(environment.OPENAI_BASE_URL + path, { method: "POST", headers, body })).json();
        const form = new FormData();
        form.set("purpose", "batch");
        form.set("file", new Blob(["{}\n"]), "theirs.jsonl");
        const { id } = await post("/files", form);
        const create = { input_file_id: id, endpoint: "/v1/chat/completions", completion_window: "24h" };
        for (let made = 0; made < 100; made++) await post("/batches", JSON.stringify(create));
      },
    },
  });
  environment.OPENAI_BASE_URL = `${simulator.url}/groq/openai/v1`;
  environment.OPENAI_API_KEY = SIMULATOR_KEYS.groq;
  simulator.inject("create_reply_lost");
  expect((await run()).counts.done).toBe(10);
  expect(simulator.bill()).toMatchObject({ creates: 101, requests: 10, billedTwice: 0 });
});

describe("a Sume route that answers 404", () => {
  test.each(["create", "read"] as const)(
    "pauses on a %s, names the spec, and buys nothing twice",
    async (operation) => {
      const { run, rows, simulator } = await mill({ provider: "sume" });
      simulator.inject("route_missing", { ...ALWAYS, operation });
      const status = await run();
      expect(status).toMatchObject({ state: "paused", reason: "assumed_route", counts: { failed: 0 } });
      expect(status.message).toMatch(/assumes this route.*api\.sume\.com\/reference\/json/);
      expect(status.message).not.toContain("--resend-unknown");
      simulator.clearFaults();
      await run();
      expect((await rows())[9]?.result).toContain(answerFor("Say Product 9."));
      expect(simulator.bill().requests).toBe(10);
    },
  );

  test("is doubted for the runs too, though the queue was read", async () => {
    const { run, simulator } = await mill({ provider: "sume" });
    simulator.inject("route_missing", { ...ALWAYS, operation: "read", skip: 1 });
    expect((await run()).reason).toBe("assumed_route");
  });
});
