import { hasRunInFull, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Plan } from "../../plan/plan.ts";
import { formatCount, plural } from "../../problems/format-amounts.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";

/** A source that loses more than this share of its rows, and at least that many, is more likely cut than weeded. */
const SHRINK = { share: 0.2, rows: 10 };

/** What was read from a URL or a pipe for the run in force, and for this one. */
interface SourceChange {
  before: { endsInNewline?: boolean } | undefined;
  after: { endsInNewline?: boolean };
}

/**
 * No one looks at a file that is fetched. Its transfer is checked, but a server may be halfway through writing it, and
 * a pipe ends cleanly when its writer dies. Bubble's count is proven as it is read.
 */
export function requireWholeSource(
  record: JobRecord | undefined,
  { layout, rowCount }: Plan,
  { before, after }: SourceChange,
): void {
  if (!before || !hasRunInFull(record)) return;
  const { rows } = jobInForce(record).progress;
  const { format } = layout.detected;
  const isCut = before.endsInNewline && after.endsInNewline === false && (format === "csv" || format === "tsv");
  const hasShrunk = rows - rowCount >= SHRINK.rows && rows - rowCount > SHRINK.share * rows;
  if (!isCut && !hasShrunk) return;
  const fact = hasShrunk
    ? `The input has ${plural(rowCount, "row")}, and had ${formatCount(rows)}.`
    : "The input ends in the middle of a line, and used not to.";
  throw new RowmillError(
    "source_shrinks",
    advise(`${fact} It may have been cut short, so nothing was replaced.`, "allow_smaller_source"),
  );
}
