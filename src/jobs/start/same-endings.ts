import type { Job, Step } from "../../definition/job-schema.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { loadLayout } from "../../plan/plan-store.ts";

const PROSE_KEYS = ["system", "prompt"] as const;

/**
 * A YAML block ends in a line break, and text from a file or a var does not. So that moving a prompt between them
 * buys nothing again, one that differs only there from a prompt of the job in force is taken as that prompt.
 */
export async function withSameEndings(
  job: Job,
  ledger: Ledger | undefined,
  record: JobRecord | undefined,
): Promise<Job> {
  if (!ledger || !record || record.setup.lost === "plan") return job;
  const earlier = (await loadLayout(ledger.blobs, record.setup.planId)).job.steps;
  const steps = Object.entries(job.steps).map(([name, step]): [string, Step] => {
    const kept = PROSE_KEYS.flatMap((key) => {
      const was = earlier[name]?.[key];
      return was !== undefined && was.trimEnd() === step[key]?.trimEnd() ? [[key, was]] : [];
    });
    return [name, { ...step, ...Object.fromEntries(kept) }];
  });
  return { ...job, steps: Object.fromEntries(steps) };
}
