import type { RowStatus } from "../../connectors/sinks/job-results.ts";
import type { AnswerOfSchema, ProgramJob, ProgramStep } from "../../definition/program/program-job.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { RunOptions } from "../options.ts";
import { results } from "./results.ts";
import { retry } from "./retry.ts";
import { run } from "./run.ts";

export type MapStep<Row, Schema> = Omit<
  ProgramStep<Row, MapAnswer<Schema>>,
  "schema" | "for_each" | "kind" | "format"
> & { schema?: Schema };

type MapAnswer<Schema> = [Schema] extends [undefined] ? string : AnswerOfSchema<Schema>;

export interface MapOptions<Row> extends Omit<RunOptions, "rows" | "key" | "name" | "sample" | "wait"> {
  /** The job's, by which the next call knows what has been bought. */
  name: string;
  /** The property that identifies a row. */
  key?: keyof Row & string;
  /** Sends the rows that have failed once more. */
  retryFailed?: boolean;
}

export type Mapped<Row, Answer> = { row: Row } & (
  | { status: "done"; answer: Answer; error: string }
  | { status: Exclude<RowStatus, "done">; answer: undefined; error: string }
);

/** Asks one thing about each row, and gives each with its answer, in order. Calling it again buys only what is missing. */
export async function mapRows<Row extends object, Schema extends ProgramStep["schema"] = undefined>(
  rows: readonly Row[],
  step: MapStep<NoInfer<Row>, Schema>,
  { key, retryFailed, ...options }: MapOptions<NoInfer<Row>>,
): Promise<Mapped<Row, MapAnswer<Schema>>[]> {
  if (rows.length === 0) return [];
  // Its columns must not clash with the rows' own, which may well have an answer or a result.
  const job: ProgramJob = { name: options.name, key, steps: { mapped: step } };
  let isOurs = false;
  async function* counted(): AsyncGenerator<Row> {
    isOurs = true;
    yield* rows;
  }
  const ran = await run(job, { ...options, rows: counted() });
  const { state, reason, message } = retryFailed && isOurs && ran.counts.failed > 0 ? await retry(job, options) : ran;
  options.signal?.throwIfAborted();
  if (state !== "finished" || !isOurs) throw new RowmillError(reason || "job_busy", message);
  const mapped: Mapped<Row, MapAnswer<Schema>>[] = [];
  for await (const { index, status, answers, cells } of results(job, options))
    mapped.push({
      row: rows[index],
      status: status.mapped,
      answer: answers.mapped,
      error: cells.mapped_error,
    } as (typeof mapped)[number]);
  return mapped;
}
