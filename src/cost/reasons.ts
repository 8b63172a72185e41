import { Cause, type Changes, WAS_DONE } from "../cells/changes.ts";
import { isRedoWaiting } from "../cells/pipeline/made-requests.ts";
import type { Selection } from "../cells/selection.ts";
import { StepGraph } from "../plan/pipeline/step-graph.ts";
import { routeOf } from "../plan/plan.ts";
import { Made } from "../plan/requests/request-chains.ts";
import { State } from "../plan/requests/request-states.ts";
import { formatCount } from "../problems/format-amounts.ts";

/** Why a step's requests would be sent. The numbers add up to its `requests`. */
interface SendReasons {
  new_rows: number;
  changed_rows: number;
  /** Of the changed rows, how many differ in each column. The commonest is first. */
  changed_columns: { column: string; count: number }[];
  step_changed: number;
  /** Where the step changed, such as `prompt`. */
  changed_keys: string[];
  /** Because the result of a step that it reads has changed, or may. */
  input_changed: number;
  /** Verdicts, and repairs of answers that have failed already. */
  judged: number;
  repaired: number;
  /** Asked for by a retry. */
  retried: number;
  /** Left by an earlier run. */
  unsent: number;
}

export interface StepReasons {
  reasons: SendReasons;
  /** Done cells whose values the run replaces, other than by a retry. Some may have been bought already, by a trial. */
  replaces: number;
  /** Done cells that stay though the step has changed. */
  kept: number;
}

const COLUMNS_SHOWN = 4;

/** For each step. `changes` is absent for a plan that is in force already, and "first" for a job's first. */
export function reasonsToSend(selection: Selection, changes: Changes | "first" | undefined): StepReasons[] {
  const { plan, states } = selection;
  const known = changes === "first" ? undefined : changes;
  const steps = plan.layout.steps.map((_, step) => {
    const counts = {
      new_rows: 0,
      changed_rows: 0,
      step_changed: 0,
      input_changed: 0,
      judged: 0,
      repaired: 0,
      retried: 0,
      unsent: 0,
    };
    const reasons = {
      ...counts,
      changed_columns: [],
      changed_keys: known?.steps[step]?.changedKeys ?? [],
    } as SendReasons;
    return { reasons, replaces: 0, kept: known?.steps[step]?.kept ?? 0 };
  });
  const graph = StepGraph.of(plan.layout);
  const isCounted = new Uint8Array(plan.requests.length);
  selection.eachSendable((position) => {
    const owner = selection.requestAt(position);
    const ofStep = (steps[position % steps.length] as StepReasons).reasons;
    for (const route of selection.followUpsAt(position)) if (plan.routes[route]?.origin === "judge") ofStep.judged++;
    const origin =
      owner >= 0 && !isCounted[owner] && states.state[owner] === State.pending && routeOf(plan, owner).origin;
    if (origin === "judge" || origin === "repair") {
      ofStep[origin === "judge" ? "judged" : "repaired"]++;
      isCounted[owner] = 1;
    }
    const isFirst = owner >= 0 && !isCounted[owner];
    const awaited = selection.awaitedAt(position);
    if (!isFirst && awaited === 0) return;
    if (isFirst) isCounted[owner] = 1;
    const nth = position % steps.length;
    const step = steps[nth] as StepReasons;
    const { reasons } = step;
    const marked = changes === "first" ? Cause.newRow : (known?.causes[position] ?? Cause.carried);
    const cause = marked & ~WAS_DONE;
    const count = awaited + Number(isFirst && states.state[owner] === State.pending);
    const past = graph.growsAsItRuns(nth)
      ? pastOf(selection, position)
      : plan.chains.latest(position) === position
        ? "none"
        : "retried";
    // A later cell whose request turned out the same has kept its value.
    if (marked & WAS_DONE ? count > 0 || !graph.isLater(nth) : known && count > 0 && past === "answered")
      step.replaces++;
    if (count === 0) return;

    if (past === "retried") reasons.retried += count;
    else if (cause === Cause.newRow && (past === "none" || changes !== "first")) reasons.new_rows += count;
    else if (cause === Cause.carried || cause === Cause.newRow)
      reasons[past === "answered" ? "input_changed" : "unsent"] += count;
    else if (cause === Cause.changedStep) reasons.step_changed += count;
    else {
      reasons.changed_rows += count;
      const local = routeOf(plan, position).options.files === undefined ? "(local image)" : "(local file)";
      const columns = cause === Cause.changedImages ? [local] : known?.columnSets[cause - Cause.changedRow - 1];
      for (const column of columns ?? []) {
        const listed = reasons.changed_columns.find((each) => each.column === column);
        if (listed) listed.count++;
        else reasons.changed_columns.push({ column, count: 1 });
      }
    }
  });
  for (const { reasons } of steps) reasons.changed_columns.sort((a, b) => b.count - a.count);
  return steps;
}

/** Whether a pipeline's cell is asked again by a retry, has had an answer from other inputs, or neither. */
function pastOf({ cells, plan, states }: Selection, position: number): "retried" | "answered" | "none" {
  const { chains } = plan;
  const latest = chains.latest(position);
  if (latest === position) return "none";
  const before = chains.before(latest);
  const isTry =
    states.stateAt(before) !== State.pending &&
    !states.isUnfinished(before) &&
    chains.haveSame(Made.sources, before, latest);
  if (isRedoWaiting(cells, position) || (states.stateAt(latest) === State.pending && isTry)) return "retried";
  return chains.of(position).some((request) => states.stateAt(request) === State.done && !states.isUnfinished(request))
    ? "answered"
    : "none";
}

/** Such as `12 new, 600 changed in "Title"`. */
export function reasonsText({ changed_columns: columns, changed_keys: keys, ...counts }: SendReasons): string {
  const named = columns
    .slice(0, COLUMNS_SHOWN)
    .map(({ column, count }) => `${columns.length > 1 ? `${formatCount(count)} ` : ""}in "${column}"`);
  const where =
    columns.length > 1
      ? ` (${named.join(", ")}${columns.length > COLUMNS_SHOWN ? ", …" : ""})`
      : ` ${named.join()}`.trimEnd();
  const parts: [number, string][] = [
    [counts.new_rows, "new"],
    [counts.changed_rows, `changed${where}`],
    [counts.step_changed, `because the step's ${new Intl.ListFormat("en-GB").format(keys)} changed`],
    [counts.input_changed, "because a result that it reads is renewed"],
    [counts.judged, "to judge"],
    [counts.repaired, "to repair"],
    [counts.retried, "retried"],
    [counts.unsent, "left by an earlier run"],
  ];
  return parts.flatMap(([count, why]) => (count > 0 ? `${formatCount(count)} ${why}` : [])).join(", ");
}
