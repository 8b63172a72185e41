import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { z } from "zod";
import { DISK_FULL, isDiskFull } from "../../ledger/drivers/storage-errors.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { logFault } from "../service.ts";
import { forCaller } from "./remedy-words.ts";

export const errorSchema = z
  .object({ error: z.object({ code: z.string(), message: z.string(), remedy: z.string() }) })
  .meta({ id: "Error" });

/** Any other mistake of a caller's is a 400. */
const CODES_BY_STATUS: [ContentfulStatusCode, string[]][] = [
  [401, ["unauthorized"]],
  [404, ["not_found", "unknown_job", "unknown_output"]],
  [
    409,
    [
      "idempotency_conflict",
      "chunk_conflict",
      "missing_chunks",
      "missing_rows",
      "feed_shrinks",
      "feed_history_damaged",
      "shop_file_in_parts",
    ],
  ],
  [409, ["already_started", "not_started", "not_a_draft", "job_running", "job_busy", "job_changed"]],
  [413, ["too_large"]],
  [500, ["internal_error", "answer_damaged", "plan_damaged", "edits_damaged", "storage_refused"]],
  [503, ["feed_not_ready", "database_unreachable", "database_read_only", "storage_unreachable", "background_stuck"]],
  [507, ["disk_full"]],
];

export function errorReply(thrown: Error, context: Context): Response {
  const error = thrown instanceof RowmillError ? thrown : unforeseen(thrown, context);
  const status = CODES_BY_STATUS.find(([, codes]) => codes.includes(error.code))?.[0] ?? 400;
  if (status === 401) context.header("www-authenticate", "Bearer");
  // A person has opened a link.
  if (context.req.path.startsWith("/files/") && context.req.header("accept")?.includes("text/html"))
    return context.text(forCaller(error).message, status);
  return context.json({ error: { code: error.code, ...forCaller(error) } }, status);
}

function unforeseen(error: Error, context: Context): RowmillError {
  if (isDiskFull(error)) return new RowmillError("disk_full", DISK_FULL);
  // A caller that hangs up is no fault.
  if (!context.req.raw.signal.aborted) logFault(`answering a ${context.req.method}`, error);
  return new RowmillError(
    "internal_error",
    "The server met a fault, which is in its log, and the call is safe to repeat.",
  );
}
