import { describe, expect, test } from "vitest";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { requestId } from "../../src/providers/request-id.ts";
import { FAULTS, type FaultName } from "../../src/simulator/faults/fault-table.ts";
import type { SimulatorOptions } from "../../src/simulator/options.ts";
import { collect, connect, environmentAt, errorOf, LOCAL_IMAGE, noneKnown, prepare, refusalOf } from "./harness.ts";
import { ROWS, simulated, TARGETS } from "./targets.ts";

const HOUR_MS = 3_600_000;

describe.each(TARGETS)("$title", (target) => {
  const { provider, host = provider } = target;
  const adapter = ADAPTERS[provider];
  const strikes = (fault: FaultName) => FAULTS[fault].providers?.includes(host) !== false;
  const writesText = provider !== "sume";
  const start = (options?: SimulatorOptions) => simulated(target, options);

  test("gives each request its own answer and its cost, billed once", async () => {
    const { simulator, batchOf, run } = await start();
    const batch = batchOf();
    const answers = await run(batch);
    expect(answers.map(({ id, outcome }) => [id, outcome])).toEqual(
      ROWS.map((_, slot) => [requestId(batch.token, slot), "done"]),
    );
    expect(simulator.bill()).toMatchObject({ requests: 4, creates: 1, billedTwice: 0, keyLeaks: 0 });
    for (const answer of answers) expect(answer.costMicroUsd ?? answer.usage?.outputTokens).toBeGreaterThan(0);
    const alone = await Promise.all(ROWS.map(async (row) => (await run(batchOf([row])))[0]?.text));
    expect(answers.map(({ text }) => text)).toEqual(alone);
    expect(new Set(alone).size).toBe(4);
  });

  test("takes a schema, a local image and an image URL", async () => {
    const { simulator, batchOf, run } = await start();
    const schema = {
      type: "object",
      properties: {
        title: { type: "string", maxLength: 150 },
        size: { enum: ["S", "M"] },
        tags: { type: "array", items: { type: "string" } },
      },
      required: ["title"],
    };
    const images = [LOCAL_IMAGE, { kind: "url", url: `${simulator.url}/mug.png` } as const];
    const [answer] = await run(batchOf([{ images }], { schema }));
    expect(JSON.parse(answer?.text ?? "")).toMatchObject({ title: expect.any(String) });
    expect(simulator.bill().keyLeaks).toBe(0);
  });

  test("reports a batch as running until it ends", async () => {
    const { clock, connection, batchOf } = await start({ runMs: HOUR_MS });
    const { sent, create } = await prepare(connection, batchOf());
    const id = await create();
    expect(await connection.poll(sent, id)).toMatchObject({ state: "running", admitted: true });
    clock.nowMs += HOUR_MS;
    expect(await connection.poll(sent, id)).toMatchObject({ state: "ended", how: "completed", succeeded: 4 });
  });

  test("makes no batch when the last check throws", async () => {
    const { simulator, connection, batchOf } = await start();
    const stop = new Error("stop");
    const { create } = await prepare(connection, batchOf());
    await expect(create(() => Promise.reject(stop))).rejects.toBe(stop);
    await create();
    expect(simulator.bill().creates).toBe(1);
  });

  const LOSSES = ["create_reply_lost", "create_error_after", "create_reply_garbage", "unknown_reply_shape"] as const;
  test.each(LOSSES.filter(strikes))("finds its batch among others after %s", async (fault) => {
    const { simulator, connection, batchOf, run } = await start();
    await run(batchOf(ROWS.map(({ prompt }) => ({ prompt: `another ${prompt}` }))));
    const { sent, create } = await prepare(connection, batchOf());
    simulator.inject(fault, { operation: "create" });
    expect(await refusalOf(create())).toBeUndefined();
    const recovery = await connection.recover(sent, noneKnown);
    const ids = recovery.kind === "replay" ? [await create()] : recovery.kind === "found" && recovery.remoteIds;
    expect(ids).toEqual([simulator.bill().batches[1]?.id].map((id) => expect.stringContaining(id ?? "none")));
    expect(simulator.bill()).toMatchObject({ creates: 2, billedTwice: 0 });
  });

  test.each(["create_request_lost", "create_error_before"] as const)("finds nothing after %s", async (fault) => {
    const { simulator, connection, batchOf, run } = await start();
    await run();
    const { sent, create } = await prepare(connection, batchOf());
    simulator.inject(fault);
    expect(await refusalOf(create())).toBeUndefined();
    expect((await connection.recover(sent, noneKnown)).kind).toBe(provider === "sume" ? "replay" : "absent");
  });

  test.runIf(writesText)(
    "finds twins on any page of the listing, and never takes a failed listing for absence",
    async () => {
      const { simulator, connection, batchOf } = await start();
      const { sent, create } = await prepare(connection, batchOf());
      const first = await create();
      const other = await prepare(connection, batchOf(ROWS.slice(3)));
      await Promise.all(Array.from({ length: 101 }, () => other.create()));
      const second = await create();
      expect(await connection.recover(sent, noneKnown)).toEqual({
        kind: "found",
        remoteIds: expect.arrayContaining([first, second]),
      });
      simulator.inject("list_error");
      expect(await refusalOf(connection.recover(sent, noneKnown))).toBeUndefined();
    },
  );

  const REFUSALS: [FaultName, object][] = [
    ["rate_limited", { kind: "wait", retryAfterMs: 7000 }],
    ["key_rejected", { kind: "blocked", code: "bad_key" }],
    ["key_restricted", { kind: "blocked", code: "bad_key" }],
    ["out_of_credit", { kind: "blocked", code: "out_of_credit" }],
    ["billing_hard_limit", { kind: "blocked", code: "out_of_credit" }],
    ["too_large", { kind: "too_large" }],
    ["queue_refused", { kind: "queue_full" }],
    ["upload_vanished", { kind: "unexplained" }],
    ["batch_failed", { kind: "unexplained" }],
    ["batch_failed_at_line", { kind: "bad_rows", rows: [{ slot: 3 }] }],
    ["item_invalid", { kind: "bad_rows", rows: [{ slot: 3 }] }],
    ["attachment_dead", { kind: "bad_rows", rows: [{ slot: 3 }] }],
    ["attachment_dead_no_index", { kind: "bad_rows", rows: [] }],
  ];
  test.each(REFUSALS.filter(([fault]) => strikes(fault)))("knows %s for a refusal", async (fault, refusal) => {
    const { simulator, refusalOfBatch } = await start();
    simulator.inject(fault, { forMs: 7000, match: "saucer" });
    expect(await refusalOfBatch()).toMatchObject(refusal);
    expect(simulator.bill().requests).toBe(0);
  });

  const ROW_FAULTS: [FaultName, object][] = [
    ["row_server_error", { outcome: "again" }],
    ["row_status_zero", { outcome: "again" }],
    ["row_timeout", { outcome: "again" }],
    ["image_url_timeout", { outcome: "again" }],
    ["row_rate_limited", { outcome: "unrun" }],
    ["row_invalid", { outcome: "failed" }],
    ["image_too_large", { outcome: "failed", code: "invalid_image" }],
    ["moderation_blocked", { outcome: "failed", code: "refused" }],
    ["run_failed", { outcome: "failed", costMicroUsd: 500_000 }],
    ["context_exceeded", { outcome: "failed", code: "truncated", usage: {} }],
    ["truncated", { outcome: "failed", code: "truncated", usage: {} }],
    ["reasoning_only", { outcome: "failed", code: "truncated", usage: {} }],
    ["refused", { outcome: "failed", code: "refused", usage: {} }],
    ["empty", { outcome: "failed", code: "empty", usage: {} }],
  ];
  const rowFaults = ROW_FAULTS.filter(([fault]) => strikes(fault) && (writesText || !FAULTS[fault].rowKind));
  test("reads each fault of one row, and leaves the others done", async () => {
    const { simulator, batchOf, run } = await start();
    for (const [fault] of rowFaults) simulator.inject(fault, { match: `<${fault}>` });
    const answers = await run(
      batchOf([...rowFaults.map(([fault]) => ({ prompt: `<${fault}>` })), { prompt: "sound" }]),
    );
    expect(answers).toMatchObject([...rowFaults.map(([, answer]) => answer), { outcome: "done" }]);
    expect(answers.filter(({ usage, costMicroUsd }) => usage ?? costMicroUsd).length).toBe(simulator.bill().requests);
  });

  test.runIf(writesText)("leaves thoughts out of the answer", async () => {
    const { simulator, run } = await start();
    const plain = await run();
    simulator.inject("thought_parts", { times: 4 });
    expect((await run()).map(({ text }) => text)).toEqual(plain.map(({ text }) => text));
  });

  test("takes credit that runs out in mid-batch for a block, not for bad rows", async () => {
    const { simulator, run } = await start();
    simulator.inject("credit_runs_out");
    const blocked = (await run()).filter(({ outcome }) => outcome !== "done");
    expect(blocked).toMatchObject([0, 1].map(() => ({ outcome: "blocked", code: "out_of_credit" })));
  });

  test.runIf(writesText)("keeps what an expired batch finished", async () => {
    const { simulator, connection, batchOf } = await start();
    simulator.inject("batch_expired");
    const { sent, create } = await prepare(connection, batchOf());
    const id = await create();
    expect(await connection.poll(sent, id)).toMatchObject({ state: "ended", how: "expired" });
    const outcomes = (await collect(connection, sent, id)).map(({ outcome }) => outcome).sort();
    expect(outcomes).toEqual(provider === "gemini" ? [] : ["done", "done", "unrun", "unrun"]);
  });

  test("cancels, keeps what had finished, and may be asked again", async () => {
    const { simulator, clock, connection, batchOf } = await start({ runMs: HOUR_MS });
    const { sent, create } = await prepare(connection, batchOf());
    const id = await create();
    clock.nowMs += HOUR_MS / 2;
    await connection.cancel(sent, id);
    await connection.cancel(sent, id);
    clock.nowMs += HOUR_MS;
    const outcomes = (await collect(connection, sent, id)).map(({ outcome }) => outcome);
    expect(outcomes.filter((outcome) => outcome !== "cancelled")).toEqual(["done", "done"]);
    expect(simulator.bill().requests).toBe(2);
  });

  // Gemini gives no size to hold a download to, so a clean early end is left to the engine's second look.
  const cuts = (["download_cut", "download_ends_early"] as const).slice(0, provider === "gemini" ? 1 : 2);
  test.runIf(writesText).each(cuts)("throws on %s, and reads the same results whole next time", async (fault) => {
    const { simulator, connection, batchOf } = await start();
    const { sent, create } = await prepare(connection, batchOf());
    const id = await create();
    simulator.inject(fault);
    expect(await refusalOf(collect(connection, sent, id))).toBeUndefined();
    expect(await collect(connection, sent, id)).toHaveLength(4);
  });

  test.runIf(writesText)("hands over a whole file that lacks a line", async () => {
    const { simulator, run } = await start();
    simulator.inject("line_missing");
    expect(await run()).toHaveLength(3);
  });

  test.each((["loose_batch_object", "job_state_spelling"] as const).filter(strikes))(
    "reads a batch with %s",
    async (fault) => {
      const { simulator, run } = await start();
      simulator.inject(fault);
      expect(await run()).toHaveLength(4);
    },
  );

  test("tells a batch that is gone from a read that failed", async () => {
    const { simulator, connection, batchOf } = await start();
    const { sent, create } = await prepare(connection, batchOf());
    const id = await create();
    simulator.inject("read_error");
    expect(await refusalOf(connection.poll(sent, id))).toBeUndefined();
    simulator.inject("unknown_reply_shape");
    expect(await refusalOf(connection.poll(sent, id))).toBeUndefined();
    expect(await refusalOf(connection.poll(sent, `${id}0`))).toMatchObject({ kind: "gone" });
  });

  test("leaves no upload behind, however often it cleans up", async () => {
    const { simulator, connection, batchOf } = await start();
    const { sent } = await prepare(connection, batchOf());
    await connection.cleanup?.(sent);
    await connection.cleanup?.(sent);
    expect(simulator.bill().inputFilesStored).toBe(0);
  });

  test.runIf(writesText)("answers live as it does in a batch", async () => {
    const { simulator, connection, batchOf, run } = await start();
    const batch = batchOf(ROWS.slice(0, 1));
    const live = async () => {
      const reply = await connection.live?.(batch.call);
      return reply?.kind === "line" ? adapter.interpret(JSON.parse(String(reply.line)), batch.lane) : reply;
    };
    expect(await live()).toEqual((await run(batch))[0]);
    simulator.inject("row_invalid");
    expect(await live()).toMatchObject({ outcome: "failed" });
    simulator.inject("rate_limited", { forMs: 3000 });
    expect(await live()).toMatchObject({ kind: "refused", refusal: { kind: "wait", retryAfterMs: 3000 } });
    simulator.inject("live_reply_lost");
    expect(await live()).toMatchObject({ kind: "lost" });
  });

  test("tells accounts apart, and names the variable of a missing key", async () => {
    const { simulator, connection, environment, batchOf } = await start();
    expect(adapter.limits(batchOf().lane).modes.includes("live")).toBe(connection.live !== undefined);
    expect((await connect(provider, environment)).account).toBe(connection.account);
    expect((await connect(provider, environmentAt(simulator.url))).account).not.toBe(connection.account);
    const error = await errorOf(connect(provider, environmentAt(simulator.url, " ")));
    expect(error).toMatchObject({ code: "missing_key", message: expect.stringMatching(/^[A-Z_]+_API_KEY is not set/) });
  });
});
