import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isSameFile } from "../../connectors/sinks/files/same-file.ts";
import type { Job } from "../../definition/job-schema.ts";
import { isPath } from "../../definition/places.ts";
import { listJobs } from "../../ledger/jobs/jobs.ts";
import type { Sql } from "../../ledger/ledger.ts";
import { type Advice, advise } from "../../problems/remedies.ts";
import { jobInForce } from "../in-force.ts";
import { type Located, ownerPathOf } from "../locate-job.ts";

/**
 * For a job file that is about to become a new job: whether it would write over the output of one whose file has gone.
 * It is then most likely that job, renamed, and would lose its edits and its spend, and take its results for new rows.
 */
export async function renamedJob(db: Sql, located: Located, { outputs = [] }: Job): Promise<Advice | undefined> {
  if (located.source.kind !== "jobFile") return undefined;
  for (const other of await listJobs(db)) {
    if (!/\.ya?ml$/i.test(other.target) || existsSync(ownerPathOf(located, other))) continue;
    const shared = jobInForce(other).progress.outputs?.find((written) =>
      outputs.some(({ path }) => isPath(path) && isSameFile(path, resolve(written.path))),
    );
    if (!shared) continue;
    const fact = `This would be a new job, but ${shared.path} is an output of "${other.name}", whose file has gone. Nothing was sent.`;
    return advise(fact, "name_renamed_job");
  }
  return undefined;
}
