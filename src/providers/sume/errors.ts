import { type Failure, refusalByStatus } from "../calls/failure.ts";
import { type Refusal, UnknownReply } from "../refusal.ts";
import { type Fields, fieldsOf, listOf, numberOf, textOf } from "../replies/fields.ts";
import { notDone, oneLine, type Verdict } from "../replies/verdicts.ts";
import { ROUTE_IS_ASSUMED } from "./assumed-api.ts";

const OUT_OF_CREDIT = ["insufficient_credits", "insufficient_funds", "api_key_spend_limit_exceeded"];
const QUEUE_FULL_WAIT_MS = 30_000;

function isOutOfCredit({ code, next_action }: Fields): boolean {
  return OUT_OF_CREDIT.includes(textOf(code) ?? "") || next_action === "add_funds";
}

/** Throws `UnknownReply` for a conflict of keys, which shows that a queue exists and not what is in it. */
export function refusalOf(failure: Failure): Refusal | undefined {
  const { purpose, status } = failure;
  const error = failure.error ?? {};
  const details = fieldsOf(error.details);
  const code = textOf(error.code) ?? "";
  const message = oneLine([failure.message, ...listOf(details.errors).map(fieldError)].join(" "));
  const retryAfterMs = failure.retryAfterMs ?? ((numberOf(error.retry_after_seconds) ?? 0) * 1000 || undefined);

  if (isOutOfCredit(error)) return { kind: "blocked", code: "out_of_credit", message };
  if (code === "open_key_route_not_allowed") {
    return { kind: "blocked", code: "bad_key", message: `${message} This kind of key cannot run Formats.` };
  }
  if (code === "provider_not_configured") return { kind: "blocked", code, message };
  if ((status === 404 || status === 405) && purpose !== "storage") return noSuchRoute(failure, message);
  if (purpose !== "create") return refusalByStatus({ ...failure, message, retryAfterMs }, code || undefined);

  if (code === "idempotency_key_in_use") return undefined;
  if (status === 409)
    throw new UnknownReply(`${message} A queue may exist for these rows, so they are not sent again.`, failure.text);
  if (code === "queue_full" || code === "concurrency_limit_reached") {
    return { kind: "queue_full", code, message, retryAfterMs: retryAfterMs ?? QUEUE_FULL_WAIT_MS };
  }
  if (status === 413)
    return { kind: "too_large", code: "request_too_large", message, limitBytes: numberOf(details.limit_bytes) };
  const slot = numberOf(details.index);
  // One dead URL comes back as a 502, though it is the input's fault and no queue is made.
  const isDeadUrl = code === "attachment_fetch_failed";
  if (isDeadUrl || (status === 400 && failure.error) || (status >= 500 && error.next_action === "fix_input")) {
    const fault = { code: code || "invalid_request", message };
    if (slot !== undefined) return { kind: "bad_rows", ...fault, rows: [{ slot, ...fault }] };
    return isDeadUrl ? { kind: "bad_rows", ...fault, rows: [] } : { kind: "unexplained", ...fault, mayBeARow: true };
  }
  return refusalByStatus({ ...failure, message, retryAfterMs }, code || undefined);
}

/** Sume has one code for a route that it lacks and for a thing that it lacks. */
function noSuchRoute({ purpose, status, error }: Failure, message: string): Refusal {
  if (purpose === "read" && status === 404 && error)
    return { kind: "gone", code: "not_found", message, routeDoubt: `Sume answers 404. ${ROUTE_IS_ASSUMED}` };
  const suspects = purpose === "create" ? "the Format's name and SUME_API_BASE_URL" : "SUME_API_BASE_URL";
  return { kind: "blocked", code: "assumed_route", message: `${ROUTE_IS_ASSUMED} Also check ${suspects}. ${message}` };
}

function fieldError(entry: unknown): string {
  const { path, message } = fieldsOf(entry);
  return `(${[path].flat().join(".")}: ${message})`;
}

/** For a run, or an item that never became one. A failed run is billed, so it goes again only if Sume says to. */
export function errorVerdict(value: unknown, fallbackCode: string): Verdict {
  const error = fieldsOf(value);
  const code = textOf(error.code) ?? fallbackCode;
  const message = textOf(error.message) ?? textOf(error.public_reason) ?? textOf(value) ?? "Sume gave no reason.";
  if (isOutOfCredit(error)) return notDone("blocked", "out_of_credit", message);
  const isPassing =
    error.next_action !== "fix_input" && (error.retryable === true || error.next_action === "retry_later");
  return notDone(isPassing ? "again" : "failed", code, message);
}
