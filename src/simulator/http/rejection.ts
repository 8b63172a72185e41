export type RejectionKind =
  | "invalid"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "too_large"
  | "rate_limited"
  | "queue_full"
  | "no_credit"
  | "timeout"
  | "server_error";

interface RejectionDetail {
  code?: string;
  param?: string;
  /** In place of the kind's usual status. */
  status?: number;
  /** Null for no header. */
  retryAfterSeconds?: number | null;
  /** `error.details`, on Sume and Anthropic. */
  details?: Record<string, unknown>;
}

/** A refusal in neutral terms. Each provider words it in its own way, and supplies the message if there is none. */
export class Rejection extends Error {
  readonly kind: RejectionKind;
  readonly detail: RejectionDetail;

  constructor(kind: RejectionKind, message = "", detail: RejectionDetail = {}) {
    super(message);
    this.kind = kind;
    this.detail = detail;
  }
}

export function invalid(message: string, param?: string, code?: string): Rejection {
  return new Rejection("invalid", message, { param, code });
}

/** The header that goes with a refusal for too many requests. */
export function retryAfterHeader({ kind, detail }: Rejection): Record<string, string> {
  const seconds = detail.retryAfterSeconds ?? (kind === "rate_limited" ? 1 : undefined);
  return seconds === undefined || detail.retryAfterSeconds === null ? {} : { "retry-after": String(seconds) };
}
