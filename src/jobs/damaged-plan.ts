import { DamagedBlob } from "../blobs/damaged-blob.ts";
import type { JobSetup } from "../ledger/jobs/job-setup.ts";
import { findJob, restJob, updateSetup } from "../ledger/jobs/jobs.ts";
import { change, type Ledger } from "../ledger/ledger.ts";
import { adviceOf } from "../problems/remedies.ts";

/**
 * If `error` is damage to a blob of the job's plan, has the job's next start plan afresh and do without that blob.
 * Returns whether that is news. A ledger that cannot be written is left for a later command to note it in.
 */
export async function noteDamagedPlan(ledger: Ledger, name: string, error: unknown): Promise<boolean> {
  if (!(error instanceof DamagedBlob) || error.isPaid) return false;
  return change(ledger, Date.now(), async (write) => {
    const job = await findJob(write.db, name);
    if (!job) return false;
    const setup = without(job.setup, error.key);
    if (JSON.stringify(setup) === JSON.stringify(job.setup)) return false;
    await updateSetup(write, job, () => setup);
    if (job.state === "running" && !job.cancelled)
      await restJob(write, job, { state: "paused", reason: error.code, ...adviceOf(error), progress: job.progress });
    return true;
  }).catch(() => false);
}

function without(given: JobSetup, key: string): JobSetup {
  const { inForce, planId, segments, inherited = [], history } = given;
  const setup = inForce ? { ...given, inForce: { ...inForce, setup: without(inForce.setup, key) } } : given;
  const holds = (prefix: string): boolean => key.startsWith(prefix);
  if (history?.some(holds))
    return { ...setup, history: history.filter((prefix) => !holds(prefix)), lost: given.lost ?? "history" };
  if ([`plans/${planId}/`, ...segments, ...inherited].some(holds)) return { ...setup, planSignature: "", lost: "plan" };
  // Planning stores the local images again.
  return holds("images/") ? { ...setup, planSignature: "" } : setup;
}
