import { Selection, spread } from "../../cells/selection.ts";
import { withSettings } from "../../definition/with-setting.ts";
import type { FileRef } from "../../definition/written-job.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import { sideJobName } from "../../ledger/jobs/side-jobs.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Located } from "../locate-job.ts";
import type { RunOptions } from "../options.ts";
import type { JobFlags } from "../remembered.ts";
import { type CheckReport, isOfRow, ProblemsFound, unplannedReport } from "../start/check-report.ts";
import { clashesIn, describeJob, unknownStep } from "../start/describe-job.ts";
import { flagsInForce } from "../start/flags-in-force.ts";
import { type PlannedJob, planJob } from "../start/plan-job.ts";
import { reportPlan, totalCost } from "../start/report-plan.ts";
import { withSameEndings } from "../start/same-endings.ts";

export interface CompareOptions extends Omit<RunOptions, "model" | "prompt" | "system" | "out" | "keepDone"> {
  /** Needed if the job has more than one. */
  step?: string;
  /** Each model is tried with each prompt and each system prompt. What is not given stays as the step has it. */
  models?: string[];
  prompts?: (string | FileRef)[];
  systems?: (string | FileRef)[];
  /** Default: 20. */
  sample?: number;
  /** The most that this comparison may spend. It is not remembered, and the job's own budget holds too. */
  budgetUsd?: number;
  /** Where the page goes. Default: `<input>.compare.html`, unless the job is given as an object. */
  page?: string;
}

export type Given = Pick<JobFlags, "model" | "prompt" | "system">;

export interface Variant {
  label: string;
  given: Given;
  /** Its side job. */
  name: string;
  /** The index of the step that is compared. */
  step: number;
  planned: PlannedJob;
}

const DEFAULT_SAMPLE = 20;
/** Each is a plan of the whole file, and a column of the page. */
const MAX_VARIANTS = 8;

export function combinationsOf({ models, prompts, systems }: CompareOptions): Given[] {
  let all: Given[] = [{}];
  for (const [key, values = []] of Object.entries({ model: models, prompt: prompts, system: systems })) {
    const distinct = [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
    const count = all.length * distinct.length;
    if (count > MAX_VARIANTS)
      throw new RowmillError("invalid_option", `That makes ${count} variants or more. Compare up to ${MAX_VARIANTS}.`);
    if (count > 0) all = all.flatMap((given) => distinct.map((value) => ({ ...given, [key]: value })));
  }
  if (all.length > 1) return all;
  throw new RowmillError("invalid_option", "A comparison needs two different models, prompts or system prompts.");
}

export function labelOf(nth: number): string {
  return String.fromCharCode(65 + nth);
}

/**
 * Plans the whole file from the job in force, just as a trial of this variant would. That is what gives the sample
 * the fingerprints, repeat numbers included, that a later run will ask for.
 */
export async function planVariant(
  { ledger, located, record }: { ledger: Ledger; located: Located; record: JobRecord | undefined },
  given: Given,
  label: string,
  options: CompareOptions,
): Promise<Variant> {
  const flags = flagsInForce(located, { ...options, ...given }, record, false);
  const keys = Object.keys(given) as (keyof Given)[];
  const own = Object.fromEntries(keys.map((key) => [key, flags[key]]));
  const shared = { ...flags, ...Object.fromEntries(keys.map((key) => [key, undefined])) };
  const described = await describeJob(located, shared, undefined, (name, step, names) => {
    if (options.step === undefined && names.length > 1)
      throw new RowmillError("invalid_option", `Name the step to compare: ${names.join(", ")}.`);
    if (options.step !== undefined && !names.includes(options.step)) throw unknownStep(options.step, names);
    return name === (options.step ?? name) ? withSettings(step, [], own) : step;
  });
  if (!described.job) throw new ProblemsFound(unplannedReport(described.problems));
  const job = await withSameEndings(described.job, ledger, record);
  const name = sideJobName(located.name, `variant ${label}`);
  const nowMs = options.clock?.now() ?? Date.now();
  const step = options.step === undefined ? 0 : Object.keys(job.steps).indexOf(options.step);
  const comparison = { jobHash: jobHash(located.name), step: Object.keys(job.steps)[step] as string };
  const planned = await planJob({ ...located, name }, job, options, { ledger, record, nowMs, store: true, comparison });
  const problems = [...described.problems, ...clashesIn(described, planned.plan.layout), ...planned.problems];
  const ofJob = problems.filter((problem) => !isOfRow(problem));
  if (ofJob.length > 0) throw new ProblemsFound(unplannedReport(ofJob));
  return { label, given, name, step, planned };
}

/** Whether a person has approved or edited the job's own cell in this row, as the row now is. */
export function isApproved({ step, planned: { cells, plan } }: Variant, index: number): boolean {
  const pin = cells.pins?.at(index * plan.layout.steps.length + step);
  return (pin?.kind === "approval" || pin?.kind === "edit") && !pin.stale;
}

/**
 * Rows in which every variant has a request of its own, half of them approved ones if there are enough. No answer has
 * a say in this, so a rerun takes the same ones.
 */
export function comparedRows(variants: Variant[], { sample = DEFAULT_SAMPLE }: CompareOptions): number[] {
  const { rowCount, layout } = (variants[0] as Variant).planned.plan;
  const rows: number[] = [];
  for (let index = 0; index < rowCount; index++) {
    const asks = ({ step, planned }: Variant): boolean => {
      const position = index * layout.steps.length + step;
      return planned.plan.requests.isRequest(position) && !planned.leaders?.[position];
    };
    if (variants.every(asks)) rows.push(index);
  }
  if (rows.length === 0)
    throw new RowmillError("invalid_option", "No row makes a request under every variant. Check the job with each.");
  const approved = rows.filter((index) => isApproved(variants[0] as Variant, index));
  const first = new Set(spread(approved, Math.ceil(sample / 2)));
  const others = rows.filter((index) => !first.has(index));
  return [...first, ...spread(others, sample - first.size)].sort((a, b) => a - b);
}

/** One plan for all the variants. The steps that they read are the same in each, and are in it once. */
export async function reportVariants(
  { db }: Ledger,
  variants: Variant[],
  runSettings: RunSettings,
  budgetMicroUsd: number | undefined,
): Promise<CheckReport> {
  const reports: CheckReport[] = [];
  for (const { name, planned } of variants) {
    const selection = new Selection(planned.cells, runSettings);
    const facts = { name, record: undefined, selection, db, runSettings, budgetMicroUsd, findings: undefined };
    reports.push(
      await reportPlan({ ...facts, nowMs: Date.now(), triedUrls: false, changes: planned.changes ?? "first" }),
    );
  }
  const [first, { step }] = [reports[0] as CheckReport, variants[0] as Variant];
  const steps = [
    ...first.steps
      .filter(({ models }, at) => at !== step && models.length > 0)
      .map((input) => ({ ...input, replaces: 0 })),
    ...reports.flatMap(({ steps: own }, nth) =>
      own
        .slice(step, step + 1)
        .map((estimate) => ({ ...estimate, replaces: 0, name: `${estimate.name} ${labelOf(nth)}` })),
    ),
  ];
  const problems = [...new Map(reports.flatMap((each) => each.problems).map((one) => [one.message, one])).values()];
  return {
    ...unplannedReport(problems),
    ok: problems.length === 0,
    input: first.input,
    rows: runSettings.only?.rows?.length ?? 0,
    input_rows: first.input_rows,
    detected: first.detected,
    steps,
    estimated_cost_usd: totalCost(steps, "estimated_cost_usd"),
    max_cost_usd: totalCost(steps, "max_cost_usd"),
  };
}
