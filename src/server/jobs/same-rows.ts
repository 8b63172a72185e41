import { cellText } from "../../connectors/formats/table.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import { requireJob } from "../../jobs/change-job.ts";
import { isStarted } from "../../ledger/jobs/job-record.ts";
import { DIGEST_WORDS, writeDigest } from "../../memory/digests.ts";
import type { Plan } from "../../plan/plan.ts";
import { cellsOf, storedRows } from "../../plan/snapshot/stored-rows.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Front } from "../service.ts";
import { selectionOf, wholeSelectionOf } from "./result-pages.ts";

/**
 * After a trial, the pages of rows show the trial's, while an index chooses among the rows in force. Unless the caller
 * says that it read those, each index must mean the same row in both.
 */
export async function requireSameRows(
  front: Front,
  name: string,
  { indexes, in_force: isOfRowsInForce }: { indexes?: number[]; in_force?: boolean },
): Promise<void> {
  if (isOfRowsInForce || !indexes?.length) return;
  const job = await requireJob(front.ledger.db, name);
  if (!isStarted(job) || !job.setup.inForce) return;
  const ascending = [...new Set(indexes)].sort((a, b) => a - b);

  async function namesIn({ plan }: { plan: Plan }): Promise<string> {
    const nameOf = rowKeyReader(plan.layout) ?? ((cells) => cells.map(cellText).join("\0"));
    const digest = new Uint32Array(DIGEST_WORDS);
    for await (const { rows } of storedRows(front.ledger.blobs, plan, ascending))
      for (const row of rows) writeDigest(digest, 0, `${digest} ${nameOf(cellsOf(plan, row))}`);
    return `${digest}`;
  }
  if ((await namesIn(await selectionOf(front, job))) === (await namesIn(await wholeSelectionOf(front, job)))) return;
  throw new RowmillError(
    "job_changed",
    "That index means one row in the job's sample and another among the rows in force, so nothing was done. Read the table with in_force, and send in_force here too.",
  );
}
