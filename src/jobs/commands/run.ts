import { isDeepStrictEqual } from "node:util";
import { bubbleAppOf } from "../../connectors/bubble/allowed-types.ts";
import { checkOutputs } from "../../connectors/sinks/check-outputs.ts";
import { sourceProblems } from "../../connectors/sinks/files/check-output-path.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { collectOpen } from "../../engine/schedule/collect-open.ts";
import { wakeBatches } from "../../ledger/batches/batches.ts";
import { changedManifests } from "../../ledger/batches/manifests.ts";
import { hasDecisionSince } from "../../ledger/jobs/decisions.ts";
import { scheduledTasks } from "../../ledger/jobs/due-tasks.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import { cancelJob } from "../../ledger/jobs/jobs.ts";
import { laneKey } from "../../plan/plan.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { finishRun, sampleOutputs } from "../finish-run.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import type { JobStatus } from "../job-status.ts";
import { type Located, requireTarget, sourcesOf, unknownJob, withJob } from "../locate-job.ts";
import { needsName, requireSameSteps } from "../nameless-jobs.ts";
import type { RunOptions, Target } from "../options.ts";
import { rememberedOf } from "../remembered.ts";
import { asDriver, type Session } from "../session.ts";
import { deadlineInForce, withDeadline } from "../start/deadline.ts";
import { hasNoRowsOfItsOwn, type Prepared, prepareRun } from "../start/prepare-run.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import { approve, commitStart, selectPrepared } from "../start/start-run.ts";

/** After any other pause, what is left to send is what was agreed to before it. */
const PAUSES_TO_THINK_AGAIN = ["cancelled_at_provider", "all_failed", "rows_pending", "needs_consent"];

/**
 * Checks the job, sends what is missing, collects the results and writes the outputs. Call it
 * again to resume. An abort while the provider is at work resolves with the state `running`.
 * Throws a `RowmillError` if nothing could be started.
 */
export async function run(target: Target, options: RunOptions = {}): Promise<JobStatus> {
  const named = await locateByName(target, options);
  const runSettings = runSettingsOf(options);
  const located = options.input && named.source.kind === "dataFile" ? named : await requireTarget(named);
  const work = async (session: Session): Promise<JobStatus> => {
    await begin(session, runSettings, options).catch(async (error: unknown) => {
      // Under cron no one may see the error for days, and results that are paid for must not expire meanwhile.
      if (
        session.record?.state === "running" &&
        error instanceof RowmillError &&
        error.code !== "declined" &&
        error.code !== "missing_key"
      ) {
        await collectOpen(session.engine, located.name, options.signal);
      }
      throw error;
    });
    return finishRun(session, options);
  };
  return located.stepsDigest ? runNameless(located, options, work) : asDriver(located, options, work);
}

/** Those that this process is running. One that waited its turn would replace the last one's rows before they were read. */
const namelessRuns = new Set<string>();

/** Jobs with no name share one, so whoever else is running it may be running other rows, or other steps. */
async function runNameless(
  located: Located,
  options: RunOptions,
  work: (session: Session) => Promise<JobStatus>,
): Promise<JobStatus> {
  const key = JSON.stringify([located.state, located.name]);
  const busy = (): RowmillError => needsName(`Another run is under way as "${located.name}"`);
  if (options.rows && namelessRuns.has(key)) throw busy();
  let isOurs = false;
  namelessRuns.add(key);
  const job = await asDriver(located, options, (session) => {
    isOurs = true;
    return work(session);
  }).finally(() => namelessRuns.delete(key));
  if (isOurs) return job;
  if (options.rows) throw busy();
  // This throws if it is other steps that are being run.
  await withJob(located, async () => {}).catch((error: RowmillError) =>
    error.code === "unknown_job" ? undefined : Promise.reject(error),
  );
  return job;
}

/** Sets the job running, if there is anything for it to do, without driving it. `alwaysPlans` gives a plan even if there is not. */
export async function begin(
  session: Session,
  asked: RunSettings,
  options: RunOptions,
  alwaysPlans = false,
): Promise<void> {
  const { engine, record } = session;
  if (!record && session.located.source.kind === "stored") throw await unknownJob(engine.ledger, session.located);
  const inForce = record && jobInForce(record);
  if (record?.cancelled && (inForce?.cancelled || record.state === "running")) {
    if (record.state === "cancelled") await engine.change((change) => cancelJob(change, record.name));
    return resume(session, record, options);
  }
  if (inForce && hasNoRowsOfItsOwn(session.located, options)) requireSameSteps(session.located, inForce);

  // A retry of chosen rows lifts a cancel for those rows alone, so `run` can only carry that retry on.
  const isWithinCancel = inForce?.setup.runSettings.only?.wasCancelled && inForce.state !== "finished";
  const located: Located = isWithinCancel ? { ...session.located, source: { kind: "stored" } } : session.located;
  const prepared = await prepareRun(engine, located, { record }, options);
  /** The run that this one may be the same as, or the end of. */
  const last = [asked.sample ? record : inForce].find((job) => job?.setup.planId === prepared.setup.planId);
  const isMidRetry =
    last?.state === "running" && last.setup.runSettings.asked !== undefined && !asked.live && !asked.sample;
  const previous = asked.sample ? last : inForce?.setup.runSettings.sample ? undefined : inForce;
  const runSettings = withDeadline(
    (isWithinCancel ? inForce : isMidRetry ? last : undefined)?.setup.runSettings ?? asked,
    deadlineInForce(options.deadline, previous, last !== undefined, engine.now()),
  );
  const isSame = last !== undefined && hasSameSettings(last, prepared, runSettings);
  if (!alwaysPlans && isSame && last === record && !last.cancelled && (await needsNoStart(session, last)))
    return resume(session, last, options);

  const start = {
    located,
    record,
    prepared,
    runSettings,
    selection: await selectPrepared(engine, prepared, runSettings),
  };
  if (runSettings.sample) await checkSampleOutputs(session, start.selection.plan.layout, options.out, prepared);
  const wasApproved =
    isSame && (last.reason === "" ? last.state === "running" : !PAUSES_TO_THINK_AGAIN.includes(last.reason));
  await approve(engine, start, { ...options, yes: options.yes || wasApproved });
  options.signal?.throwIfAborted();
  await commitStart(engine, start, false);
}

function hasSameSettings(record: JobRecord, prepared: Prepared, runSettings: RunSettings): boolean {
  return (
    prepared.budgetMicroUsd === record.budgetMicroUsd &&
    prepared.remembered.rawCells === rememberedOf(record)?.rawCells &&
    isDeepStrictEqual(runSettings, record.setup.runSettings)
  );
}

/** Whether the job is running, or has finished and nothing has happened to its requests or its cells since. */
async function needsNoStart(
  { engine }: Session,
  { name, state, reason, setup, progress }: JobRecord,
): Promise<boolean> {
  if (reason) return false;
  if (state === "running") return true;
  if (setup.delivers && setup.delivers !== bubbleAppOf(engine.environment)) return false;
  const { db } = engine.ledger;
  if (await hasDecisionSince(db, jobHash(name), progress.decided ?? 0)) return false;
  // Another job may have bought requests that the two share.
  return (await changedManifests(db, setup.lanes.map(laneKey), progress.revision)).length === 0;
}

/** A person who waits gets a fresh look at the open batches. A tick keeps to their schedule, so one with nothing due calls no one. */
async function resume({ engine }: Session, record: JobRecord, { wait, pollMs }: RunOptions): Promise<void> {
  if (record.state !== "running") return;
  await engine.change((change) =>
    wakeBatches(change, record.name, wait === false && pollMs === undefined ? [] : ["accepted"]),
  );
  const [first] = await scheduledTasks(engine.ledger.db, { jobs: [record.name] });
  if (first && first.nextAtMs <= engine.now()) for (const lane of record.setup.lanes) await engine.connection(lane);
}

async function checkSampleOutputs(
  { located }: Session,
  layout: ResultLayout,
  out: string[] | undefined,
  { remembered }: Prepared,
): Promise<void> {
  const outputs = await sampleOutputs(located, layout, out);
  const [problem] = [
    ...checkOutputs({ ...layout, steps: [], job: { ...layout.job, outputs } }).problems,
    ...sourceProblems(outputs, sourcesOf(located, remembered)),
  ];
  if (problem) throw new RowmillError(problem.code, problem.message);
}
