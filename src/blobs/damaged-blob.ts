import { advise } from "../problems/remedies.ts";
import { RowmillError } from "../problems/rowmill-error.ts";

const PAID = ["answer_damaged", "fetch_again"] as const;
const PLANNED = ["plan_damaged", "plan_again"] as const;
const DECIDED = ["edits_damaged", "restore_edits"] as const;

/** A blob that the ledger points to is missing, cut, or not as it was stored. */
export class DamagedBlob extends RowmillError {
  readonly key: string;
  /** Whether it holds what was paid for. Any other blob, but for a person's edits, can be made again from the job's own files. */
  readonly isPaid: boolean;

  constructor(key: string, cause?: unknown) {
    const isPaid = /^(answers|media)\//.test(key);
    const fact = `The ledger's file blobs/${key} is damaged or missing.`;
    const [code, remedy] = key.startsWith("decisions/") ? DECIDED : isPaid ? PAID : PLANNED;
    super(code, advise(fact, remedy));
    this.key = key;
    this.isPaid = isPaid;
    this.cause = cause;
  }
}

/** Throws again, as damage if the blob is not there or the disk cannot read it. */
export function explainReadError(key: string, error: unknown): never {
  const { code } = error as NodeJS.ErrnoException;
  throw code === "ENOENT" || code === "EIO" ? new DamagedBlob(key, error) : error;
}

export function isPaidDamage(error: unknown): error is DamagedBlob {
  return error instanceof DamagedBlob && error.isPaid;
}
