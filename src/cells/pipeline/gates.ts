import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import type { Route } from "../../plan/plan.ts";
import { cellCount, routeOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import type { RequestTable } from "../../plan/requests/request-table.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { CellView } from "../cell-view.ts";
import { readsLess } from "./made-requests.ts";

/** How a cell of a later step stands with its inputs. Every other cell is `current`. */
export const Gate = {
  /** Its latest request was made from what its inputs show. */
  current: 0,
  /** Its inputs are in, and its request is yet to be made from them. */
  ready: 1,
  pending: 2,
  blocked: 3,
  skipped: 4,
} as const;
export type Gate = (typeof Gate)[keyof typeof Gate];

/** Added to a gate: some input has a request under way, so what it shows may yet change. */
const HELD = 8;
/** The label of the inputs of a request that has none. */
export const NO_SOURCES = [1, 1] as const;

/** Either half of what later steps know a request's answer by. */
export function answerLabel(requests: RequestTable, request: number, half: 0 | 1): number {
  return requests.word(request, half) ^ requests.word(request, half + 2);
}

/** Works out the gate of every cell from what its inputs hold. Nothing of it is stored. */
export class Gates {
  readonly #cells: CellView;
  readonly #graph: StepGraph;
  readonly #width: number;
  readonly #gates: Uint8Array;
  readonly #inputsByRoute = new WeakMap<Route, number[]>();
  /** What `#look` last found: the label of the requests that the inputs show. */
  readonly #sources = new Uint32Array(2);
  #version = -1;

  constructor(cells: CellView) {
    this.#cells = cells;
    this.#graph = StepGraph.of(cells.plan.layout);
    this.#width = cells.plan.layout.steps.length;
    this.#gates = new Uint8Array(cellCount(cells.plan));
  }

  at(position: number): Gate {
    this.#update();
    return ((this.#gates[position] as number) & ~HELD) as Gate;
  }

  isHeld(position: number): boolean {
    this.#update();
    return ((this.#gates[position] as number) & HELD) !== 0;
  }

  /** The `sources` of a request that is made now on a route, or nothing if the route's inputs are not all in. */
  sourcesOn(position: number, route: Route): number[] | undefined {
    this.#update();
    return (this.#look(position, route) & ~HELD) === Gate.ready ? [...this.#sources] : undefined;
  }

  #update(): void {
    if (this.#version === this.#cells.version) return;
    // An input is resolved through its own gate, which is up to date by then.
    this.#version = this.#cells.version;
    const { plan } = this.#cells;
    const { chains, requests } = plan;
    for (const step of this.#graph.order.filter((each) => this.#graph.isLater(each))) {
      for (let position = step; position < this.#gates.length; position += this.#width) {
        if (!requests.isRequest(position)) continue;
        const latest = chains.latest(position);
        const route = requests.isRequest(latest) ? routeOf(plan, latest) : undefined;
        const gate = this.#look(position, route);
        const isCurrent =
          (gate & ~HELD) === Gate.ready &&
          chains.madeWord(latest, Made.sources) === this.#sources[0] &&
          chains.madeWord(latest, Made.sources + 1) === this.#sources[1];
        // A kept value is to rest on what only the new step reads too, from the first moment that this is in.
        const isToWiden =
          gate === Gate.ready &&
          route &&
          readsLess(route, routeOf(plan, position)) &&
          this.#look(position, undefined) === Gate.ready;
        this.#gates[position] = isCurrent && !isToWiden ? gate & HELD : gate;
      }
    }
  }

  #look(position: number, route: Route | undefined): number {
    const { plan, leaders } = this.#cells;
    const step = position % this.#width;
    const first = leaderOf(leaders, position) - step;
    const { requests } = plan;
    let low: number = NO_SOURCES[0];
    let high: number = NO_SOURCES[1];
    let gate: number = Gate.ready;
    let held = 0;
    for (const input of this.#inputsOn(step, route)) {
      const { status, request, latest, pin } = this.#cells.resolve(first + input);
      const isInputHeld = (this.#gates[first + input] as number) & HELD && (!pin || pin.kind === "lift");
      if (latest === State.pending || latest === State.open || isInputHeld) held = HELD;
      // Which input shows which request matters, as two steps may trade prompts.
      low = Math.imul(low, 0x85ebca6b);
      if (status === "done") {
        low = (low + Math.imul(pin?.label(0) ?? answerLabel(requests, request, 0), 0x9e3779b1)) | 0;
        high = (high + (pin?.label(1) ?? answerLabel(requests, request, 1))) | 0;
      } else if (status !== "skipped") gate = Math.max(gate, status === "pending" ? Gate.pending : Gate.blocked);
      else if (this.#hasWhen(step)) low++;
      else gate = Gate.skipped;
    }
    this.#sources[0] = low;
    this.#sources[1] = high;
    return gate | held;
  }

  #hasWhen(step: number): boolean {
    const { job, steps } = this.#cells.plan.layout;
    return job.steps[(steps[step] as StepLayout).name]?.when !== undefined;
  }

  /** A value that was kept through a change of its step rests on what the step read then. */
  #inputsOn(step: number, route: Route | undefined): number[] {
    if (route?.origin !== "earlier") return this.#graph.inputs[step] as number[];
    const { order } = this.#graph;
    const inputs =
      this.#inputsByRoute.get(route) ??
      this.#graph
        .stepsOf([...(route.reads ?? []), ...(this.#cells.plan.layout.steps[step]?.reads?.when ?? [])])
        .filter((input) => order.indexOf(input) < order.indexOf(step));
    this.#inputsByRoute.set(route, inputs);
    return inputs;
  }
}
