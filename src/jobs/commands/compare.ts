import { hash } from "node:crypto";
import { join, parse, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Selection } from "../../cells/selection.ts";
import { withoutGzip } from "../../connectors/formats/table-format.ts";
import { outputPathProblem, sourceProblems } from "../../connectors/sinks/files/check-output-path.ts";
import { replaceFile } from "../../connectors/sinks/files/replace-file.ts";
import { sourceName } from "../../connectors/sources/source-name.ts";
import { inThisMonth } from "../../cost/monthly-budget.ts";
import type { Job } from "../../definition/job-schema.ts";
import { isPath } from "../../definition/places.ts";
import { Engine } from "../../engine/engine.ts";
import { driveJob } from "../../engine/schedule/drive-job.ts";
import { explainFileError } from "../../ledger/drivers/storage-errors.ts";
import { lockJob } from "../../ledger/jobs/job-lock.ts";
import { budgetOf, type JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import { cancelJob, findAnyJob, findJob, sideJobsOf } from "../../ledger/jobs/jobs.ts";
import { sideJobName } from "../../ledger/jobs/side-jobs.ts";
import type { Ledger, Unlock } from "../../ledger/ledger.ts";
import { openLedger } from "../../ledger/open-ledger.ts";
import { plural } from "../../problems/format-amounts.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { comparisonPage } from "../compare/comparison-page.ts";
import type { Comparison } from "../compare/comparison-schema.ts";
import { costText } from "../compare/comparison-tables.ts";
import { type Allowance, allowanceOf, isComplete, startVariant, tidySideJob } from "../compare/run-variants.ts";
import { scoreVariants } from "../compare/score-variants.ts";
import { COMPARISON_CANCELLED } from "../compare/stop-comparison.ts";
import {
  type CompareOptions,
  combinationsOf,
  comparedRows,
  labelOf,
  planVariant,
  reportVariants,
  type Variant,
} from "../compare/variants.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import { type Located, recordOf, requireTarget, sourcesOf } from "../locate-job.ts";
import type { Target } from "../options.ts";
import { type CheckReport, ProblemsFound, requestsToSend } from "../start/check-report.ts";
import { budgetInForce } from "../start/flags-in-force.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import { requireKeys } from "../start/start-run.ts";

export interface Compared {
  comparison: Comparison;
  page(): AsyncIterable<string>;
}

/**
 * Runs variants of one step on the same rows, and leaves the job as it is. Call it again to resume. An abort while the
 * provider is at work resolves with the state `running`.
 */
export async function compare(target: Exclude<Target, { name: string }>, options: CompareOptions): Promise<Comparison> {
  combinationsOf(options);
  const located = await requireTarget(await locateByName(target, options));
  // Each variant reads them.
  const rows: object[] | undefined = options.rows && [];
  for await (const row of options.rows ?? []) rows?.push(row);
  const ledger = await openLedger(located.state, located.environment);
  try {
    const { comparison, page } = await compareIn(ledger, located, { ...options, rows });
    if (comparison.state === "running") return { ...comparison, page: "" };
    if (comparison.page) await replaceFile(comparison.page, page());
    return comparison;
  } catch (error) {
    return explainFileError(error as Error);
  } finally {
    await ledger.close();
  }
}

/**
 * Gives each variant a side job, and holds their locks meanwhile. So a job has one comparison at a time.
 * `requireWanted` may throw, just before anything is sent.
 */
export async function compareIn(
  ledger: Ledger,
  located: Located,
  options: CompareOptions,
  requireWanted?: () => Promise<void>,
): Promise<Compared> {
  runSettingsOf(options);
  if (located.source.kind === "stored")
    throw new RowmillError("invalid_option", "A comparison needs the job's own files. Run it where they are.");
  const wanted = combinationsOf(options).map((_, nth) => sideJobName(located.name, `variant ${labelOf(nth)}`));
  const earlier = (await sideJobsOf(ledger.db, located.name)).map(({ name }) => name);
  const { pollMs, settleMs, clock } = options;
  const engines = new Map<string, Engine>();
  const unlocks: Unlock[] = [];
  let isOver = false;
  try {
    for (const name of new Set([...wanted, ...earlier])) {
      const unlock = await lockJob(ledger, name);
      if (!unlock) throw new RowmillError("job_busy", `Another comparison of "${located.name}" is under way.`);
      unlocks.push(unlock);
      engines.set(name, new Engine(ledger, { environment: located.environment, pollMs, settleMs, clock }));
    }
    const compared = await compareLocked(ledger, located, engines, options, requireWanted);
    isOver = compared.comparison.state === "finished";
    return compared;
  } finally {
    await Promise.all([...engines.values()].map((engine) => engine.stop()));
    try {
      for (const name of engines.keys()) await tidySideJob(ledger, name, isOver);
    } finally {
      for (const unlock of unlocks) await unlock();
    }
  }
}

async function compareLocked(
  ledger: Ledger,
  located: Located,
  engines: Map<string, Engine>,
  options: CompareOptions,
  requireWanted?: () => Promise<void>,
): Promise<Compared> {
  const { db, blobs } = ledger;
  const engineOf = ({ name }: { name: string }): Engine => engines.get(name) as Engine;
  const stored = await recordOf(ledger, located);
  const record = stored && jobInForce(stored);
  const variants: Variant[] = [];
  for (const [nth, given] of combinationsOf(options).entries())
    variants.push(await planVariant({ ledger, located, record }, given, labelOf(nth), options));
  const first = variants[0] as Variant;
  const { job, steps } = first.planned.plan.layout;
  const page = pagePath(located, job, options.page);

  const rows = comparedRows(variants, options);
  const step = steps[first.step]?.name;
  const asked = hash("sha256", JSON.stringify([step, rows, variants.map(({ given }) => given)]));
  const only = { rows, step, wasCancelled: false, isComparison: true as const };
  const runSettings: RunSettings = { live: options.live ?? false, pilot: false, sample: 0, asked, only };
  // A higher budget in the job's file takes a run to put in force.
  const payer = await findAnyJob(db, located.name);
  const budgets = [
    budgetInForce(undefined, job.budget_usd, record),
    payer && budgetOf(await inThisMonth(db, payer, options.clock?.now() ?? Date.now())),
  ];
  const allowance = await allowanceOf(ledger, first.name, asked, {
    ownMicroUsd: options.budgetUsd === undefined ? undefined : options.budgetUsd * 1e6,
    jobMicroUsd: Math.min(...budgets.map((budget) => budget ?? Infinity)),
  });
  const report = await reportVariants(ledger, variants, runSettings, allowance.budgetMicroUsd);
  if (!report.ok) throw new ProblemsFound(report);
  for (const variant of variants)
    await requireKeys(engineOf(variant), new Selection(variant.planned.cells, runSettings));
  options.onProgress?.({ phase: "planned", report });
  // One that was agreed to only within a budget needs a budget again.
  const last = await findJob(db, first.name);
  const wasAgreed =
    last?.budgetMicroUsd === undefined && !last?.cancelled && isDeepStrictEqual(last?.setup.runSettings, runSettings);
  if (!wasAgreed) await requireConsent(report, allowance.budgetMicroUsd !== undefined, options);
  options.signal?.throwIfAborted();
  await requireWanted?.();

  for (const [name, engine] of engines) {
    const variant = variants.find((each) => each.name === name);
    // Any other is left from a comparison that was cut short. What it has run is collected, and the rest is stopped.
    await (variant
      ? startVariant(engine, variant, runSettings, allowance)
      : engine.change((write) => cancelJob(write, name)));
  }
  await driveTogether(engines, options);

  const records = (await Promise.all(variants.map(({ name }) => findJob(db, name)))) as JobRecord[];
  const cells = await Promise.all(records.map(async (side) => (await engineOf(side).selection(side)).cells));
  const { files, ...scored } = await scoreVariants(ledger, variants, cells, rows);
  const comparison = { job: located.name, ...standingOf(records, allowance), ...scored, page };
  return { comparison, page: () => comparisonPage(comparison, files, blobs) };
}

/** If one fails the others stop too, and none is left at work once this returns. */
async function driveTogether(engines: Map<string, Engine>, { wait, signal }: CompareOptions): Promise<void> {
  const failure = new AbortController();
  const driving = { noWait: wait === false, signal: AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]) };
  await Promise.all(
    [...engines].map(([name, engine]) => driveJob(engine, name, driving).catch((error) => failure.abort(error))),
  );
  failure.signal.throwIfAborted();
}

function standingOf(records: JobRecord[], { budgetName }: Allowance): Pick<Comparison, "state" | "reason" | "message"> {
  if (records.some(({ state }) => state === "running")) return { state: "running", reason: "", message: "" };
  if (records.some(({ cancelled }) => cancelled))
    return { state: "paused", reason: "cancelled", message: COMPARISON_CANCELLED };
  const paused = records.find((record) => !isComplete(record));
  if (!paused) return { state: "finished", reason: "", message: "" };
  return {
    state: "paused",
    reason: paused.reason,
    message:
      paused.reason === "budget"
        ? `What is left of ${budgetName} does not cover the most that the other rows could cost. Raise it, and compare again.`
        : paused.message,
  };
}

async function requireConsent(
  report: CheckReport,
  hasBudget: boolean,
  { yes, confirm }: CompareOptions,
): Promise<void> {
  const requests = requestsToSend(report);
  if (requests === 0 || yes || (confirm ? await confirm(report) : hasBudget)) return;
  if (confirm) throw new RowmillError("declined", "Nothing was sent.");
  const fact = `This would send ${plural(requests, "request")} (estimated cost: ${costText(report.estimated_cost_usd)}). Nothing was sent.`;
  throw new RowmillError("needs_consent", advise(fact, "give_yes_or_budget"));
}

/** Empty for no page. Throws if it could not be written, or would replace a file of the job's. */
function pagePath(located: Located, job: Job, given: string | undefined): string {
  const { source, folder } = located;
  if (given === undefined && !(job.input && "path" in source)) return "";
  const { dir, name } = parse(
    withoutGzip(!job.input || isPath(job.input) ? (job.input ?? "") : join(located.folder, sourceName(job.input))),
  );
  const output = { path: resolve("path" in source ? "." : folder, given ?? join(dir, `${name}.compare.html`)) };
  const problem = outputPathProblem(job, output, job.outputs ?? []) ?? sourceProblems([output], sourcesOf(located))[0];
  if (problem) throw new RowmillError(problem.code, problem);
  if (/\.html?$/i.test(output.path)) return output.path;
  throw new RowmillError("invalid_option", "A comparison's page needs a name that ends in .html.");
}
