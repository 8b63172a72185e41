import { answersKey, locateAnswers, readLines, readValues, StoredAnswer } from "../answers/answer-file.ts";
import type { AnswerValue } from "../answers/answer-value.ts";
import { judge } from "../answers/judge.ts";
import { withMediaInline } from "../answers/result-line.ts";
import { objectionIn, VERDICT_SCHEMA } from "../answers/verdict.ts";
import { BlobRanges } from "../blobs/blob-ranges.ts";
import type { Blobs } from "../blobs/blobs.ts";
import { DamagedBlob, isPaidDamage } from "../blobs/damaged-blob.ts";
import { TOTAL_ROW } from "../connectors/formats/odd-rows.ts";
import type { ResultRow, StepResult } from "../connectors/sinks/job-results.ts";
import type { AnswerFault } from "../definition/answer-checker.ts";
import { addToGroup } from "../memory/group-by.ts";
import { routeOf, schemaOf } from "../plan/plan.ts";
import { jobHashOf } from "../plan/plan-store.ts";
import { State } from "../plan/requests/request-states.ts";
import { cellsOf, rowsAsRead, type StoredRows, storedRows } from "../plan/snapshot/stored-rows.ts";
import type { CellView } from "./cell-view.ts";
import { readStoredValues, type StoredValue } from "./decisions/decision-store.ts";

const NO_MEDIA: readonly never[] = [];
const UNREAD: StepResult = { status: "pending", text: "", media: NO_MEDIA, error: "", runId: "" };
/** Rows go out in pieces of about this many bytes of answers, however large each answer is. V8 maps fresh pages for a much longer text. */
const PIECE_BYTES = 64_000;
/** Rows that are still alive at a young collection are moved to the old generation, and stay there long after their use. */
const PIECE_ROWS = 128;

class WantedAnswer extends StoredAnswer {
  /** The place of its row in the piece. */
  readonly row: number;
  readonly result: StepResult;
  readonly request: number;

  constructor(slot: number, row: number, result: StepResult, request: number) {
    super(slot);
    this.row = row;
    this.result = result;
    this.request = request;
  }
}

/** The stored answers that a piece of rows needs, by the blob of the batch that has them. */
type Wanted = Map<string, WantedAnswer[]>;

/**
 * Joins a plan's rows with their answers, by offset and a chunk at a time. With `inputs` they are as a later step
 * reads them: with their originals, and with the answers of those steps alone.
 */
export async function* readResults(
  blobs: Blobs,
  cells: CellView,
  indexes?: ArrayLike<number>,
  inputs?: number[],
  ranges = new BlobRanges(blobs),
): AsyncGenerator<ResultRow[]> {
  const reader = new ResultReader(blobs, ranges, cells, inputs);
  try {
    for await (const stored of (inputs ? rowsAsRead : storedRows)(blobs, cells.plan, indexes))
      yield* reader.join(stored);
  } finally {
    ranges.close();
  }
}

class ResultReader {
  readonly #ranges: BlobRanges;
  readonly #blobs: Blobs;
  readonly #cells: CellView;

  readonly #inputs: number[] | undefined;

  constructor(blobs: Blobs, ranges: BlobRanges, cells: CellView, inputs: number[] | undefined) {
    this.#inputs = inputs;
    this.#blobs = blobs;
    this.#cells = cells;
    this.#ranges = ranges;
  }

  async *join(stored: StoredRows): AsyncGenerator<ResultRow[]> {
    const { plan, states } = this.#cells;
    for (let from = 0; from < stored.indexes.length; ) {
      const { damageChanges } = states;
      const wanted: Wanted = new Map();
      const pinned = new Map<StepResult, StoredValue>();
      const piece = this.#withoutAnswers(stored, from, wanted, pinned);
      if (pinned.size > 0) await this.#fillPinned(pinned);
      try {
        for (const [answers, list] of wanted) await locateAnswers(this.#ranges, answers, list);
        let start = 0;
        for (const end of this.#cuts(piece.length, wanted)) {
          const part = end - start < piece.length ? within(wanted, start, end) : wanted;
          for await (const rows of this.#filled(piece.slice(start, end), part)) {
            from += rows.length;
            yield rows;
          }
          start = end;
        }
      } catch (error) {
        // The rows that are left are read again, and those that the damage touches are failed by then.
        if (!isPaidDamage(error)) throw error;
        if (states.damageChanges === damageChanges) await states.findDamage(plan.layout.resultLines);
        if (states.damageChanges === damageChanges) throw error;
      }
    }
  }

  async #fillPinned(pinned: Map<StepResult, StoredValue>): Promise<void> {
    const values = await readStoredValues(this.#ranges, jobHashOf(this.#cells.plan), [...pinned.values()]);
    for (const [nth, result] of [...pinned.keys()].entries()) Object.assign(result, values[nth]);
  }

  #withoutAnswers(
    { indexes, rows, numbers }: StoredRows,
    from: number,
    wanted: Wanted,
    pinned: Map<StepResult, StoredValue>,
  ): ResultRow[] {
    const { plan, states } = this.#cells;
    const steps = plan.layout.steps.length;
    const piece: ResultRow[] = [];
    function want(request: number, result: StepResult): void {
      const answers = states.answersAt(request);
      if (answers === undefined) return;
      const slot = states.slot[states.ownerOf(request)] as number;
      addToGroup(wanted, answers, new WantedAnswer(slot, piece.length, result, request));
    }
    for (let row = from; row < Math.min(from + PIECE_ROWS, indexes.length); row++) {
      const index = indexes[row] as number;
      const results: StepResult[] = [];
      for (let position = index * steps; position < (index + 1) * steps; position++) {
        if (this.#inputs && !this.#inputs.includes(position % steps)) {
          results.push(UNREAD);
          continue;
        }
        const { status, request, latest, pin } = this.#cells.resolve(position);
        const fault = latest === State.done ? undefined : this.#cells.faultAt(position);
        const result = { status, text: "", media: NO_MEDIA, error: fault ? errorText(fault) : "", runId: "" };
        if (numbers[row] === plan.layout.detected.totalRow) result.error = TOTAL_ROW;
        results.push(result);
        const asked = latest === State.failed ? this.#cells.askedAt(position) : -1;
        if (pin) pinned.set(result, pin.outcome.value);
        else if (status === "done") want(request, result);
        // An answer that failed a check has no error of its own, and is not shown.
        const isJudge = asked >= 0 && routeOf(plan, asked).origin === "judge";
        if (asked >= 0 && (isJudge ? states.objects(asked) : states.stateAt(asked) === State.failed))
          want(asked, result);
      }
      piece.push({ index, number: numbers[row] as number, cells: cellsOf(plan, rows[row]), results });
    }
    return piece;
  }

  /** Where the parts of a piece end, if each is to hold about `PIECE_BYTES` of answers. */
  #cuts(rows: number, wanted: Wanted): number[] {
    const { resultLines } = this.#cells.plan.layout;
    const sizes = new Array<number>(rows).fill(0);
    for (const list of wanted.values())
      for (const { row, rawLength, valueLength } of list)
        (sizes[row] as number) += resultLines ? rawLength : valueLength;
    const cuts: number[] = [];
    for (let row = 0, bytes = 0; row < rows - 1; row++) {
      bytes += sizes[row] as number;
      if (bytes < PIECE_BYTES) continue;
      cuts.push(row + 1);
      bytes = 0;
    }
    return [...cuts, rows];
  }

  async *#filled(piece: ResultRow[], wanted: Wanted): AsyncGenerator<ResultRow[]> {
    const { plan, states } = this.#cells;
    const { resultLines } = plan.layout;
    const isShown = ({ request, result }: WantedAnswer): boolean =>
      result.status === "failed" || states.stateAt(request) === State.done;
    const values = new Map<StepResult, AnswerValue>();
    for (const [answers, list] of wanted) {
      await readValues(this.#ranges, answers, list, (answer, value) => {
        const { result, request } = answer;
        if (states.objects(request) && routeOf(plan, request).origin === "judge") {
          result.error += ` ${objectionIn(states.textOf(request, value), VERDICT_SCHEMA)}`;
          return;
        }
        if (states.stateAt(request) === State.done) {
          if (answer.valueLength === 0) throw new DamagedBlob(answersKey(answers));
          result.text = states.textOf(request, value);
          result.media = value.media ?? NO_MEDIA;
        } else {
          const fault = states.wasRejected(request) ? judge(value, schemaOf(plan, request)) : undefined;
          result.error = fault ? errorText(fault) : (value.error ?? result.error);
        }
        if (!isShown(answer)) return;
        result.runId = value.runId ?? "";
        if (resultLines && (value.media || value.hidesLine)) values.set(result, value);
      });
      if (!resultLines) continue;
      const lines = await readLines(this.#ranges, answers, list);
      for (const [at, answer] of list.entries())
        if (lines[at] && isShown(answer) && !values.get(answer.result)?.hidesLine) answer.result.line = lines[at];
    }
    if (values.size === 0) return yield piece;
    // With its media inline a line is megabytes long, so each goes out alone and is then let go.
    for (const row of piece) {
      const [result] = row.results as [StepResult];
      const value = values.get(result);
      const line = value && result.line ? await withMediaInline(this.#blobs, result.line, value) : result.line;
      yield [{ ...row, results: [{ ...result, line }] }];
    }
  }
}

function within(wanted: Wanted, start: number, end: number): Wanted {
  const parts = [...wanted].map(
    ([answers, list]) => [answers, list.filter(({ row }) => row >= start && row < end)] as const,
  );
  return new Map(parts.filter(([, list]) => list.length > 0));
}

function errorText({ code, message }: AnswerFault): string {
  return `${code}: ${message}`;
}
