import { existsSync } from "node:fs";
import { openResults } from "../cells/open-results.ts";
import { Selections } from "../cells/selections.ts";
import type { JobResults } from "../connectors/sinks/job-results.ts";
import type { Job } from "../definition/job-schema.ts";
import { placeIn } from "../definition/places.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { jobInForce } from "./in-force.ts";
import type { Located } from "./locate-job.ts";
import { requireSameSteps } from "./nameless-jobs.ts";
import { ProblemsFound, unplannedReport } from "./start/check-report.ts";
import { describeJob } from "./start/describe-job.ts";
import { flagsInForce } from "./start/flags-in-force.ts";

/**
 * All the rows of the job in force, with what results there are. The outputs and the media
 * settings are the job's present ones, so that they can be changed without running it.
 */
export async function storedResults(
  ledger: Ledger,
  located: Located,
  stored: JobRecord,
  out?: string[],
  selections = new Selections(ledger),
): Promise<JobResults> {
  const record = jobInForce(stored);
  requireSameSteps(located, record);
  const runSettings = { ...record.setup.runSettings, sample: 0, only: undefined };
  const results = await openResults(ledger, record.name, await selections.of({ ...record.setup, runSettings }));
  return { ...results, job: await withPresentOutputs(located, record, results.job, out) };
}

/** A planned job, with the input, outputs and media settings that its description has now. */
export async function withPresentOutputs(
  located: Located,
  record: JobRecord,
  planned: Job,
  out?: string[],
): Promise<Job> {
  const { source } = located;
  if (source.kind === "stored" || (source.kind === "jobFile" && !existsSync(source.path)))
    return { ...planned, outputs: out?.map((path) => ({ path: placeIn(".", path) })) ?? planned.outputs };
  const { out: outputs, input, set } = flagsInForce(located, { out }, record, true);
  const { job, problems } = await describeJob(located, { out: outputs, input, set }, "outputs");
  if (!job || problems.length > 0) throw new ProblemsFound(unplannedReport(problems));
  return { ...planned, input: job.input, outputs: job.outputs, media: job.media };
}
