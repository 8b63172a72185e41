import { parse, resolve } from "node:path";
import { openResults } from "../cells/open-results.ts";
import { withoutGzip } from "../connectors/formats/table-format.ts";
import { isSameFile } from "../connectors/sinks/files/same-file.ts";
import type { JobResults, ResultLayout } from "../connectors/sinks/job-results.ts";
import { fileStamp } from "../connectors/sources/file-stamp.ts";
import type { Output } from "../definition/job-schema.ts";
import { isBubble, isPath, STANDARD_STREAM } from "../definition/places.ts";
import { mendAnswers } from "../engine/collect/mend-answers.ts";
import { progressOf } from "../engine/schedule/advance-job.ts";
import { DISK_FULL, isDiskFull } from "../ledger/drivers/storage-errors.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import type { OutputRecord } from "../ledger/jobs/job-setup.ts";
import { findJob, saveOutputs } from "../ledger/jobs/jobs.ts";
import { hasWorkers } from "../ledger/jobs/presence.ts";
import { type JobStatus, jobStatus } from "./job-status.ts";
import { type Located, sourcesOf } from "./locate-job.ts";
import type { RunOptions } from "./options.ts";
import { rememberedOf } from "./remembered.ts";
import { drive, type Session } from "./session.ts";
import { hasDamage, writeResults } from "./write-results.ts";

/** Drives a started job and, if it finishes, writes its outputs, unless they are as they were last written. */
export async function finishRun(session: Session, options: RunOptions): Promise<JobStatus> {
  const { engine, located } = session;
  const { db, blobs } = engine.ledger;
  const job = await drive(session, options);
  const rawCells = rememberedOf(job)?.rawCells ?? false;
  const stamp = (outputs: OutputRecord[] = []): string => {
    const paths = [...outputs.map(({ path }) => path), rememberedOf(job)?.mediaDir ?? ""];
    return [rawCells, job.setup.runSettings.sample && options.out, ...paths.map(fileStamp)].join();
  };
  if (job.state !== "finished" || job.progress.outputsStamp === stamp(job.progress.outputs))
    return jobStatus(db, job, await hasWorkers(engine.ledger, job));

  options.onProgress?.({ phase: "writing" });
  const open = async (): Promise<JobResults> => openResults(engine.ledger, job.name, await engine.selection(job));
  const wanted = (results: JobResults): Promise<Output[]> | Output[] =>
    job.setup.runSettings.sample ? sampleOutputs(located, results, options.out) : (results.job.outputs ?? []);
  const context = {
    blobs,
    environment: located.environment,
    folder: located.folder,
    sources: sourcesOf(located, rememberedOf(job)),
    rawCells,
    allowShrink: options.allowShrink,
    signal: options.signal,
  };
  const mend = (): Promise<boolean> => mendAnswers(engine);
  await mend();
  const written = await writeResults(open, wanted, context, mend).catch((error: unknown) => {
    if (isDiskFull(error)) return undefined;
    throw error;
  });
  const outputs = written?.outputs;
  const failure = outputs ? outputs.find(({ error }) => error)?.error : { code: "disk_full", message: DISK_FULL };
  // While answers are damaged no run is idle, so each one tries to fetch them.
  // Nothing keeps what went to standard output.
  const isPiped = outputs?.some(({ path }) => path === STANDARD_STREAM);
  const outputsStamp = isPiped || failure || (written && hasDamage(written.results)) ? undefined : stamp(outputs);
  const selection = await engine.selection(job);
  const isOutdated = selection.states.damageChanges > 0 || hasDamage(job.progress);
  const progress = isOutdated ? { ...job.progress, ...progressOf(selection) } : job.progress;
  await engine.change((change) => saveOutputs(change, { ...job, progress }, { outputs, outputsStamp }, failure));
  return jobStatus(db, (await findJob(db, job.name)) as JobRecord, false);
}

/** A sample never touches the job's outputs: asked for one of them, it writes beside it. */
export async function sampleOutputs(
  { source, folder }: Located,
  { job }: ResultLayout,
  out: string[] | undefined,
): Promise<Output[]> {
  const { besideInput } = await import("./start/describe-job.ts");
  if (!out) return job.input && job.outputs?.length ? [besideInput(folder, job.input, "sample")] : [];
  return out.flatMap((given) => {
    if (!isPath(given)) return isBubble(given) ? [] : { path: given };
    const path = source.kind === "object" ? resolve(folder, given) : resolve(given);
    if (!job.outputs?.some((output) => isSameFile(output.path, path))) return { path };
    const { dir, name, ext } = parse(withoutGzip(path));
    return { path: resolve(dir, `${name}.sample${ext}${path.slice(withoutGzip(path).length)}`) };
  });
}
