import { join } from "node:path";
import { isPaidDamage } from "../../blobs/damaged-blob.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { joinedCells, joinedColumns, namedCells, wholeAnswer } from "../../connectors/sinks/columns/joined-rows.ts";
import type { RowStatus, StepResult } from "../../connectors/sinks/job-results.ts";
import { MediaLocations, mediaOf } from "../../connectors/sinks/media-locations.ts";
import type { AnswersOf } from "../../definition/program/program-job.ts";
import type { Json } from "../../json/json.ts";
import { openLedgerIfAny } from "../../ledger/open-ledger.ts";
import { locateByName } from "../job-name.ts";
import { recordOf, unknownJob } from "../locate-job.ts";
import type { LedgerOptions, Target } from "../options.ts";
import { storedResults } from "../stored-results.ts";

export interface Result<Answers = Record<string, Json | undefined>> {
  /** Counts data rows from 0. */
  index: number;
  /** The number that a spreadsheet shows. */
  row: number;
  /** The row as a JSON output has it: its own cells, then each step's columns. Media paths start at the job's folder. */
  cells: Record<string, Json>;
  /** By step: its whole answer, if it is done. */
  answers: Answers;
  /** By step. */
  status: Record<string, RowStatus>;
  /** The steps whose cells are pinned, though their row or their schema has changed since. */
  stale: string[];
}

/** Every row of a job, in order, with the results that are there now. Memory stays flat. */
export async function* results<const Given extends Target>(
  target: Given,
  options: LedgerOptions = {},
): AsyncGenerator<Result<AnswersOf<Given>>> {
  const located = await locateByName(target, options);
  const { state, environment, folder } = located;
  const ledger = await openLedgerIfAny(state, environment);
  try {
    const record = await recordOf(ledger, located);
    if (!ledger || !record) throw await unknownJob(ledger, located);
    const stored = await storedResults(ledger, located, record);
    const columns = joinedColumns(stored);
    const staleness = stored.steps.map(({ name }, step) => ({ name, step, fact: "stale" as const }));
    const media = new MediaLocations(stored.job, join(folder, "results"), {
      blobs: ledger.blobs,
      environment,
      signal: options.signal,
    });
    for await (let rows of stored.chunks()) {
      options.signal?.throwIfAborted();
      const locate = await media.publish(mediaOf(rows), false).catch(async (error: unknown) => {
        if (!isPaidDamage(error) || !(await stored.findDamage?.())) throw error;
        rows = await stored.rowsAt(rows.map(({ index }) => index));
        return media.publish(mediaOf(rows), false);
      });
      for (const row of (await stored.withOptional?.(rows, staleness)) ?? rows) {
        const status = Object.fromEntries(
          stored.steps.map(({ name }, step) => [name, row.results[step]?.status ?? "pending"]),
        );
        const answers = Object.fromEntries(
          stored.steps.map(({ name }, step) => [
            name,
            status[name] === "done" ? wholeAnswer(stored, step, row.results[step] as StepResult, locate) : undefined,
          ]),
        ) as AnswersOf<Given>;
        yield {
          index: row.index,
          row: row.number,
          cells: namedCells(columns, joinedCells(stored, row, locate)),
          answers,
          status,
          stale: staleness.flatMap(({ name }, step) => (cellText(row.optional?.[step]) === "true" ? name : [])),
        };
      }
    }
  } finally {
    await ledger?.close();
  }
}
