import { randomUUID } from "node:crypto";
import type { Batch, BatchCreateParams } from "openai/resources/batches";
import type { Call } from "../../http/provider-http.ts";
import type { Json } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment } from "../adapter.ts";
import { apiKey, setting } from "../calls/credentials.ts";
import { idPage, type Page, recoveryOf, wholeListing } from "../calls/listing.ts";
import { jsonBody, LONG_TIMEOUT_MS, ProviderCalls } from "../calls/provider-calls.ts";
import type { Connection, OutgoingBatch, Wiring } from "../connection.ts";
import { Refused } from "../refusal.ts";
import { type Fields, fieldsOf, listOf, numberOf, textOf } from "../replies/fields.ts";
import { refusalOf } from "./errors.ts";
import type { Host, Service } from "./hosts.ts";
import { progressOf } from "./progress.ts";

/** What `prepare` returns is the input file's id, and `files` are the ids of the output and error files. */
export function connect(service: Service, environment: Environment, wiring: Wiring): Connection {
  const baseUrl = service.baseUrl(environment);
  const host = service.hostAt(baseUrl);
  const { title } = host;
  const { keyVariable, urlVariable } = service;
  const key =
    service.keyIsOptional && !setting(environment, keyVariable) ? "" : apiKey(environment, keyVariable, title);
  if (baseUrl === "") throw new RowmillError("bad_base_url", `${urlVariable} is not set. Set it to the server's URL.`);
  const headers = service.headers(key, environment);
  const scope = [headers["openai-organization"], headers["openai-project"]];
  const calls = new ProviderCalls(
    { title, baseUrl, key, keyVariable, urlVariable, headers, scope, refusalOf },
    environment,
    wiring.signal,
  );

  return {
    account: calls.account,
    redact: calls.redact,

    async prepare(batch) {
      const body = uploadForm(batch, host);
      const file = await calls.json("upload", { method: "POST", url: "/files", body, timeoutMs: LONG_TIMEOUT_MS });
      return calls.uploaded(file, "id", "bytes", batch.bytes);
    },

    async create(batch, prepared, lastCheck) {
      const seconds = host.fileLifeSeconds;
      const body = jsonBody({
        input_file_id: String(prepared),
        endpoint: (host.createEndpoint ?? batch.lane.endpoint) as BatchCreateParams["endpoint"],
        completion_window: "24h",
        metadata: { rowmill_token: batch.token },
        output_expires_after: seconds === undefined ? undefined : { anchor: "created_at", seconds },
      } satisfies BatchCreateParams);
      return calls.named(await calls.json("create", { method: "POST", url: "/batches", body, lastCheck }), "id");
    },

    async recover(batch) {
      const remoteIds = new Set<string>();
      for await (const item of wholeListing((query) => listPage(calls, query))) {
        const { id, metadata, input_file_id: fileId } = fieldsOf<Batch>(item);
        // Each batch has a file of its own, which finds it on a host that drops metadata.
        const isOurs =
          fieldsOf(metadata).rowmill_token === batch.token || (textOf(fileId) && fileId === batch.prepared);
        if (isOurs) remoteIds.add(String(id));
      }
      return recoveryOf(remoteIds);
    },

    poll: (batch, remoteId) =>
      calls.progress(batchPath(remoteId), (reply) => progressOf(reply, batch.count, host, calls.redact)),

    async *results(_batch, _remoteId, files) {
      for (const id of listOf(files)) yield wholeFile(calls, filePath(id as Json));
    },

    cancel: (_batch, remoteId) => calls.dismiss({ method: "POST", url: `${batchPath(remoteId)}/cancel` }),

    async cleanup(batch) {
      await calls.dismiss({ method: "DELETE", url: filePath(batch.prepared) });
    },

    live: (call) =>
      calls.live(call, {
        path: call.lane.endpoint.slice("/v1".length),
        flexMember: '"service_tier":"flex"',
        isOwnServer: host.mayBeSmall,
        around: (status) => [
          `{"custom_id":"${call.id}","response":{"status_code":${status},"body":`,
          '},"error":null}',
        ],
      }),
  };
}

function batchPath(id: string): string {
  return `/batches/${encodeURIComponent(id)}`;
}

function filePath(id: Json): string {
  return `/files/${encodeURIComponent(String(id))}`;
}

/** Written by hand, because `FormData` cannot stream a body of known length. */
function uploadForm(batch: OutgoingBatch, { fileLifeSeconds }: Host): Call["body"] {
  const boundary = `rowmill-${randomUUID()}`;
  const expiry = fileLifeSeconds && {
    "expires_after[anchor]": "created_at",
    "expires_after[seconds]": fileLifeSeconds,
  };
  const part = `--${boundary}\r\nContent-Disposition: form-data; name=`;
  const fields = Object.entries({ purpose: "batch", ...(expiry || {}) }).map(
    ([name, value]) => `${part}"${name}"\r\n\r\n${value}\r\n`,
  );
  const head = Buffer.from(
    `${fields.join("")}${part}"file"; filename="rowmill-${batch.token}.jsonl"\r\nContent-Type: application/octet-stream\r\n\r\n`,
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  async function* chunks(): AsyncGenerator<Buffer> {
    yield head;
    yield* batch.framed();
    yield tail;
  }
  return {
    type: `multipart/form-data; boundary=${boundary}`,
    bytes: head.length + batch.bytes + tail.length,
    chunks: chunks(),
  };
}

/** A page's `next` is the query that asks for it: Groq leads on by a cursor of its own, and the others by the last id. */
async function listPage(calls: ProviderCalls, query = ""): Promise<Page> {
  const reply = await calls.get(`/batches?limit=100${query}`);
  const { items, next: after } = idPage(calls, reply);
  const cursor = textOf(fieldsOf(reply.paging).next_cursor);
  if (cursor !== undefined) return { items, next: `&cursor=${encodeURIComponent(cursor)}` };
  return { items, next: after && `&after=${encodeURIComponent(after)}` };
}

/** Large downloads get cut short, and not always in a way that HTTP shows. */
async function* wholeFile(calls: ProviderCalls, path: string): AsyncGenerator<Buffer> {
  const file = await calls.get(path).catch((error: unknown): Fields => {
    if (error instanceof Refused && error.refusal.kind === "wait") throw error;
    // Some hosts serve a file's content and not its description. Missing lines are still looked for again.
    return {};
  });
  const expectedBytes = numberOf(file.bytes) ?? 0;
  let bytes = 0;
  for await (const chunk of calls.download(`${path}/content`)) {
    bytes += chunk.length;
    yield chunk;
  }
  if (bytes < expectedBytes)
    throw new Error(`The download of a result file stopped at ${bytes} of ${expectedBytes} bytes.`);
}
