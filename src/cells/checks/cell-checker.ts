import { setImmediate } from "node:timers/promises";
import type { Blobs } from "../../blobs/blobs.ts";
import type { AnswerCheck } from "../../connectors/sinks/answer-check.ts";
import { outputAnswerChecks } from "../../connectors/sinks/output-answer-checks.ts";
import { cellCount } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { CellView } from "../cell-view.ts";
import { inputRowsOf } from "../input-rows.ts";
import { readResults } from "../result-reader.ts";
import { FailedChecks } from "./failed-checks.ts";
import { stepAnswerCheck } from "./step-answer-check.ts";

/** Checks that share one reading of the rows: those of one step, or those of all the outputs. */
interface Reading {
  checks: AnswerCheck[];
  /** The step whose own checks these are. */
  step: number | undefined;
  /** The steps whose answers they read. */
  steps: number[];
  /** By row, the label of the answers that were last checked there, or 0. */
  checked: Uint32Array;
}

/**
 * Puts the answers that a job's cells would show through the job's checks. Nothing of it is stored, and every process
 * comes to the same verdicts, in whatever order it saw the batches settle.
 */
export class CellChecker {
  readonly #blobs: Blobs;
  readonly #cells: CellView;
  readonly #readings: Reading[];
  /** By row, a label of all its requests. Only where a verdict rests on two steps, and so may change with either's answer. */
  readonly #rowLabels: Uint32Array | undefined;
  #failed: FailedChecks;

  constructor(blobs: Blobs, cells: CellView) {
    const { plan } = cells;
    this.#blobs = blobs;
    this.#cells = cells;
    this.#failed = new FailedChecks(cellCount(plan));
    const reading = (given: AnswerCheck[], step?: number): Reading[] => {
      const checks = given.filter(({ reads }) => reads.length > 0);
      const steps = [...new Set(checks.flatMap(({ reads }) => reads.flat()))];
      return checks.length > 0 ? [{ checks, step, steps, checked: new Uint32Array(plan.rowCount) }] : [];
    };
    this.#readings = [
      ...plan.layout.steps.flatMap((_, step) => reading([stepAnswerCheck(cells, step)], step)),
      ...reading(outputAnswerChecks(plan.layout, inputRowsOf(blobs, plan))),
    ];
    const reads = this.#readings.flatMap(({ checks }) => checks).flatMap((check) => check.reads);
    this.#rowLabels = reads.some((steps) => new Set(steps).size > 1) ? new Uint32Array(plan.rowCount) : undefined;
  }

  /**
   * Checks what has come in. A cell whose answer fails falls back on its earlier ones, which are checked in the next
   * round. A round counts only once it is whole, so each row is judged on what its cells held at its start.
   */
  async catchUp(): Promise<FailedChecks> {
    if (this.#rowLabels) this.#forgetChangedRows(this.#rowLabels);
    for (;;) {
      const cells = this.#cells.under(this.#failed);
      const due = this.#readings.flatMap((reading) => {
        const candidates = candidatesOf(cells, reading.step);
        const unchecked = uncheckedRows(candidates, reading);
        return unchecked.rows.length > 0 ? [{ reading, candidates, ...unchecked }] : [];
      });
      if (due.length === 0) return this.#failed;
      const failed = this.#failed.copy();
      for (const { reading, candidates, rows } of due) await this.#check(candidates, reading, rows, failed);
      for (const { reading, labels } of due) reading.checked = labels;
      // Where nothing has failed, no cell shows another answer.
      if (failed.version === this.#failed.version && cells.version === due[0]?.candidates.version) return this.#failed;
      this.#failed = failed;
    }
  }

  async #check(
    cells: CellView,
    { checks, step, steps }: Reading,
    rows: Uint32Array,
    failed: FailedChecks,
  ): Promise<void> {
    const { plan, states, leaders } = cells;
    const isOwn = step !== undefined;
    const requestAt = (index: number, nth: number): number => cells.candidateAt(index * plan.layout.steps.length + nth);
    for await (const piece of readResults(this.#blobs, cells, rows, isOwn ? steps : undefined)) {
      for (const check of checks) {
        for (const failure of await check.failures(piece, requestAt)) {
          const position = failure.index * plan.layout.steps.length + failure.step;
          const request = requestAt(failure.index, failure.step);
          if (request >= 0 && (isOwn || !states.wasJudged(request)))
            failed.add(leaderOf(leaders, position), states.ownerOf(request), failure);
        }
      }
      await setImmediate();
    }
  }

  /** Such a row is checked from the start again, and so is each row that shares a failed group with it. */
  #forgetChangedRows(labels: Uint32Array): void {
    const { plan, states, leaders } = this.#cells;
    const { chains, rowCount } = plan;
    const width = plan.layout.steps.length;
    const [before, failed] = [this.#failed, this.#failed.copy()];
    const isForgotten = new Uint8Array(rowCount);
    const forget = (row: number): void => {
      isForgotten[row] = 1;
      for (let position = row * width; position < (row + 1) * width; position++) {
        if (!before.has(leaderOf(leaders, position))) continue;
        failed.forget(leaderOf(leaders, position));
        for (const { checked } of this.#readings) checked[row] = 0;
      }
    };
    for (let row = 0; row < rowCount; row++) {
      let label = 0;
      for (let position = row * width; position < (row + 1) * width; position++)
        for (let request = chains.latest(position); request >= 0; request = chains.before(request))
          label = withNumber(label, 2 * request + Number(states.stateAt(request) === State.done));
      if (labels[row] !== label) forget(row);
      labels[row] = label;
    }
    for (let version = before.version; leaders && version !== failed.version; ) {
      version = failed.version;
      for (let position = 0; position < leaders.length; position++) {
        const [row, leader] = [Math.floor(position / width), leaderOf(leaders, position)];
        if (!isForgotten[row] && before.has(leader) && !failed.has(leader)) forget(row);
      }
    }
    this.#failed = failed;
  }
}

/**
 * The cells as if each showed its candidate. The own checks of `step` read the row that its request was made from, so
 * a leader whose row is invalid is given its group's answer.
 */
function candidatesOf(cells: CellView, step: number | undefined): CellView {
  const { plan, states, leaders, version } = cells;
  const ofGroups = new Map<number, number>();
  if (leaders && step !== undefined) {
    for (let position = step; position < leaders.length; position += plan.layout.steps.length) {
      const leader = leaderOf(leaders, position);
      const request = leader !== position && cells.candidateAt(leader) < 0 ? cells.candidateAt(position) : -1;
      if (request >= 0) ofGroups.set(leader, request);
    }
  }
  const candidateAt = (position: number): number => ofGroups.get(position) ?? cells.candidateAt(position);
  return {
    plan,
    states,
    leaders,
    version,
    candidateAt,
    resolve(position) {
      const request = candidateAt(position);
      return request < 0 ? cells.resolve(position) : { status: "done", request, latest: State.done };
    },
    askedAt: (position) => cells.askedAt(position),
    faultAt: (position) => cells.faultAt(position),
    under: (failed) => cells.under(failed),
  };
}

/** The rows that have an answer to check, and what the reading's `checked` is to be afterwards. */
function uncheckedRows(cells: CellView, { step, steps, checked }: Reading): { rows: Uint32Array; labels: Uint32Array } {
  const { plan, states, leaders } = cells;
  const [rows, labels] = [new Uint32Array(plan.rowCount), checked.slice()];
  let count = 0;
  for (let row = 0; row < plan.rowCount; row++) {
    const first = row * plan.layout.steps.length;
    if (step !== undefined && leaders?.[first + step]) continue;
    let [label, hasAnswer] = [0, false];
    for (const each of steps) {
      const request = cells.candidateAt(first + each);
      label = withNumber(label, request);
      // The outputs leave the verdicts of format 1 as they were.
      hasAnswer ||= request >= 0 && (step === undefined ? !states.wasJudged(request) : each === step);
    }
    if (!hasAnswer || labels[row] === label) continue;
    labels[row] = label;
    rows[count++] = row;
  }
  return { rows: rows.subarray(0, count), labels };
}

/** A change to any one of a label's numbers changes it. */
function withNumber(label: number, number: number): number {
  return (Math.imul(label, 0x9e3779b1) + number + 1) >>> 0;
}
