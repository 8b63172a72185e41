import type { RowStatus } from "../../connectors/sinks/job-results.ts";
import type { AnswerOfSchema, ProgramJob, ProgramStep } from "../../definition/program/program-job.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { finishRun } from "../finish-run.ts";
import { locateByName } from "../job-name.ts";
import { recordOf } from "../locate-job.ts";
import type { RunOptions } from "../options.ts";
import { asDriver } from "../session.ts";
import { runSettingsOf } from "../start/run-settings.ts";
import { results } from "./results.ts";
import { beginRetry } from "./retry.ts";
import { begin } from "./run.ts";

export type MapStep<Row, Schema> = Omit<
  ProgramStep<Row, MapAnswer<Schema>>,
  "schema" | "for_each" | "kind" | "format"
> & { schema?: Schema };

type MapAnswer<Schema> = [Schema] extends [undefined] ? string : AnswerOfSchema<Schema>;

export interface MapOptions<Row> extends Omit<RunOptions, "key" | "name" | keyof typeof REFUSED> {
  /** The job's, by which the next call knows what has been bought. */
  name: string;
  /** The property that identifies a row. */
  key?: keyof Row & string;
  /** The most that the job may spend in a calendar month. */
  monthlyBudgetUsd?: number;
  /** Sends the rows that have failed, or were cancelled, once more. */
  retryFailed?: boolean;
}

export type Mapped<Row, Answer> = { row: Row } & (
  | { status: "done"; answer: Answer; error: string; stale: boolean }
  | { status: Exclude<RowStatus, "done">; answer: undefined; error: string; stale: false }
);

/** With any of these, the job's results would not be one for each given row. */
const REFUSED = {
  sample: "To try a few rows, pass just those. They are not bought again with the rest.",
  wait: "It always waits. To return sooner, give a signal, or use run.",
  input: "It takes its rows as its first argument.",
  rows: "It takes them as its first argument.",
};

/** Asks one thing about each row, and gives each with its answer, in order. Calling it again buys only what is missing. */
export async function mapRows<Row extends object, Schema extends ProgramStep["schema"] = undefined>(
  rows: readonly Row[],
  step: MapStep<NoInfer<Row>, Schema>,
  given: MapOptions<NoInfer<Row>>,
): Promise<Mapped<Row, MapAnswer<Schema>>[]> {
  requireMappable(rows, step, given);
  const { key, retryFailed, monthlyBudgetUsd, ...options } = given;
  // The caller may sort its own list during the day that a batch takes.
  const asked = [...rows];
  // Its columns must not clash with the rows' own, which may well have an answer or a result.
  const job: ProgramJob = { name: options.name, key, monthly_budget_usd: monthlyBudgetUsd, steps: { mapped: step } };
  const located = await locateByName(job, options);
  const mapped: Mapped<Row, MapAnswer<Schema>>[] = [];
  if (asked.length === 0) return mapped;

  await asDriver(located, options, async (session) => {
    const { record, engine } = session;
    if (record?.cancelled && !retryFailed)
      throw new RowmillError("cancelled", `"${located.name}" was cancelled. To go on with it, give retryFailed: true.`);
    if (record?.cancelled) await beginRetry(session, options, asked);
    else await begin(session, runSettingsOf(options), { ...options, rows: asked });
    let ran = await finishRun(session, options);
    if (retryFailed && !record?.cancelled && ran.counts.failed > 0 && !options.signal?.aborted) {
      await beginRetry({ ...session, record: await recordOf(engine.ledger, located) }, options);
      ran = await finishRun(session, options);
    }
    options.signal?.throwIfAborted();
    if (ran.state !== "finished") throw new RowmillError(ran.reason, ran.message);
    // Still under the job's lock, so that no other caller's rows can have taken the place of these.
    for await (const { index, status, answers, cells, stale } of results(job, options))
      mapped.push({
        row: asked[index],
        status: status.mapped,
        answer: answers.mapped,
        error: cells.mapped_error,
        stale: stale.length > 0,
      } as (typeof mapped)[number]);
    return ran;
  });
  if (mapped.length > 0) return mapped;
  throw new RowmillError("job_busy", `Another call is running "${located.name}". Call again once it has ended.`);
}

function requireMappable(rows: unknown, step: object, options: { name: string } | undefined): void {
  function refuse(message: string): never {
    throw new RowmillError("invalid_option", message);
  }
  if (!Array.isArray(rows)) refuse("mapRows takes its rows as an array. For any other iterable, use run.");
  if (!options?.name) refuse("mapRows needs a name in its third argument, by which the next call finds its answers.");
  if (Object(step).for_each) refuse("mapRows gives one answer for each row. For for_each, use run.");
  for (const [name, value] of Object.entries(options))
    if (Object.hasOwn(REFUSED, name) && value !== undefined)
      refuse(`mapRows has no option ${name}. ${REFUSED[name as keyof typeof REFUSED]}`);
}
