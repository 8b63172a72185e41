import type { Blobs } from "../../blobs/blobs.ts";
import type { RowStatus, StepResult } from "../../connectors/sinks/job-results.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { cellCount } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { Cells } from "../cells.ts";
import { answerLabel } from "../pipeline/gates.ts";
import { readResults } from "../result-reader.ts";
import { Decided, withEarlier } from "./decision-log.ts";
import type { CellValue, Outcome, StoredValue } from "./decision-store.ts";
import type { Choice, ChoiceWithoutRow } from "./draft-decision.ts";
import { type EarlierAnswer, EarlierAnswers, labelOfAnswer } from "./earlier-answers.ts";
import type { Pin, Pins } from "./pins.ts";

/** The positions of some rows' cells, ascending, with one for each group. By default, of every row and step. */
export function chosenCells({ plan, leaders }: Cells, rows: number[] | undefined, step: string | undefined): number[] {
  const { steps } = plan.layout;
  const isTaken = new Uint8Array(cellCount(plan));
  const chosen: number[] = [];
  for (let nth = 0; nth < (rows?.length ?? plan.rowCount); nth++) {
    for (const [at, { name }] of steps.entries()) {
      const position = (rows?.[nth] ?? nth) * steps.length + at;
      const leader = leaderOf(leaders, position);
      if ((step ?? name) !== name || isTaken[leader]) continue;
      isTaken[leader] = 1;
      chosen.push(position);
    }
  }
  return chosen.sort((a, b) => a - b);
}

/** What a cell shows, as a decision keeps it. Nothing unless it is done. */
export function shownValue(
  cells: Cells,
  position: number,
  { status, text, media, runId }: StepResult,
): Choice["before"] {
  if (status !== "done") return undefined;
  const { request, pin } = cells.resolve(position);
  return pin?.outcome.value ?? { text, media, runId, label: labelOfAnswer(cells, request) };
}

/** For those of the cells that are done, and are not approved as they stand. */
export async function* approvals(blobs: Blobs, cells: Cells, positions: number[]): AsyncGenerator<Choice[]> {
  const due = positions.filter((position) => {
    const pin = cells.pinAt(position);
    return cells.resolve(position).status === "done" && (pin?.kind !== "approval" || pin.stale);
  });
  for await (const read of readCells(blobs, cells, due)) {
    yield read.flatMap(([position, result]) => {
      const value = shownValue(cells, position, result);
      const before = cells.resolve(position).pin?.outcome.before;
      return value ? { position: leaderOf(cells.leaders, position), value, before } : [];
    });
  }
}

/** For those of the cells that are approved. An edit or a restore under the approval pins the cell again. */
export function* withdrawnApprovals(cells: Cells, positions: number[]): Generator<Choice[]> {
  for (const at of positions) {
    const { kind, stale } = cells.pinAt(at) ?? {};
    if (kind !== "approval") continue;
    yield [
      { position: leaderOf(cells.leaders, at), ...withoutApproval(cells.resolve(at).pin as Pin, stale !== undefined) },
    ];
  }
}

/** The same for the approvals whose rows are away, which would otherwise come back with them. By default, of every step. */
export function withdrawnWithoutRow({ pins }: Cells, step: string | undefined): ChoiceWithoutRow[] {
  return [...(pins?.unplaced ?? [])].flatMap((entry): ChoiceWithoutRow[] => {
    const decided = new Decided((pins as Pins).log, entry);
    if (decided.kind !== "approval" || (step ?? decided.naming.step) !== decided.naming.step) return [];
    return [[decided, { ...withoutApproval(decided, decided.has("isStale")), inputs: decided.inputs }]];
  });
}

function withoutApproval(approval: Decided, isStale: boolean): Omit<Outcome, "cell"> {
  const under = withEarlier(approval).find((each) => each.kind !== "approval");
  const { value, before } = approval.outcome;
  const revertsTo = under?.kind === "restore" ? "restore" : value.isEdited ? "edit" : undefined;
  return revertsTo ? { value, before, revertsTo, isStale: isStale || undefined } : { value, isLifted: true };
}

/** For those of the cells that have had another value. One that has had none but its edit or approval is let go. */
export async function* restores(
  blobs: Blobs,
  cells: Cells,
  setup: JobSetup,
  positions: number[],
): AsyncGenerator<Choice[]> {
  const earlier = new EarlierAnswers(blobs, cells, setup);
  for await (const read of readCells(blobs, cells, positions)) {
    const answers = await earlier.at(read.map(([position]) => position));
    yield read.flatMap(([at, result], nth): Choice | [] => {
      const { status, pin } = cells.resolve(at);
      const position = leaderOf(cells.leaders, at);
      const before = shownValue(cells, at, result);
      const last = cells.pins?.at(position);
      // An edit with nothing before it was made in a cell that had no value.
      const older = pin?.has("isEdited") ? [] : answersBefore(result, answers[nth] ?? []);
      const value = pin?.outcome.before ?? (last && !pin ? letGo(last, older[0], status) : undefined);
      if (status !== "skipped" && value) return { position, value, before, isStale: !pin && last?.stale !== undefined };
      if (status !== "skipped" && status !== "blocked" && older[0]) {
        const same = older.filter((each) => isSameValue(each, older[0] as EarlierAnswer));
        const [isStale, inputs] = [same.every((each) => each.isOfOtherRow), same.find((each) => each.inputs)?.inputs];
        return { position, value: older[0], before, isStale, inputs };
      }
      if (!pin || pin.kind === "restore" || pin.kind === "lift") return [];
      // An approval that has held a value through a change of its step already shows the value from before that.
      const isAsBefore = !pin.has("isEdited") && !cells.pinAt(at)?.stale && cells.answerAt(at).status !== "done";
      return isAsBefore ? [] : { position, value: pin.outcome.value, isLifted: true };
    });
  }
}

/** For those of the cells that are pinned, and are to be redone. */
export function* lifts(cells: Cells, positions: number[]): Generator<Choice[]> {
  for (const position of positions) {
    if (!cells.isPinned(position)) continue;
    const { value, before } = (cells.resolve(position).pin as Pin).outcome;
    const answered = cells.plan.chains.of(position).filter((request) => cells.states.stateAt(request) === State.done);
    const had = answered.map((request) => answerLabel(cells.plan.requests, request, 0));
    yield [{ position: leaderOf(cells.leaders, position), value, before, had }];
  }
}

/** The results at ascending positions, a few at a time. */
async function* readCells(blobs: Blobs, cells: Cells, positions: number[]): AsyncGenerator<[number, StepResult][]> {
  const width = cells.plan.layout.steps.length;
  const indexes = positions.map((each) => Math.floor(each / width)).filter((index, nth, all) => index !== all[nth - 1]);
  let next = 0;
  for await (const rows of readResults(blobs, cells, indexes)) {
    const read: [number, StepResult][] = [];
    for (const { index, results } of rows)
      for (const [step, result] of results.entries())
        if (positions[next] === index * width + step) read.push([positions[next++] as number, result]);
    yield read;
  }
}

/** Of a cell's answers, the latest first: those that it showed before the value that it has. */
function answersBefore(shown: CellValue, answers: EarlierAnswer[]): EarlierAnswer[] {
  const older = answers.slice(answers.findIndex((each) => isSameValue(each, shown)) + 1);
  return older.filter((each) => !each.hasFailed && !isSameValue(each, shown));
}

/** The edit or restore that a lift let go, unless the cell has shown another answer between that and its value now. */
function letGo(
  { outcome: { value, had }, earlier }: Pin,
  answer: EarlierAnswer | undefined,
  status: RowStatus,
): StoredValue | undefined {
  if (!value.isEdited && earlier?.kind !== "restore") return undefined;
  if (!had) return status === "done" ? undefined : value;
  const isSince = answer && !had.includes(answer.asked) && !(answer.isPast && had.length === 0);
  return isSince ? undefined : value;
}

function isSameValue(one: CellValue, other: CellValue): boolean {
  const names = ({ media }: CellValue): string => media.map(({ name }) => name).join();
  return one.text === other.text && names(one) === names(other);
}
