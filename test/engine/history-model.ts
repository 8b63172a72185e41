import assert from "node:assert/strict";
import type { Json, Simulator } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { schemaAnswerFor } from "../../src/simulator/answers/schema-answer.ts";
import type { HistoryJob, Row } from "./history-job.ts";
import { FIX_VERB, type HistoryStep, inputsOf, letsIn, promptOf, SCHEMA, TRIAL_VERB } from "./history-steps.ts";

/** One job's value for one row and step, under one prompt. A row or a step that changes back has its cell again. */
export interface Cell {
  title: string;
  job: HistoryJob;
  row: Row;
  step: number;
  prompt: string;
  fixPrompt: string;
  /** Cells of two jobs that have the same can share a purchase. */
  request: string;
  /** As the job's results last showed it. Unset while they do not hold it. */
  status?: string;
  error?: string;
  /** Set once it has been seen done. Under a schema, it is JSON. */
  value?: string;
  /** Whether that answers `fixPrompt`. */
  holdsFix?: boolean;
  /** Whether it has been in the results and then out of them. */
  hasLeft?: boolean;
  /** Whether it began with the value that its row had before an edit, and so needs no purchase. */
  isInherited?: boolean;
  /** Whether a redo with `set` has been asked for. */
  isFixed: boolean;
  /** How many more times its value may change. */
  redos: number;
}

/** A retry of a row's later step, whose prompt is known only once its inputs are in. */
interface Wish {
  place: string;
  isFix: boolean;
  /** The cells that it has been allowed for. */
  cells: Set<Cell | undefined>;
  /** Any other prompt has never been bought, so its first purchase is all that the retry needs. */
  earlierPrompts: Set<string>;
}

/** By step, a cell's value, or `SKIPPED`. Unset while there is neither. */
type Values = (string | undefined)[];
const SKIPPED = "";
/** By the status of an input that is not done, that of a cell which reads it. */
const PASSED_ON: Record<string, string> = { pending: "pending", failed: "blocked", blocked: "blocked" };

/** What the users of a history have asked for and seen, and so what the ledger may show and the provider may bill. */
export class HistoryModel {
  readonly #simulator: Simulator;
  readonly #cells = new Map<string, Cell>();
  /** By place, the cell that the results last had there. */
  readonly #lastAt = new Map<string, Cell>();
  #wishes: Wish[] = [];
  /** By prompt, the purchases that retries have asked for. */
  readonly #askedAgain = new Map<string, number>();
  /** How many requests with the trials' prompt may be billed in all. */
  #trialRequests = 0;

  constructor(simulator: Simulator) {
    this.#simulator = simulator;
  }

  /** By step. There is none where it is skipped, or until its inputs have been seen. */
  cellsAt(job: HistoryJob, row: Row): (Cell | undefined)[] {
    const values: Values = [];
    return job.steps.map((_, step) => {
      const cell = this.#cellFor(job, row, job.steps, values);
      values[step] = typeof cell === "object" ? cell.value : cell;
      return cell || undefined;
    });
  }

  /** Those of the job's file and definition as they now are. */
  cellsOf(job: HistoryJob): Cell[] {
    return job.rows.flatMap((row) => this.cellsAt(job, row).flatMap((cell) => cell ?? []));
  }

  /** Any command that plans may buy each cell once. */
  allowRun(job: HistoryJob): void {
    this.cellsOf(job);
    if (job.steps.some(({ verb }) => verb === TRIAL_VERB)) this.#trialRequests = Infinity;
  }

  /**
   * For a trial that has just run. No results show its answers, so a later step may have read any that was billed.
   * `isRetry` buys the sample's failures again, and no results show which those are either.
   */
  allowTrial(job: HistoryJob, steps: HistoryStep[], sample: number, isRetry = false): void {
    for (const row of job.rows) {
      const inForce = this.cellsAt(job, row);
      const cells = new Set<Cell>();
      const follow = (values: Values) => {
        const step = steps[values.length];
        if (!step) return;
        const cell = this.#cellFor(job, row, steps, values);
        if (typeof cell !== "object") return follow([...values, cell]);
        if (!inForce.includes(cell)) cells.add(cell);
        const isKnown = cell.value !== undefined && inForce.includes(cell);
        const answers = isKnown ? [cell.value] : [cell.prompt, cell.fixPrompt].flatMap((p) => this.#answersTo(step, p));
        for (const answer of answers.length > 0 ? answers : [undefined]) follow([...values, answer]);
      };
      follow([]);
      for (const cell of cells) this.#grantWishes(cell);
      for (const cell of isRetry ? cells : []) this.#askAgainFor(cell);
    }
    this.#trialRequests += sample * steps.filter(({ verb }) => verb === TRIAL_VERB).length;
  }

  /** A bare retry buys failed cells again, and no failed redo. `resendUnknown` also buys what is still unanswered. */
  allowRetry(job: HistoryJob, resendUnknown: boolean): void {
    for (const row of job.rows) {
      const cells = this.cellsAt(job, row);
      for (const [step, cell] of cells.entries()) {
        // A row that no results have shown may find its inputs done, and its own request failed, in another job.
        if (!cell && cells[0]?.status === undefined) this.#wish(job, row, step, false);
        if (!cell) continue;
        const mayHaveFailed = cell.value === undefined && cell.status !== "pending";
        if (mayHaveFailed || (resendUnknown && (cell.value === undefined || cell.redos > 0))) this.#askAgainFor(cell);
      }
    }
  }

  allowRedo(job: HistoryJob, row: Row, step: number, isFix: boolean): void {
    const cell = this.cellsAt(job, row)[step];
    const wasFixed = this.#lastAt.get(placeOf(job, row, step))?.isFixed ?? false;
    if (inputsOf(job.steps[step] as HistoryStep).length > 0) this.#wish(job, row, step, isFix || wasFixed, cell);
    if (!cell) return;
    cell.redos++;
    cell.isFixed ||= isFix;
    if (isFix) this.#askAgain(cell.fixPrompt);
    else this.#askAgainFor(cell);
  }

  /** Once a whole run has finished, no redo of its rows is still to come, except of a cell that lacks an input. */
  endRedos(job: HistoryJob): void {
    for (const cell of this.cellsOf(job)) {
      cell.redos = 0;
      this.#wishes = this.#wishes.filter(({ place }) => place !== placeOf(job, cell.row, cell.step));
    }
  }

  /** Takes in a job's results, and throws if a cell holds what it should not. */
  observe(job: HistoryJob, rows: Record<string, Json>[]): void {
    const shownBefore = [...this.#cells.values()].filter((cell) => cell.job === job && cell.status !== undefined);
    for (const cell of shownBefore) cell.status = undefined;
    const holders = new Map<string, string>();
    for (const columns of rows) {
      const row = { label: columns[job.labelColumn] as string, name: columns.Name as string };
      const statusOf = (step: number) => columns[`step${step}_status`] as string;
      const values: Values = [];
      for (const [index, step] of job.steps.entries()) {
        const [status, shown] = [statusOf(index), shownValue(columns, index, step)];
        assert(status === "done" || !shown, `${placeOf(job, row, index)} is ${status}, and holds "${shown}"`);
        const lacking = inputsOf(step)
          .map(statusOf)
          .flatMap((input) => PASSED_ON[input] ?? (input === "skipped" && !step.when ? input : []));
        const cell = lacking.length > 0 ? undefined : this.#cellFor(job, row, job.steps, values);
        const expected = cell ? ["done", "failed", "pending"] : cell === SKIPPED ? ["skipped", "pending"] : lacking;
        assert(expected.includes(status), `${placeOf(job, row, index)} is ${status}, and should be ${expected}`);
        values[index] = status === "skipped" ? SKIPPED : shown || undefined;
        if (!cell) continue;
        this.#arrive(cell);
        cell.status = status;
        cell.error = (columns[`step${index}_error`] ?? "") as string;
        if (status !== "done") {
          assert(cell.value === undefined, `${cell.title} was done, and is now ${status}`);
          continue;
        }
        this.#observeValue(cell, step, shown);
        // While a cell is away, another may get its answer for nothing, and each then keeps what it has.
        if (job.sharesIdentical || cell.hasLeft || step.hasSchema) continue;
        assert(!holders.has(shown), `${cell.title} and ${holders.get(shown)} hold "${shown}"`);
        holders.set(shown, cell.title);
      }
    }
    for (const cell of shownBefore) cell.hasLeft ||= cell.status === undefined;
  }

  /** Throws if a prompt has been billed more often than it was asked for. */
  checkBill(jobs: HistoryJob[]): void {
    let trialRequests = 0;
    for (const [prompt, times] of this.#simulator.billedPrompts()) {
      const asking = [...this.#cells.values()].filter((cell) => cell.prompt === prompt && !cell.isInherited);
      let allowed = this.#askedAgain.get(prompt) ?? 0;
      for (const request of new Set(asking.map((cell) => cell.request))) {
        // Jobs share requests, so together they need as many as the one that needs the most.
        const needed = jobs.map((job) => {
          const cells = asking.filter((cell) => cell.job === job && cell.request === request);
          return job.sharesIdentical ? new Set(cells.map(({ step }) => step)).size : cells.length;
        });
        // A pipeline numbers identical rows before it knows which of them will ask this, so two jobs' may not be the same.
        const inAll = needed.reduce((sum, count) => sum + count);
        const numbers = asking.map((cell) => (cell.request === request ? this.#rowsLike(cell) : 0));
        allowed += Math.max(...needed, Math.min(inAll, Math.max(...numbers)));
      }
      assert(times <= allowed, `"${prompt}" was billed ${times} times, and asked for ${allowed} times`);
      if (prompt.startsWith(TRIAL_VERB)) trialRequests += times;
    }
    assert(trialRequests <= this.#trialRequests, `Trials of ${this.#trialRequests} were billed ${trialRequests}`);
  }

  /** Throws if anything billed since `before` is of no use to the job's cells, as one made from a replaced input is. */
  checkNoWaste(job: HistoryJob, before: ReadonlyMap<string, number>): void {
    const shown = [...this.#cells.values()].filter((cell) => cell.job === job && cell.status !== undefined);
    for (const [prompt, times] of this.#simulator.billedPrompts()) {
      const isOfUse = shown.some((cell) => prompt === cell.prompt || (cell.isFixed && prompt === cell.fixPrompt));
      assert(isOfUse || times === before.get(prompt), `"${prompt}" was bought, and no cell of ${job.input} asks it`);
    }
  }

  /** That of the step after `values`. */
  #cellFor(job: HistoryJob, row: Row, steps: HistoryStep[], values: Values): Cell | typeof SKIPPED | undefined {
    const index = values.length;
    const step = steps[index] as HistoryStep;
    const inputs = inputsOf(step).map((input) => values[input]);
    if (!step.when && inputs.includes(SKIPPED)) return SKIPPED;
    if (inputs.includes(undefined)) return undefined;
    function textOf(column: string) {
      const [, input, field] = /^step(\d)_?(.*)/.exec(column) ?? [];
      const value = input ? (values[Number(input)] as string) : row.name;
      return field && value ? String(JSON.parse(value)[field]) : value;
    }
    if (!letsIn(step, textOf)) return SKIPPED;
    const prompt = promptOf(step, textOf);
    const title = `${placeOf(job, row, index)} (${row.name}) "${prompt}"`;
    // Rows with other names may make the same later request, and each has a purchase of its own.
    const request = JSON.stringify([step, inputs.length > 0 && !job.sharesIdentical && row.name]);
    const fixPrompt = promptOf({ ...step, verb: FIX_VERB }, textOf);
    if (!this.#cells.has(title))
      this.#cells.set(title, { title, job, row, step: index, prompt, fixPrompt, request, isFixed: false, redos: 0 });
    return this.#cells.get(title);
  }

  /** How many rows of that name a cell's job has had, if it is a pipeline that gives each its own answer. */
  #rowsLike({ job, row }: Cell): number {
    if (!job.isPipeline || job.sharesIdentical) return 0;
    const cells = [...this.#cells.values()].filter((cell) => cell.job === job && cell.row.name === row.name);
    return new Set(cells.map((cell) => cell.row.label)).size;
  }

  /** A cell that the results show takes over from the one that was in its place. */
  #arrive(cell: Cell): void {
    const place = placeOf(cell.job, cell.row, cell.step);
    const last = this.#lastAt.get(place);
    this.#lastAt.set(place, cell);
    // An edit after which the inputs come back the same renews nothing, if the row has an id to be known by.
    if (last !== cell && last?.prompt === cell.prompt && last.value && cell.job.labelColumn === "SKU") {
      const { value, holdsFix, isFixed, redos } = last;
      cell.isInherited ??= !cell.hasLeft;
      Object.assign(cell, { value, holdsFix, isFixed, redos, hasLeft: true });
    }
    this.#grantWishes(cell);
  }

  #grantWishes(cell: Cell): void {
    const place = placeOf(cell.job, cell.row, cell.step);
    for (const wish of this.#wishes.filter((each) => each.place === place && !each.cells.has(cell))) {
      wish.cells.add(cell);
      cell.redos++;
      cell.isFixed ||= wish.isFix;
      if (cell.isFixed) this.#askAgain(cell.fixPrompt);
      if (wish.earlierPrompts.has(cell.prompt)) this.#askAgain(cell.prompt);
    }
  }

  #wish(job: HistoryJob, row: Row, step: number, isFix: boolean, cell?: Cell): void {
    const earlierPrompts = new Set([...this.#cells.values()].map(({ prompt }) => prompt));
    this.#wishes.push({ place: placeOf(job, row, step), isFix, cells: new Set([cell]), earlierPrompts });
  }

  #observeValue(cell: Cell, step: HistoryStep, value: string): void {
    const holdsFix = cell.isFixed && this.#answersTo(step, cell.fixPrompt).includes(value);
    assert(holdsFix || this.#answersTo(step, cell.prompt).includes(value), `${cell.title} got "${value}"`);
    if (cell.value !== undefined && value !== cell.value) {
      assert(cell.redos-- > 0, `${cell.title} changed unasked from "${cell.value}" to "${value}"`);
    }
    Object.assign(cell, { value, holdsFix });
  }

  /** Those that have been billed. */
  #answersTo({ hasSchema, provider }: HistoryStep, prompt: string): string[] {
    const length = this.#simulator.timesBilled(prompt);
    if (hasSchema) return length > 0 ? [JSON.stringify(schemaAnswerFor(prompt, SCHEMA))] : [];
    const texts = Array.from({ length }, (_, nth) => answerFor(prompt, nth + 1));
    return provider === "sume" ? texts.map((text) => JSON.stringify({ text })) : texts;
  }

  /** Until a fix has been seen, it may not have been recorded, so either prompt may be the one that is sent. */
  #askAgainFor({ prompt, fixPrompt, isFixed, holdsFix }: Cell): void {
    if (isFixed) this.#askAgain(fixPrompt);
    if (!holdsFix) this.#askAgain(prompt);
  }

  #askAgain(prompt: string): void {
    this.#askedAgain.set(prompt, (this.#askedAgain.get(prompt) ?? 0) + 1);
  }
}

function placeOf(job: HistoryJob, { label }: Row, step: number): string {
  return `${job.input} ${label} step${step}`;
}

function shownValue(columns: Record<string, Json>, index: number, { hasSchema }: HistoryStep): string {
  const [text, flag] = [columns[`step${index}_text`], columns[`step${index}_flag`]];
  if (hasSchema) return text || flag ? JSON.stringify({ text, flag }) : "";
  return (columns[`step${index}`] ?? "") as string;
}
