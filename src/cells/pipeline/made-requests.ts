import type { Plan, Route } from "../../plan/plan.ts";
import { routeOf } from "../../plan/plan.ts";
import type { RequestChains } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field } from "../../plan/requests/request-table.ts";
import type { CellView } from "../cell-view.ts";

/** The requests of a later step's cell that could be sent, the oldest first: no placeholder, and no record of a skip. */
export function madeRequests({ chains, requests }: Plan, position: number): number[] {
  if (chains.latest(position) === position) return [];
  const placeholders = chains.of(position).filter((request) => request === position || isWish(chains, request));
  const isPlaceholder = (request: number): boolean =>
    placeholders.some((each) => requests.isSameAs(request, requests, each));
  return chains.of(position).filter((request) => requests.isRequest(request) && !isPlaceholder(request));
}

/** The `Made` of a placeholder that asks for a redo, on its route, once the cell's inputs are in. */
export const WISHED = [0, 0, 3, 3] as const;

export function wishFor({ requests }: Plan, position: number, route: number): Uint32Array {
  const record = requests.records(position, 1);
  record[Field.route] = route;
  return record;
}

export function isWish(chains: RequestChains, request: number): boolean {
  return WISHED.every((word, at) => chains.madeWord(request, at) === word);
}

/** Of some of a cell's requests, each answer once, and the last whatever has become of it, with the one that it repairs. */
export function worthKeeping({ states, plan }: Pick<CellView, "states" | "plan">, requests: number[]): number[] {
  const owners = requests.map((request) => states.ownerOf(request));
  return requests.filter(
    (request, nth) =>
      nth === requests.length - 1 ||
      (nth === requests.length - 2 && routeOf(plan, requests[nth + 1] as number).origin === "repair") ||
      (states.stateAt(request) === State.done && owners.lastIndexOf(owners[nth] as number) === nth),
  );
}

/** The settings of a redo that has not been sent hold for whatever its inputs turn out to be. */
export function isRedoWaiting({ plan, states }: CellView, position: number): boolean {
  const latest = plan.chains.latest(position);
  return states.stateAt(latest) === State.pending && routeOf(plan, latest).origin === "redo";
}

/** The request that began an attempt, of which this one is itself the first or a repair. */
export function firstOfAttempt(plan: Plan, request: number): number {
  let first = request;
  while (routeOf(plan, first)?.origin === "repair") first = plan.chains.before(first);
  return first;
}

/** Whether a route is that of kept cells, and lacks a result that the step's own route reads. */
export function readsLess({ origin, reads }: Route, own: Route): boolean {
  return origin === "earlier" && (own.reads ?? []).some((column) => !reads?.includes(column));
}
