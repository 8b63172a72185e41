import { Selections } from "../../cells/selections.ts";
import { checkOutputs } from "../../connectors/sinks/check-outputs.ts";
import type { JobResults } from "../../connectors/sinks/job-results.ts";
import type { Output } from "../../definition/job-schema.ts";
import { isBubble } from "../../definition/places.ts";
import type { Counts } from "../../ledger/jobs/job-setup.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import type { JobStatus } from "../job-status.ts";
import { sourcesOf, withJob } from "../locate-job.ts";
import type { LedgerOptions, OutputOptions, Target } from "../options.ts";
import { type JobFlags, rememberedOf } from "../remembered.ts";
import { ProblemsFound, unplannedReport } from "../start/check-report.ts";
import { storedResults } from "../stored-results.ts";
import { writeResults } from "../write-results.ts";
import { statusFromOutside } from "./status.ts";

export type ExportOptions = LedgerOptions & OutputOptions & Pick<JobFlags, "out">;

/** Writes the outputs from what is there now, finished or not. One that could not be written has its `error` set. */
export async function exportJob(target: Target, options: ExportOptions = {}): Promise<JobStatus> {
  const located = await locateByName(target, options);
  return withJob(located, async (ledger, stored) => {
    const record = jobInForce(stored);
    const selections = new Selections(ledger);
    const { rawCells = rememberedOf(record)?.rawCells, allowShrink, signal } = options;
    const context = {
      blobs: ledger.blobs,
      environment: located.environment,
      folder: located.folder,
      sources: sourcesOf(located, rememberedOf(record)),
      rawCells,
      allowShrink,
      signal,
    };
    const open = (): Promise<JobResults> => storedResults(ledger, located, record, options.out, selections);
    const { results, outputs } = await writeResults(open, checkedOutputs, context);
    const { rowCount: rows, counts, groupedCounts: grouped_counts, errors } = results;
    return {
      ...(await statusFromOutside(ledger, record)),
      rows,
      counts,
      grouped_counts,
      step_counts: results.steps.map(({ name }, step) => ({ name, ...(results.stepCounts[step] as Counts) })),
      errors,
      sample: false,
      outputs,
    };
  });
}

function checkedOutputs(results: JobResults): Output[] {
  const { problems } = checkOutputs(results);
  if (problems.length > 0) throw new ProblemsFound(unplannedReport(problems));
  if (results.job.outputs?.some(({ path }) => !isBubble(path))) return results.job.outputs;
  throw new RowmillError("missing_output", advise("The job has no outputs that are files.", "name_output"));
}
