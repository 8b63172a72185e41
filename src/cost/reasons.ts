import { Cause, type Changes, WAS_DONE } from "../cells/changes.ts";
import type { Selection } from "../cells/selection.ts";
import { routeOf } from "../plan/plan.ts";
import { State } from "../plan/requests/request-states.ts";
import { formatCount } from "../problems/format-amounts.ts";

/** Why a step's requests would be sent. The numbers add up to its `requests`. */
export interface SendReasons {
  new_rows: number;
  changed_rows: number;
  /** Of the changed rows, how many differ in each column. The commonest is first. */
  changed_columns: { column: string; count: number }[];
  step_changed: number;
  /** Where the step changed, such as `prompt`. */
  changed_keys: string[];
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
    const counts = { new_rows: 0, changed_rows: 0, step_changed: 0, retried: 0, unsent: 0 };
    const reasons = {
      ...counts,
      changed_columns: [],
      changed_keys: known?.steps[step]?.changedKeys ?? [],
    } as SendReasons;
    return { reasons, replaces: 0, kept: known?.steps[step]?.kept ?? 0 };
  });
  const isCounted = new Uint8Array(plan.requests.length);
  selection.eachSendable((position) => {
    const request = plan.chains.latest(position);
    const owner = states.ownerOf(request);
    if (isCounted[owner]) return;
    isCounted[owner] = 1;
    const step = steps[position % steps.length] as StepReasons;
    const { reasons } = step;
    const marked = changes === "first" ? Cause.newRow : (known?.causes[position] ?? Cause.carried);
    const cause = marked & ~WAS_DONE;
    if (marked & WAS_DONE) step.replaces++;
    if (states.state[owner] !== State.pending) return;
    if (request !== position) return void reasons.retried++;
    if (cause === Cause.newRow) reasons.new_rows++;
    else if (cause === Cause.carried) reasons.unsent++;
    else if (cause === Cause.changedStep) reasons.step_changed++;
    else {
      reasons.changed_rows++;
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
    [counts.retried, "retried"],
    [counts.unsent, "left by an earlier run"],
  ];
  return parts.flatMap(([count, why]) => (count > 0 ? `${formatCount(count)} ${why}` : [])).join(", ");
}
