import type { Selection } from "../cells/selection.ts";
import { inputColumnsIn } from "../plan/pipeline/step-graph.ts";
import type { Plan, Route } from "../plan/plan.ts";
import { cellCount, isFollowUp, routeOf } from "../plan/plan.ts";
import { Field } from "../plan/requests/request-table.ts";
import type { RequestSizes } from "./route-costs.ts";

/** Until this many of a step's cells have settled, one answer in ten is taken to need a repair. */
const [ENOUGH_SETTLED, USUAL_SHARE] = [20, 0.1];
/** A judge's instructions and schema. */
const JUDGE_BYTES = 700;

/**
 * The sizes of a route's awaited requests. A follow-up has no placeholder, so it is sized by its cell's own request: a
 * repair is that again under the highest cap that it could get, and a judge that reads the row is taken to read as much of it.
 */
export function sizesOn(plan: Plan, route: Route): RequestSizes {
  const { requests, layout } = plan;
  if (!isFollowUp(route)) return requests;
  const { max_output_tokens: cap = 0, prompt = "", images } = route.options;
  if (route.origin === "repair") {
    const get: RequestSizes["get"] = (position, field) =>
      field === Field.maxOutputTokens
        ? (cap || requests.get(position, field)) * 2 ** (route.round ?? 1)
        : requests.get(position, field);
    return { get };
  }
  const readsRow = inputColumnsIn(prompt, layout.columns, route.reads).length > 0;
  const fixed: Partial<Record<Field, number>> = {
    [Field.items]: 1,
    [Field.maxOutputTokens]: cap,
    [Field.attachments]: [images ?? []].flat().length,
  };
  return {
    get(position, field) {
      if (field !== Field.textBytes && field !== Field.wireBytes) return fixed[field] ?? 0;
      return JUDGE_BYTES + prompt.length + (readsRow ? requests.get(position, Field.textBytes) : 0);
    },
  };
}

/** The share of a route's awaited requests that is expected to be sent. */
export function expectedShare({ cells, plan }: Selection, route: Route): number {
  if (route.origin !== "repair") return 1;
  const { steps } = plan.layout;
  let [answered, repaired] = [0, 0];
  for (
    let position = steps.findIndex(({ name }) => name === route.step);
    position < cellCount(plan);
    position += steps.length
  ) {
    const isRepaired = routeOf(plan, plan.chains.latest(position))?.origin === "repair";
    if (isRepaired) repaired++;
    if (isRepaired || cells.resolve(position).status === "done") answered++;
  }
  return (answered < ENOUGH_SETTLED ? USUAL_SHARE : repaired / answered) ** (route.round ?? 1);
}
