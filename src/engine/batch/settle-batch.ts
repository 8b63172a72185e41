import { type Batch, type BatchTally, NO_TALLY } from "../../ledger/batches/batch.ts";
import { moveBatch } from "../../ledger/batches/batches.ts";
import { type Settlement, settleManifest, type Verdict } from "../../ledger/batches/manifests.ts";
import { wakeJob } from "../../ledger/jobs/jobs.ts";
import { AT_ONCE, type Change } from "../../ledger/ledger.ts";

export const UNRUN: Verdict = { outcome: "unrun", code: "", message: "" };

/** Closes a batch and gives its requests their outcomes, together or not at all. False if the batch had changed. */
export async function settleBatch(
  change: Change,
  batch: Batch,
  state: "collected" | "released",
  settlement: Settlement,
  tally: BatchTally,
): Promise<boolean> {
  const nextAtMs = batch.notes.prepared === undefined ? undefined : AT_ONCE;
  const notes = { trouble: undefined, shortLooks: undefined };
  if (!(await moveBatch(change, batch, { state, tally, nextAtMs, notes }))) return false;
  await settleManifest(change, batch.id, batch.twin ? asSpare(settlement) : settlement);
  await wakeJob(change, batch.job);
  return true;
}

/** Closes a batch that has no answers, with one verdict for all its requests. One that may be billed counts at what it reserved. */
export function releaseBatch(
  change: Change,
  batch: Batch,
  verdict: Verdict,
  doubt?: "may be billed",
): Promise<boolean> {
  const cost = doubt && { costMicroUsd: batch.reservedMicroUsd, unpriced: Number(batch.spec.isUnbounded ?? false) };
  const failed = verdict.outcome === "failed" ? batch.requests : 0;
  const again = verdict.outcome === "again" ? batch.requests : 0;
  return settleBatch(change, batch, "released", { verdicts: [verdict] }, { ...NO_TALLY, failed, again, ...cost });
}

function asSpare(settlement: Settlement): Settlement {
  const spare = (verdict: Verdict): Verdict => ({
    ...verdict,
    outcome: verdict.outcome === "done" ? "spare" : "ignored",
  });
  return { ...settlement, verdicts: settlement.verdicts.map(spare) };
}
