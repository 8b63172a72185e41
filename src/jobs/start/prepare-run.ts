import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { SourceQuery } from "../../connectors/sources/source.ts";
import { sourceQueryOf } from "../../connectors/sources/source.ts";
import { isPath, STANDARD_STREAM } from "../../definition/places.ts";
import { mendAnswers } from "../../engine/collect/mend-answers.ts";
import type { Engine } from "../../engine/engine.ts";
import type { JsonObject } from "../../json/json.ts";
import { stringifyRecord } from "../../json/stringify-json.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { updateSetup } from "../../ledger/jobs/jobs.ts";
import { imagesAreUnchanged, loadLayout, planPrefix } from "../../plan/plan-store.ts";
import type { Environment } from "../../providers/adapter.ts";
import { isBuiltIn } from "../../providers/adapter-for.ts";
import { normalHost } from "../../providers/calls/credentials.ts";
import { hostOf, hostsOf } from "../../providers/provider-hosts.ts";
import { jobInForce } from "../in-force.ts";
import { isUnderWay, type Located } from "../locate-job.ts";
import type { RunOptions } from "../options.ts";
import { type Remembered, rememberedOf } from "../remembered.ts";
import { ProblemsFound, unplannedReport } from "./check-report.ts";
import { type FetchedInput, fetchInput } from "./fetched-input.ts";
import { budgetInForce, flagsInForce, isWholeDescription } from "./flags-in-force.ts";
import type { PlannedJob } from "./plan-job.ts";
import { descriptionStamp, digestsOf, renewed, signed, withFileDigests } from "./plan-signature.ts";
import { withSameEndings } from "./same-endings.ts";

/** A plan that a job can be started on. */
export interface Prepared {
  setup: Pick<JobSetup, "planId" | "planSignature" | "segments" | "history" | "inherited">;
  remembered: Remembered;
  budgetMicroUsd: number | undefined;
  /** Absent when a stored plan still holds. A new one is saved only when the job starts. */
  planned?: PlannedJob;
  /** The job now has other steps than those that were planned. */
  hasUnappliedSteps?: boolean;
}

interface LastRun {
  /** As the ledger has it. */
  record: JobRecord | undefined;
  /** For a retry: the job or its trial, whose flags it goes on with. */
  goesOnWith?: JobRecord;
  /** For a retry of some rows, which must not apply an edit of the steps to all the others. */
  keepsSteps?: boolean;
}

/** Plans the job, unless nothing that a stored plan was made from has changed. The caller holds the job's lock. */
export async function prepareRun(
  engine: Engine,
  located: Located,
  last: LastRun,
  options: RunOptions,
): Promise<Prepared> {
  const fetched: FetchedInput[] = [];
  try {
    return await prepare(engine, located, last, options, async (input, query, known) => {
      const file = fetched[0] ?? (await fetchInput(located, input, query, options, known));
      if (file) fetched[0] = file;
      return file;
    });
  } finally {
    fetched[0]?.remove();
  }
}

/** `fetch` reads the job's source no more than once. */
async function prepare(
  engine: Engine,
  located: Located,
  { record, goesOnWith, keepsSteps }: LastRun,
  options: RunOptions,
  fetch: (input: string, query: SourceQuery, known?: string) => Promise<FetchedInput | undefined>,
): Promise<Prepared> {
  const { ledger } = engine;
  const { source, folder } = located;
  const inForce = record && jobInForce(record);
  const base = goesOnWith ?? inForce;
  const isStored = hasNoRowsOfItsOwn(located, options);
  const kept = goesOnWith || isStored || !isWholeDescription(located, options) ? rememberedOf(base) : undefined;
  const { skipInvalid = kept?.skipInvalid ?? false, rawCells = kept?.rawCells ?? false } = options;
  const flags = flagsInForce(located, options, base, goesOnWith !== undefined);
  const stamp = await descriptionStamp(located, flags, skipInvalid);

  // A trial's plan is the one to go on with, or to apply, when it is what is asked for again.
  const isTrialWanted =
    record?.setup.inForce && !goesOnWith && !isStored && !rememberedOf(record)?.keepDone === !options.keepDone;
  for (const candidate of isTrialWanted ? [record, base] : [base]) {
    const last = rememberedOf(candidate);
    if (!candidate || !last) continue;
    if (options.keepDone && !last.keepDone && !isStored && candidate.progress.counts.pending > 0) continue;
    if (!isStored && hasMoved(candidate, located.environment)) continue;
    const { planId, segments, history, inherited, planSignature: stored } = candidate.setup;
    const input = options.rows || options.urls ? undefined : last.input;
    // While the stamp holds, the job names the files that it named then.
    const description = withFileDigests(stamp, isStored ? [] : await digestsOf(located, last.files));
    // Work that is under way goes on from its snapshot when the input has been moved away.
    const isArchived =
      input &&
      isPath(input) &&
      isUnderWay(candidate) &&
      stored.startsWith(description) &&
      !existsSync(resolve(folder, input));
    let { source: ofSource } = last;
    let planSignature: string | undefined = stored;
    if (isStored || isArchived) planSignature = stored;
    else if (!input || isPath(input))
      planSignature = input && (await renewed(stored, description, resolve(folder, input)));
    else if (stored !== description) planSignature = undefined;
    // A retry, and each tick of a run that is under way, goes on from the snapshot.
    else if (!goesOnWith && (candidate.state !== "running" || input === STANDARD_STREAM)) {
      const { state = ofSource } = (await fetch(input, ofSource ?? {}, ofSource?.version)) ?? {};
      if (state?.sha256 !== ofSource?.sha256) continue;
      ofSource = state && { ...ofSource, ...state };
    }
    if (
      planSignature === undefined ||
      !(isStored || isArchived || (planSignature && (await imagesAreUnchanged(ledger.blobs, planId))))
    )
      continue;
    const remembered = { ...last, source: ofSource };
    if ((planSignature !== stored || ofSource?.version !== last.source?.version) && candidate === record) {
      const renewal = { planSignature, remembered: remembered as unknown as JsonObject };
      await engine.change((change) => updateSetup(change, candidate, (setup) => ({ ...setup, ...renewal })));
    }
    return {
      setup: { planId, planSignature, segments, history, inherited },
      remembered: { ...remembered, rawCells },
      budgetMicroUsd: budgetInForce(options.budgetUsd, last.ownBudgetUsd, candidate),
    };
  }

  const { describeJob, clashesIn } = await import("./describe-job.ts");
  const resolved = await describeJob(located, flags);
  const { problems, digests } = resolved;
  if (!resolved.job) throw new ProblemsFound(unplannedReport(problems));
  const described = await withSameEndings(resolved.job, ledger, inForce);
  const files = [...digests.keys()];
  const description = withFileDigests(stamp, [...digests.values()]);
  const { steps } = keepsSteps && base ? (await loadLayout(ledger.blobs, base.setup.planId)).job : described;
  const hasUnappliedSteps = stringifyRecord(steps) !== stringifyRecord(described.steps);
  const job = { ...described, steps };
  // A job file that was saved in between may have been read as something other than what its digest stands for.
  const now = withFileDigests(await descriptionStamp(located, flags, skipInvalid), await digestsOf(located, files));
  const isSettled = !hasUnappliedSteps && description === now;
  const input = options.rows || source.kind === "edition" ? undefined : job.input;
  const fetched = input === undefined || isPath(input) ? undefined : await fetch(input, sourceQueryOf(input, job));
  const { planJob } = await import("./plan-job.ts");
  // What `keepDone` was given for lies behind the job, unless this is still its trial.
  const keeps = options.keepDone ?? (goesOnWith?.setup.inForce && kept?.keepDone);
  const context = { ledger, record: inForce, nowMs: engine.now(), store: true, setsAside: "all" as const, fetched };
  const plan = async (): Promise<PlannedJob> => {
    const once = (): Promise<PlannedJob> => planJob(located, job, { ...options, keepDone: keeps }, context);
    const first = await once();
    // Answers that could not be read were not recognised where the input holds them.
    return input !== undefined && first.changes && (await mendAnswers(engine)) ? once() : first;
  };
  const [planned, planSignature] =
    input === undefined || !isSettled
      ? [await plan(), ""]
      : fetched
        ? [await plan(), description]
        : await signed(description, input, plan);
  const { id, parts } = planned.plan;
  const inherited = parts.filter((key) => !key.startsWith(planPrefix(id)));
  return {
    setup: { planId: id, planSignature, segments: [], history: inForce?.setup.history, inherited },
    remembered: {
      flags,
      input: input && !fetched ? relative(folder, input) : input,
      source: fetched && { ...fetched.state, ...sourceQueryOf(input ?? "", job) },
      files: files.length > 0 ? files : undefined,
      mediaDir: job.media?.dir,
      ownBudgetUsd: job.budget_usd,
      skipInvalid,
      rawCells,
      keepDone: keeps,
      ownName: source.kind === "jobFile" ? job.name : undefined,
      stepsDigest: hasUnappliedSteps ? kept?.stepsDigest : located.stepsDigest,
    },
    budgetMicroUsd: budgetInForce(options.budgetUsd, job.budget_usd, record),
    hasUnappliedSteps,
    planned: { ...planned, problems: [...problems, ...clashesIn(resolved, planned.plan.layout), ...planned.problems] },
  };
}

/** A plan's signature has the hosts of the built-in providers alone, since any variable could name another. */
function hasMoved({ setup }: JobRecord, environment: Environment): boolean {
  const named = setup.lanes.filter(({ provider }) => !isBuiltIn(provider));
  return named.some(({ provider, host }) => normalHost(hostOf(hostsOf(environment), provider)) !== normalHost(host));
}

/** Such a job runs the rows that it was last given. */
export function hasNoRowsOfItsOwn({ source }: Located, { rows, input }: RunOptions): boolean {
  if (source.kind !== "object") return source.kind === "stored";
  return !source.job.input && !rows && !input;
}
