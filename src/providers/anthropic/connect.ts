import type { Environment } from "../adapter.ts";
import { apiKey, setting } from "../calls/credentials.ts";
import { LONG_TIMEOUT_MS, ProviderCalls } from "../calls/provider-calls.ts";
import type { Connection, Wiring } from "../connection.ts";
import { BATCHES, batchPath, progressOf } from "./batch-object.ts";
import { refusalOf } from "./errors.ts";
import { recoverBatch } from "./recover.ts";

const API_VERSION = "2026-10-21";
const LINE_FEED = 0x0a;

export function connect(baseUrl: string, environment: Environment, wiring: Wiring): Connection {
  const [title, keyVariable] = ["Anthropic", "ANTHROPIC_API_KEY"];
  const key = apiKey(environment, keyVariable, title);
  // A key that spans workspaces must name one, and sees only the batches of that one.
  const workspace = setting(environment, "ANTHROPIC_WORKSPACE_ID");
  const headers = {
    authorization: `Bearer ${key}`,
    "anthropic-version": API_VERSION,
    ...(workspace && { "anthropic-workspace-id": workspace }),
  };
  const scope = workspace ? [workspace] : [];
  const calls = new ProviderCalls(
    { title, baseUrl, key, keyVariable, headers, scope, refusalOf },
    environment,
    wiring.signal,
  );

  return {
    account: calls.account,
    redact: calls.redact,
    // The requests go in the create itself.
    prepare: async () => null,

    async create(batch, _prepared, lastCheck) {
      const body = { type: "application/json", bytes: batch.bytes, chunks: batch.framed() };
      return calls.named(
        await calls.json("create", { method: "POST", url: BATCHES, body, lastCheck, timeoutMs: LONG_TIMEOUT_MS }),
        "id",
      );
    },

    recover: (batch, isKnown) => recoverBatch(calls, batch, isKnown),
    poll: (_batch, remoteId) => calls.progress(batchPath(remoteId), progressOf),

    // Not from the batch's `results_url`: the key goes to no address that a reply gives.
    async *results(_batch, remoteId, files) {
      yield wholeResults(calls, `${batchPath(remoteId)}/results`, Number(files));
    },

    cancel: (_batch, remoteId) => calls.dismiss({ method: "POST", url: `${batchPath(remoteId)}/cancel` }),

    live: (call) =>
      calls.live(call, {
        path: call.lane.endpoint,
        around: (status) => [
          `{"custom_id":"${call.id}","result":{"type":${status < 300 ? '"succeeded","message"' : '"errored","error"'}:`,
          "}}",
        ],
      }),
  };
}

/**
 * Results have no stated length, but there is a line for each request. When lines are missing and
 * a second download ends at the same byte, the file itself lacks them, and waiting will not help.
 */
async function* wholeResults(calls: ProviderCalls, path: string, expectedLines: number): AsyncGenerator<Buffer> {
  let [bytes, lines, endsLine] = [0, 0, true];
  for await (const chunk of calls.download(path)) {
    bytes += chunk.length;
    for (let at = chunk.indexOf(LINE_FEED); at !== -1; at = chunk.indexOf(LINE_FEED, at + 1)) lines++;
    endsLine = chunk.at(-1) === LINE_FEED;
    yield chunk;
  }
  if (lines + (endsLine ? 0 : 1) >= expectedLines) return;
  let bytesAgain = 0;
  for await (const chunk of calls.download(path)) bytesAgain += chunk.length;
  if (bytesAgain !== bytes)
    throw new Error(`The download of the results stopped at ${lines} of ${expectedLines} lines.`);
}
