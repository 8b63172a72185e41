import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { chosenCells, lifts } from "../../cells/decisions/choices.ts";
import { draftDecision } from "../../cells/decisions/draft-decision.ts";
import { planRedo } from "../../cells/redo/plan-redo.ts";
import { Selection } from "../../cells/selection.ts";
import type { Job } from "../../definition/job-schema.ts";
import { functionIn } from "../../definition/parse-job.ts";
import { settingText } from "../../definition/with-setting.ts";
import { isFileRef } from "../../definition/written-job.ts";
import { mendAnswers } from "../../engine/collect/mend-answers.ts";
import type { Engine } from "../../engine/engine.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RequestStates } from "../../plan/requests/request-states.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { hostsOf } from "../../providers/provider-hosts.ts";
import { finishRun } from "../finish-run.ts";
import { jobInForce } from "../in-force.ts";
import { locateByName } from "../job-name.ts";
import type { JobStatus } from "../job-status.ts";
import { type Located, unknownJob, withJob } from "../locate-job.ts";
import type { RunOptions, Target } from "../options.ts";
import { type JobFlags, rememberedOf } from "../remembered.ts";
import { asDriver, type Session } from "../session.ts";
import { chooseRows, requireIndexes } from "../start/choose-rows.ts";
import { deadlineInForce, withDeadline } from "../start/deadline.ts";
import { describeJob, unknownStep } from "../start/describe-job.ts";
import { flagsInForce } from "../start/flags-in-force.ts";
import { prepareRun } from "../start/prepare-run.ts";
import { settingsBySteps } from "../start/retry-settings.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import { approve, commitStart, selectPrepared } from "../start/start-run.ts";

const STEP_FLAGS = ["provider", "kind", "model", "prompt", "system", "format", "schema", "images"] as const;
type StepFlag = (typeof STEP_FLAGS)[number];

/** A step's flag, such as `model`, counts as a `set`. */
export interface RetryOptions
  extends Omit<RunOptions, Exclude<keyof JobFlags, "out" | StepFlag> | "rows" | "sample" | "urls"> {
  /** Keys, names of groups, or row numbers as a spreadsheet shows them. `@FILE` stands for the keys in a file. These rows are redone even if they are done or pinned. */
  rows?: string[];
  /** The same, by index from 0. */
  indexes?: number[];
  /** Only this step. */
  step?: string;
  /** Such as `max_output_tokens=2000`. Applies to the retried rows alone, from now on. */
  set?: string[];
  /** Plain text that is added to the prompt of the retried rows, from now on. It needs `step` if the job has several. */
  note?: string;
  /** Give up on batches whose fate cannot be known, and send their rows again. They may then be paid for twice. */
  resendUnknown?: boolean;
}

/** Sends failed and cancelled rows again, or redoes chosen ones, and then goes on as `run` does. */
export async function retry(target: Target, options: RetryOptions = {}): Promise<JobStatus> {
  const located = await locateByName(target, options);
  return withJob(located, () =>
    asDriver(located, options, async (session) => {
      await beginRetry(session, options);
      return finishRun(session, asRun(options));
    }),
  );
}

/** Gives the cells new requests and sets the job running, without driving it. `input` takes the place of the job's rows. */
export async function beginRetry(session: Session, options: RetryOptions, input?: RunOptions["rows"]): Promise<void> {
  const { engine, located, record } = session;
  const { ledger } = engine;
  if (!record) throw await unknownJob(ledger, located);
  const areChosen = options.rows !== undefined || options.indexes !== undefined;
  // After a sample, a retry stays within it. Chosen rows are the job's own, and so is the work that a cancel stopped.
  const isOfJob = areChosen || jobInForce(record).cancelled;
  const last = isOfJob ? jobInForce(record) : record;
  const prepared = await prepareRun(
    engine,
    located,
    { record, goesOnWith: last, keepsSteps: areChosen || options.step !== undefined },
    { ...asRun(options), rows: input },
  );
  const runSettings = withDeadline(
    { ...runSettingsOf(asRun(options)), sample: last.setup.runSettings.sample },
    deadlineInForce(options.deadline, last, false, engine.now()),
  );
  const mend = options.resendUnknown ? undefined : (states: RequestStates) => requireFetched(engine, states);
  const { plan, cells } = await selectPrepared(engine, prepared, runSettings, mend);

  const steps = plan.layout.steps.map(({ name }) => name);
  const { step } = options;
  if (step !== undefined && !steps.includes(step)) throw unknownStep(step, steps);
  requireIndexes(options.indexes, plan.rowCount);
  const rows = options.rows
    ? await chooseRows(ledger.blobs, plan, options.rows, { cells, folder: options.folder })
    : options.indexes;
  if (rows || step !== undefined) {
    const wasCancelled =
      last.cancelled || (last.state !== "finished" && last.setup.runSettings.only?.wasCancelled === true);
    runSettings.only = { rows, step, wasCancelled };
  }
  if (options.resendUnknown) runSettings.resendUnknown = true;
  const { own, changed } = flagSettings(located, options, last);
  const set = [...changed, ...(options.set ?? [])];
  // For failed rows, the flags of the job's last run are the rest of one command line, and undo no earlier fix.
  const given = areChosen ? [...own, ...set] : set;
  const noted = options.note?.trim() ? notedPrompt(plan.layout.job, step, options.note) : undefined;
  const described = given.length > 0 && (await describeJob(located, prepared.remembered.flags));
  const settings = described ? await settingsBySteps(given, steps, described) : undefined;
  const [clash] = described ? described.clashesWith(plan.layout.columns) : [];
  if (clash) throw new RowmillError(clash.code, clash.message);
  // With a file or a var changed, the same words ask for something else.
  const filled = [...(settings?.values() ?? [])]
    .flat()
    .filter((setting) => !given.some((each) => each.endsWith(setting)));
  runSettings.asked = hash("sha256", JSON.stringify([rows, step, [...set, ...filled, ...(noted ?? [])]]));

  // The same retry again, while it is unfinished, must not buy again what it has already redone.
  const isUnfinished =
    last.state === "running" || (last.state === "paused" && areChosen && last.reason !== "rows_pending");
  const isRepeat =
    isUnfinished &&
    !last.cancelled &&
    (!prepared.planned || prepared.hasUnappliedSteps) &&
    runSettings.asked === last.setup.runSettings.asked;
  // The pins are lifted in the write that starts the job, so a redo that is not agreed to lifts none.
  const lift =
    rows && !isRepeat && cells.pins
      ? await draftDecision(ledger.blobs, cells, "lift", lifts(cells, chosenCells(cells, rows, step)))
      : undefined;
  async function selected(): Promise<Selection> {
    const selection = await engine.selections.of({ ...prepared.setup, runSettings });
    return lift ? new Selection(selection.cells.withPins(lift.pins), runSettings) : selection;
  }
  if (!isRepeat) {
    const segment = await planRedo({
      name: located.name,
      ledger,
      hosts: hostsOf(located.environment),
      nowMs: engine.now(),
      selection: await selected(),
      picks: ({ status }) => areChosen || status === "failed" || (status === "pending" && last.cancelled),
      settingsOf: (name) => [...(settings?.get(name) ?? []), ...(noted ?? [])],
    });
    if (segment) prepared.setup.segments = [...prepared.setup.segments, segment];
  }

  const start = { located, record, prepared, runSettings, selection: await selected(), lift };
  await approve(engine, start, asRun(options));
  options.signal?.throwIfAborted();
  await commitStart(engine, start, true);
}

function notedPrompt({ steps }: Job, name: string | undefined, note: string): string[] {
  const [step, ...others] = name === undefined ? Object.values(steps) : [steps[name]];
  if (others.length > 0 || step?.prompt === undefined)
    throw new RowmillError("invalid_option", "A note is added to one step's prompt, so name a step that has one.");
  return [settingText("prompt", `${step.prompt.trimEnd()}\n\n${note.trim().replaceAll("{", '{{ "{" }}')}`)];
}

/** A retry must not buy damaged answers again while the provider may have them. */
async function requireFetched(engine: Engine, { settled }: RequestStates): Promise<boolean> {
  if (![...settled.values()].some(({ damaged }) => damaged?.length)) return false;
  return mendAnswers(engine, (batchId, message) => {
    if (!settled.has(batchId)) return;
    const fact = `Damaged answers could not be fetched again just now, and nothing was bought. ${message} Try again later.`;
    throw new RowmillError("answer_damaged", advise(fact, "resend_unknown"));
  });
}

/** A retry runs the job as it was last described. Changing that here would buy every row again. */
function asRun({ rows: _rows, set: _set, ...options }: RetryOptions): RunOptions {
  const ignored: string[] = [
    ...STEP_FLAGS,
    "input",
    "key",
    "encoding",
    "delimiter",
    "sheet",
    "headerRow",
    "sample",
    "urls",
  ];
  return Object.fromEntries(Object.entries(options).filter(([name]) => !ignored.includes(name)));
}

/** The step's flags that were given, as settings: those that the last run had too, and the others. */
function flagSettings(
  located: Located,
  options: RetryOptions,
  record: JobRecord,
): { own: string[]; changed: string[] } {
  const code = functionIn(Object.fromEntries(STEP_FLAGS.map((flag) => [flag, options[flag]])));
  if (code) throw new RowmillError("invalid_setting", code.message);
  const now = flagsInForce(located, { ...options, rows: undefined }, record, true);
  const last = rememberedOf(record)?.flags ?? {};
  const settings = { own: [] as string[], changed: [] as string[] };
  for (const name of STEP_FLAGS.filter((flag) => options[flag] !== undefined)) {
    const isOwn = isDeepStrictEqual(now[name], last[name]);
    if (isOwn && name === "schema") continue;
    const value = now[name];
    settings[isOwn ? "own" : "changed"].push(
      isFileRef(value)
        ? `${name}.file=${value.file}`
        : `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
  }
  return settings;
}
