import type { Json } from "../../json/json.ts";
import type { Environment, Lane } from "../adapter.ts";
import { apiKey } from "../calls/credentials.ts";
import { type Page, recoveryOf, wholeListing } from "../calls/listing.ts";
import { jsonBody, LONG_TIMEOUT_MS, ProviderCalls } from "../calls/provider-calls.ts";
import type { Connection, OutgoingBatch, Wiring } from "../connection.ts";
import { fieldsOf, listOf, textOf } from "../replies/fields.ts";
import { refusalOf } from "./errors.ts";
import { progressOf } from "./progress.ts";

const JSON_LINES = "application/jsonl";

/** Always in file mode: inline results lose their keys, and can pass the longest string that Node holds. */
export function connect(baseUrl: string, environment: Environment, wiring: Wiring): Connection {
  const [title, keyVariable] = ["Gemini", "GEMINI_API_KEY"];
  const key = apiKey(environment, keyVariable, title);
  const headers = { "x-goog-api-key": key };
  const calls = new ProviderCalls({ title, baseUrl, key, keyVariable, headers, refusalOf }, environment, wiring.signal);

  return {
    account: calls.account,
    redact: calls.redact,
    prepare: (batch) => upload(calls, baseUrl, batch),

    async create(batch, prepared, lastCheck) {
      const body = jsonBody({ batch: { displayName: displayName(batch.token), inputConfig: { fileName: prepared } } });
      const url = `${modelPath(batch.lane)}:batchGenerateContent`;
      return calls.named(await calls.json("create", { method: "POST", url, body, lastCheck }), "name");
    },

    async recover(batch) {
      const remoteIds = new Set<string>();
      for await (const item of wholeListing((pageToken) => listPage(calls, pageToken))) {
        const { name, metadata } = fieldsOf(item);
        if (fieldsOf(metadata).displayName === displayName(batch.token)) remoteIds.add(String(name));
      }
      return recoveryOf(remoteIds);
    },

    poll: (_batch, remoteId) => calls.progress(pathOf(remoteId), (operation) => progressOf(operation, calls.redact)),

    // The file's size cannot be asked for: its name is longer than that call allows.
    async *results(_batch, _remoteId, files) {
      if (files !== null) yield calls.download(`/download${pathOf(files)}:download?alt=media`);
    },

    cancel: (_batch, remoteId) =>
      calls.dismiss({ method: "POST", url: `${pathOf(remoteId)}:cancel`, body: jsonBody({}) }),

    async cleanup(batch) {
      await calls.dismiss({ method: "DELETE", url: pathOf(batch.prepared) });
    },

    live: (call) =>
      calls.live(call, {
        path: `${modelPath(call.lane)}:generateContent`,
        flexMember: '"serviceTier":"flex"',
        around: () => [`{"key":"${call.id}","response":`, "}"],
      }),
  };
}

function displayName(token: string): string {
  return `rowmill-${token}`;
}

/** For a resource's name, such as `batches/abc`. */
function pathOf(name: Json): string {
  return `/v1beta/${String(name).split("/").map(encodeURIComponent).join("/")}`;
}

function modelPath(lane: Lane): string {
  return `/v1beta/models/${encodeURIComponent(lane.model)}`;
}

/** Returns the file's name. A broken upload is started afresh, so it goes in one piece. */
async function upload(calls: ProviderCalls, baseUrl: string, batch: OutgoingBatch): Promise<string> {
  const started = await calls.send("upload", {
    method: "POST",
    url: "/upload/v1beta/files",
    headers: {
      "x-goog-upload-protocol": "resumable",
      "x-goog-upload-command": "start",
      "x-goog-upload-header-content-length": String(batch.bytes),
      "x-goog-upload-header-content-type": JSON_LINES,
    },
    body: jsonBody({
      file: { displayName: displayName(batch.token), mimeType: JSON_LINES, sizeBytes: String(batch.bytes) },
    }),
  });
  const session = started.header("x-goog-upload-url");
  if (session === undefined) throw calls.unreadable("gives no address to upload to", started.text);
  // The rows stay on the configured origin, whichever the reply names.
  const { pathname, search } = new URL(session, baseUrl);
  const reply = await calls.json("upload", {
    method: "POST",
    url: Object.assign(new URL(baseUrl), { pathname, search }),
    headers: { "x-goog-upload-command": "upload, finalize", "x-goog-upload-offset": "0" },
    body: { type: JSON_LINES, bytes: batch.bytes, chunks: batch.framed() },
    timeoutMs: LONG_TIMEOUT_MS,
  });
  return calls.uploaded(fieldsOf(reply.file), "name", "sizeBytes", batch.bytes);
}

async function listPage(calls: ProviderCalls, pageToken: string | undefined): Promise<Page> {
  const page = await calls.get(
    `/v1beta/batches?pageSize=100${pageToken ? `&pageToken=${encodeURIComponent(pageToken)}` : ""}`,
  );
  // An empty list is left out, like any empty value. Any other field shows that this is not the listing.
  const isListing = Array.isArray(page.operations) || Object.keys(page).every((name) => name === "nextPageToken");
  if (!isListing) throw calls.unreadable("is no list of batches", page);
  return { items: listOf(page.operations), next: textOf(page.nextPageToken) };
}
