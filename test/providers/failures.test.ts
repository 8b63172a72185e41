import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { PROVIDER_NAMES, type ProviderName } from "../../src/definition/provider-names.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { UnknownReply } from "../../src/providers/refusal.ts";
import { requestId } from "../../src/providers/request-id.ts";
import {
  batchOfRows,
  collect,
  connect,
  environmentAt,
  errorOf,
  KEY,
  LOCAL_IMAGE,
  noCheck,
  noneKnown,
  recordingServer,
  refusalOf,
  STEPS,
} from "./harness.ts";

async function against(provider: ProviderName, answer: Parameters<typeof recordingServer>[0], key = KEY) {
  const server = await recordingServer(answer);
  const environment = environmentAt(server.url, key);
  const connection = await connect(provider, environment);
  const batch = batchOfRows(provider, STEPS[provider], [{}, {}], environment);
  await batch.keep(Buffer.from("{}"));
  const sent = { ...batch, prepared: "file-1", submittedAtMs: Date.now() };
  return { ...server, environment, connection, batch, sent, create: () => connection.create(batch, "file-1", noCheck) };
}

function answering(provider: ProviderName, status: number, body: unknown, headers = {}) {
  return against(provider, (_, response) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body)),
  );
}

describe.each(PROVIDER_NAMES)("%s", (provider) => {
  test("leaves a create's outcome unknown after a 408, a 5xx, a redirect or a proxy's page", async () => {
    for (const status of [200, 303, 408, 500, 502, 504]) {
      const { create, received } = await answering(provider, status, "<html>Gateway</html>", {
        location: "/elsewhere",
      });
      expect((await errorOf(create())).constructor).toBe(Error);
      expect(received).toHaveLength(1);
    }
  });

  test("waits when the host cannot be reached", async () => {
    const { create, close } = await answering(provider, 200, {});
    await close();
    expect(await refusalOf(create())).toMatchObject({ kind: "wait", code: "unreachable" });
  });

  test("blames the address, and not the rows or the results, for a web server's 404", async () => {
    const { create, connection, sent } = await answering(provider, 404, "Not Found");
    const isSume = provider === "sume";
    expect(await refusalOf(create())).toMatchObject({
      kind: "blocked",
      code: isSume ? "assumed_route" : "bad_base_url",
    });
    expect((await refusalOf(connection.poll(sent, "b")))?.code).toBe(isSume ? "assumed_route" : undefined);
  });

  test("shows the key in no error, though it is echoed and was pasted with a line end", async () => {
    for (const status of [200, 400, 401, 409, 500]) {
      const { create, connection, sent, received } = await against(
        provider,
        ({ headers }, response) =>
          response.writeHead(status).end(JSON.stringify({ error: { message: `Bad key ${KEY}` }, headers })),
        `${KEY}\r\n`,
      );
      for (const call of [create, () => connection.poll(sent, "b")])
        expect(inspect(await errorOf(call()))).not.toContain(KEY);
      expect(JSON.stringify(received[0]?.headers)).toContain(`${KEY}"`);
    }
    const error = await errorOf(connect(provider, environmentAt("http://127.0.0.1:1", `${KEY}\n${KEY}`)));
    expect(error).toMatchObject({ code: "bad_key" });
    expect(inspect(error)).not.toContain(KEY);
  });

  test("refuses a base URL that is no URL or holds a password", () => {
    for (const url of ["localhost:8080", "http://user:hunter2@127.0.0.1"]) {
      expect(() => ADAPTERS[provider].host(environmentAt(url))).toThrow(
        expect.objectContaining({ code: "bad_base_url" }),
      );
    }
  });

  test.skipIf(provider === "sume")("never takes a listing that it cannot read for an empty one", async () => {
    for (const page of [{ batches: [] }, { data: [{ id: "a" }], has_more: true, operations: [], nextPageToken: "a" }]) {
      const { connection, sent } = await answering(provider, 200, page);
      expect(await refusalOf(connection.recover(sent, noneKnown))).toBeUndefined();
    }
  });
});

const SUME_DETAILS = { errors: [{ path: ["input", "seconds"], message: "Too long" }], index: 1 };

test.each<[ProviderName, number, object, object | undefined]>([
  ["openai", 400, { message: "Billing hard limit has been reached", code: null }, { code: "out_of_credit" }],
  ["openai", 429, { type: "insufficient_quota", code: null }, { code: "out_of_credit" }],
  ["openai", 400, { message: "File is too large.", code: null }, { kind: "too_large" }],
  ["openai", 400, { message: "Unknown window", code: "invalid_value" }, { kind: "unexplained", code: "invalid_value" }],
  [
    "azure",
    400,
    { code: "token_limit_exceeded", message: "Limit: 2,000,000 enqueued tokens." },
    { kind: "queue_full", limit: 2e6 },
  ],
  [
    "anthropic",
    400,
    { type: "invalid_request_error", message: "requests.1.params.model: no" },
    { rows: [{ slot: 1 }] },
  ],
  [
    "anthropic",
    400,
    { type: "invalid_request_error", message: "The request body is not valid JSON" },
    { mayBeARow: true },
  ],
  ["anthropic", 529, { type: "overloaded_error" }, undefined],
  ["gemini", 400, { status: "INVALID_ARGUMENT", message: "API key not valid." }, { code: "bad_key" }],
  ["gemini", 400, { status: "FAILED_PRECONDITION", message: "Location is not supported" }, { kind: "blocked" }],
  ["gemini", 403, { message: "You cannot access the File abc or it may not exist." }, { kind: "unexplained" }],
  ["gemini", 404, { status: "NOT_FOUND", message: "models/gemini-0 is not found" }, { kind: "rejected" }],
  ["gemini", 429, { message: "Check your plan and billing details" }, { kind: "queue_full" }],
  ["gemini", 429, { message: "Slow down", details: [{ retryDelay: "1.5s" }] }, { kind: "wait", retryAfterMs: 1500 }],
  ["gemini", 499, { status: "CANCELLED" }, undefined],
  [
    "sume",
    400,
    { code: "invalid_request", details: SUME_DETAILS },
    { rows: [{ slot: 1, message: expect.stringContaining("input.seconds: Too long") }] },
  ],
  ["sume", 400, { code: "concurrency_limit_reached" }, { kind: "queue_full", retryAfterMs: 30_000 }],
  ["sume", 402, { code: "insufficient_funds" }, { code: "out_of_credit" }],
  ["sume", 403, { code: "api_key_spend_limit_exceeded" }, { code: "out_of_credit" }],
  ["sume", 409, { code: "idempotency_key_in_use" }, undefined],
  ["sume", 413, { code: "payload_too_large", details: { limit_bytes: 1000 } }, { kind: "too_large", limitBytes: 1000 }],
  ["sume", 429, { code: "rate_limited", retry_after_seconds: 9 }, { kind: "wait", retryAfterMs: 9000 }],
  ["sume", 502, { code: "provider_submission_failed" }, undefined],
  ["sume", 503, { code: "provider_not_configured" }, { kind: "blocked" }],
])("reads a create's failure by its code: %s %i %j", async (provider, status, error, expected) => {
  const refusal = await refusalOf((await answering(provider, status, { error })).create());
  expect({ refusal }).toMatchObject({ refusal: expected });
});

test("reads Retry-After as a date on the server's clock", async () => {
  const headers = { date: "Mon, 01 Jan 2001 00:00:00 GMT", "retry-after": "Mon, 01 Jan 2001 00:00:30 GMT" };
  expect(await refusalOf((await answering("openai", 429, {}, headers)).create())).toMatchObject({
    retryAfterMs: 30_000,
  });
});

test.each([
  ["is overloaded", 529, { error: { type: "overloaded_error" } }, { kind: "refused", refusal: { kind: "wait" } }],
  ["says that it failed", 500, { error: { type: "api_error" } }, { kind: "fault" }],
  ["times out", 504, { error: { type: "timeout_error" } }, { kind: "lost" }],
  ["has a proxy fail", 503, "<html>Service Unavailable</html>", { kind: "lost" }],
  ["has a proxy answer for it", 200, "<html>Sign in</html>", { kind: "lost" }],
  ["lacks the model", 404, { error: { message: "model: claude-x" } }, { refusal: { code: "unknown_model" } }],
  ["lacks a file", 404, { error: { type: "not_found_error", message: "No such file" } }, { kind: "line" }],
  ["refuses in words of its own", 422, { detail: "Too long" }, { refusal: { kind: "unexplained" } }],
])("sorts the reply to a live call when the provider %s", async (_, status, body, reply) => {
  const { connection, batch } = await answering("anthropic", status, body);
  expect(await connection.live?.(batch.call)).toMatchObject(reply);
});

test("puts a live answer that came on many lines on one", async () => {
  const { connection, batch } = await answering(
    "gemini",
    200,
    JSON.stringify({ candidates: [{ text: "a\nb" }] }, null, 2),
  );
  const reply = (await connection.live?.(batch.call)) as { line: Buffer };
  const line = String(reply.line).trimEnd();
  expect(line).not.toContain("\n");
  expect(JSON.parse(line).response).toEqual({ candidates: [{ text: "a\nb" }] });
});

test("does not use an upload of which bytes are missing", async () => {
  const { connection, batch } = await answering("openai", 200, { id: "file-1", bytes: 1 });
  await expect(connection.prepare(batch)).rejects.toThrow(`does not count ${batch.bytes} bytes`);
});

test("finds an OpenAI batch by its file where metadata is dropped", async () => {
  const data = [
    { id: "theirs", input_file_id: "file-2" },
    { id: "ours", input_file_id: "file-1" },
  ];
  const { connection, sent } = await answering("azure", 200, { data, has_more: false });
  expect(await connection.recover(sent, noneKnown)).toEqual({ kind: "found", remoteIds: ["ours"] });
});

test("uploads to Gemini's configured origin, whichever the reply names", async () => {
  const other = await recordingServer(() => ({}));
  const { connection, batch, received } = await against("gemini", (_, response) => {
    response.setHeader("x-goog-upload-url", `${other.url}//session?id=1`);
    return { file: { name: "files/a" } };
  });
  expect(await connection.prepare(batch)).toBe("files/a");
  expect([received[1]?.url, other.received]).toEqual(["//session?id=1", []]);
});

describe("Anthropic's lost create", () => {
  const HOUR_MS = 3_600_000;
  type Listed = { agoHours?: number; count?: number; ended?: "ours" | "theirs" | "unreadable"; known?: boolean };

  async function recover({ agoHours = 0, count = 2, ended, known = false }: Listed, serverBehindHours = 0) {
    const { connection, sent, received } = await against("anthropic", ({ url }, response) => {
      response.setHeader("date", new Date(Date.now() - serverBehindHours * HOUR_MS).toUTCString());
      if (url.endsWith("/results")) {
        return ended === "unreadable"
          ? ""
          : { custom_id: requestId(ended === "ours" ? sent.token : "0".repeat(16), 1) };
      }
      const created_at = new Date(Date.now() - agoHours * HOUR_MS).toISOString();
      return {
        data: [
          {
            id: "b",
            created_at,
            processing_status: ended ? "ended" : "in_progress",
            request_counts: { processing: count },
          },
        ],
      };
    });
    const recovery = await connection.recover(sent, async () => known);
    expect(received.filter(({ method }) => method !== "GET")).toEqual([]);
    return recovery.kind;
  }

  test.each<[Listed, string]>([
    [{}, "candidates"],
    [{ agoHours: 0.5 }, "candidates"],
    [{ count: 0 }, "candidates"],
    [{ agoHours: 2 }, "absent"],
    [{ count: 3 }, "absent"],
    [{ known: true }, "absent"],
    [{ ended: "theirs" }, "absent"],
    [{ ended: "ours" }, "found"],
    [{ ended: "ours", agoHours: 14 }, "found"],
  ])("with %j listed is %s", async (listed, kind) => {
    expect(await recover(listed)).toBe(kind);
  });

  test("allows for a clock that runs ahead of the server's", async () => {
    expect(await recover({ agoHours: 9 }, 9)).toBe("candidates");
  });

  test("is not absent while a batch that may be ours cannot be read", async () => {
    await expect(recover({ ended: "unreadable" })).rejects.toThrow("cannot be read yet");
  });
});

describe("Sume fails closed", () => {
  const item = (index: number, status = "completed") => ({ index, status, run_id: `arun_${index}` });

  test("on a create whose JSON it does not know, and on a conflict of keys", async () => {
    for (const [status, body] of [
      [202, { queue: "q" }],
      [202, ["q"]],
      [409, { error: { code: "idempotency_conflict" } }],
    ] as const) {
      const error = await errorOf((await answering("sume", status, body)).create());
      expect(error).toBeInstanceOf(UnknownReply);
      expect(error).toMatchObject({ reply: JSON.stringify(body) });
    }
  });

  test.each([
    ["too few items", [item(0)]],
    ["items that count from 1", [item(1), item(2)]],
    ["an item twice", [item(0), item(0)]],
    ["an unknown status", [item(0), item(1, "succeeded")]],
    ["a completed item with no run", [item(0), { index: 1, status: "completed" }]],
  ])("on a queue with %s", async (_, items) => {
    const { connection, sent } = await answering("sume", 200, { data: { status: "completed", items } });
    await expect(connection.poll(sent, "q")).rejects.toBeInstanceOf(UnknownReply);
  });

  test("on a run that it does not know, and waits for one that has not ended", async () => {
    for (const [run, kind] of [
      [{ status: "completed", result: {} }, UnknownReply],
      [{ status: "processing" }, Error],
    ] as const) {
      const { connection, sent } = await against("sume", ({ url }) => ({
        data: url.includes("queues") ? { status: "completed", items: [item(1), item(0)] } : run,
      }));
      expect((await errorOf(collect(connection, sent, "q"))).constructor).toBe(kind);
    }
  });
});

test("Sume uploads an image once and without the key, and sends the kept bytes again under the same key", async () => {
  const { url, connection, environment, received } = await against("sume", ({ url: path }) => ({
    data: path.endsWith("upload-url")
      ? { asset_id: "asset_1", upload_url: `${url}/put`, upload_headers: { "Content-Type": "image/png" } }
      : { id: "q" },
  }));
  const batch = batchOfRows("sume", STEPS.sume, [{ images: [LOCAL_IMAGE] }, { images: [LOCAL_IMAGE] }], environment);
  const prepared = await connection.prepare(batch);
  await connection.create(batch, prepared, noCheck);
  await connection.create(batch, prepared, noCheck);
  const [, put, first, second, ...others] = received;
  expect([put?.method, put?.headers.authorization, others]).toEqual(["PUT", undefined, []]);
  expect(second).toEqual(first);
  expect(first?.headers["idempotency-key"]).toBe(batch.token);
  const item = { instruction: "Hello", attachments: [{ type: "input_image", asset_id: "asset_1" }] };
  expect(JSON.parse(String(first?.body))).toEqual({ concurrency: 8, items: [item, item] });
});
