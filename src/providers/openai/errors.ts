import type { BatchError } from "openai/resources/batches";
import { type Failure, refusalByStatus } from "../calls/failure.ts";
import type { Refusal } from "../refusal.ts";
import { type Fields, fieldsOf, listOf, numberIn, numberOf, textOf } from "../replies/fields.ts";
import {
  CANCELLED,
  EXPIRED,
  isFetchTimeout,
  notDone,
  oneLine,
  refused,
  statusVerdict,
  type Verdict,
} from "../replies/verdicts.ts";

const BILLING_CODE = /insufficient_quota|credit_balance_exhausted|billing_/;
const BILLING_MESSAGE = /billing hard limit/i;
const POLICY_CODE = /^(moderation_blocked|content_filter|(image_)?content_policy_violation|bio_policy)$/;
const SIZE_CODE = /^maximum_(input_file_size|requests|embedding_inputs)_exceeded$|^too_many_tasks$/;
/** Reported against one line, though every line shares the model and the endpoint. */
const LANE_CODE = /^(model_not_found|mismatched_model|model_mismatch|invalid_url|url_mismatch|DeploymentNotFound)$/;

function codeOf(error: Fields): string | undefined {
  return textOf(error.code) ?? textOf(error.type);
}

/** Billing errors come as 429s and 400s, and some have a telling type but no code. */
function blockOf(error: Fields, message: string): "out_of_credit" | "bad_key" | undefined {
  if (BILLING_CODE.test(`${textOf(error.code)} ${textOf(error.type)}`) || BILLING_MESSAGE.test(message))
    return "out_of_credit";
  return error.code === "invalid_api_key" ? "bad_key" : undefined;
}

/** A request that alone is over the limit per minute would be limited for ever. */
function isOverRateAlone(message: string): boolean {
  return message.startsWith("Request too large");
}

/** For one request's error. `status` is 0 when the request got no reply. */
export function errorVerdict(error: Fields, status: number): Verdict {
  const code = codeOf(error);
  const message =
    textOf(error.message) ?? (status ? `The request failed with status ${status}.` : "The request got no reply.");
  const block = blockOf(error, message);
  if (block) return notDone("blocked", block, message);
  if (code === "batch_expired") return EXPIRED;
  if (code === "batch_cancelled") return CANCELLED;

  if (code === "rate_limit_exceeded") return statusVerdict(isOverRateAlone(message) ? 400 : 429, code, message);
  if (POLICY_CODE.test(code ?? "") || /safety system/i.test(message)) return refused(message);
  if (isFetchTimeout(message)) return notDone("again", "image_timeout", message);
  if (code === "server_error" || code?.endsWith("_timeout")) return notDone("again", code, message);
  return statusVerdict(status || (code?.startsWith("invalid_") ? 400 : 0), code, message);
}

function refusalByCode(error: Fields, message: string): Refusal | undefined {
  const code = codeOf(error) ?? "";
  const block = blockOf(error, message);
  if (block) return { kind: "blocked", code: block, message };
  if (code === "token_limit_exceeded") {
    return { kind: "queue_full", code, message, limit: numberIn(message, /limit(?::| of| is) ([\d,]+)/i) };
  }
  if (SIZE_CODE.test(code) || /file is too large/i.test(message)) {
    return {
      kind: "too_large",
      code: "request_too_large",
      message,
      limitBytes: numberIn(message, /([\d,]{6,}) bytes/),
    };
  }
  return undefined;
}

/** OpenAI at times cannot find a file that it has, and finds it for a later create. */
function namesUpload({ param }: Fields): boolean {
  return param === "input_file_id" || param === "file_id";
}

export function refusalOf(failure: Failure): Refusal | undefined {
  const { error = {}, message, purpose, status } = failure;
  const isDefinite = status >= 400 && status < 500 && status !== 408;
  const byCode = isDefinite ? refusalByCode(error, message) : undefined;
  if (byCode) return byCode;
  if (purpose === "live" && status === 429 && isOverRateAlone(textOf(error.message) ?? ""))
    return { kind: "too_large", code: "request_too_large", message };
  if (purpose === "create" && isDefinite) {
    if (namesUpload(error) || (status === 404 && /\bfile\b/i.test(message)))
      return { kind: "unexplained", code: "upload_lost", message };
    const code = codeOf(error) ?? "";
    if (LANE_CODE.test(code)) return { kind: "rejected", code, message };
  }
  return refusalByStatus(failure, codeOf(error));
}

/** For a batch that was accepted, and then failed its validation. */
export function batchRefusal(errors: unknown, count: number, redact: (text: string) => string): Refusal {
  const listed = listOf(fieldsOf(errors).data ?? errors).map((item) => {
    const error = fieldsOf<BatchError>(item);
    const message = oneLine(redact(textOf(error.message) ?? "The provider gave no reason."));
    const slot = (numberOf(error.line) ?? 0) - 1;
    const code = slot < 0 && namesUpload(error) ? "upload_lost" : (textOf(error.code) ?? "batch_failed");
    return { code, message, slot };
  });
  for (const { code, message } of listed) {
    const refusal = refusalByCode({ code }, message);
    if (refusal) return refusal;
    if (LANE_CODE.test(code)) return { kind: "rejected", code, message };
  }
  const rows = listed.filter(({ slot, code }) => slot >= 0 && slot < count && code !== "server_error");
  const { code, message } = rows[0] ??
    listed[0] ?? { code: "batch_failed", message: "The batch failed, with no reason given." };
  if (rows.length > 0) return { kind: "bad_rows", code, message, rows };
  return { kind: "unexplained", code, message, mayBeARow: code.startsWith("invalid_") };
}
