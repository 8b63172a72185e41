import type { Refusal } from "../refusal.ts";
import type { Fields } from "../replies/fields.ts";
import { withFullStop } from "../replies/verdicts.ts";

/** `create` and `live` spend. `storage` is a call to an upload host, whose refusals say nothing of the key or the rows. */
export type Purpose = "read" | "upload" | "storage" | "create" | "live";

/** A reply that is not a 2xx. */
export interface Failure {
  purpose: Purpose;
  status: number;
  /** The provider's error object. Absent when something else answered, such as a proxy. */
  error: Fields | undefined;
  /** On one line, and without the key. */
  message: string;
  retryAfterMs: number | undefined;
  /** The reply's text, without the key. */
  text: string;
}

/** For a failure whose code says nothing that we know. Returns nothing when it proves nothing. */
export function refusalByStatus(failure: Failure, code: string | undefined): Refusal | undefined {
  const { purpose, status, error, message, retryAfterMs } = failure;
  const spends = purpose === "create" || purpose === "live";
  if (purpose === "storage" || status >= 500 || status === 408 || (status < 400 && spends)) return undefined;
  if (status === 401 || status === 403) return { kind: "blocked", code: "bad_key", message };
  if (status === 402) return { kind: "blocked", code: "out_of_credit", message };
  if (status === 429) return { kind: "wait", code: "rate_limited", message, retryAfterMs };
  if (status === 413) return { kind: "too_large", code: "request_too_large", message };
  if (status < 400 || (status === 404 && (purpose === "upload" || (spends && !error)))) {
    return {
      kind: "blocked",
      code: "bad_base_url",
      message: `${withFullStop(message)} Check the provider's base URL.`,
    };
  }
  // Only the provider's own word shows that a paid result is gone.
  if (purpose === "read") {
    return error && (status === 404 || status === 410) ? { kind: "gone", code: "not_found", message } : undefined;
  }
  if (status === 409) return { kind: "wait", code: code ?? "conflict", message, retryAfterMs };
  return { kind: "unexplained", code: code ?? "invalid_request", message };
}
