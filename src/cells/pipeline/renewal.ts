import { isDeepStrictEqual } from "node:util";
import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { createTemplates } from "../../definition/templates.ts";
import { DIGEST_WORDS } from "../../memory/digests.ts";
import { StepGraph, withResultsFirst } from "../../plan/pipeline/step-graph.ts";
import type { Route } from "../../plan/plan.ts";
import { routeOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field, isSameBody } from "../../plan/requests/request-table.ts";
import type { Asked, LaterRequests, Making } from "./later-requests.ts";
import { madeRequests, readsLess, worthKeeping } from "./made-requests.ts";
import type { RowInputs } from "./step-inputs.ts";
import { readInputs, valuesLabel } from "./step-inputs.ts";

interface Routed {
  route: Route;
  index: number;
}

/** Decides what cells of a later step hold, now that their inputs show other requests than they were made from. */
export class Renewal {
  readonly #making: Making;
  readonly #requests: LaterRequests;
  readonly #route: Route;
  readonly #index: number;
  /** All that the step reads, or read when a cell that it has kept was made. */
  readonly #columns: string[];
  readonly #widenedRoutes = new Map<Route, Routed>();
  readonly #when: ((row: RowInputs) => boolean) | undefined;

  constructor(making: Making, requests: LaterRequests, step: number, index: number) {
    const { layout, routes } = making.cells.plan;
    const { name, reads } = layout.steps[step] as StepLayout;
    this.#making = making;
    this.#requests = requests;
    this.#index = index;
    this.#route = routes[index] as Route;
    const ofWhen = reads?.when ?? [];
    this.#columns = [
      ...new Set([
        ...ofWhen,
        ...routes.flatMap((route) => (route.step === name && route.origin !== "judge" && route.reads) || []),
      ]),
    ];
    if (ofWhen.length === 0) return;
    const templates = createTemplates(withResultsFirst(ofWhen, layout.columns), () => {});
    const condition = templates.condition(layout.job.steps[name]?.when ?? "");
    this.#when = (row) => condition(ofWhen.map(row.result).concat(row.cells));
  }

  /** For ready cells that lead their groups, ascending. */
  async renew(positions: number[]): Promise<void> {
    const { blobs, cells } = this.#making;
    const decide = (row: RowInputs): Asked | [] => this.#decide(row) ?? [];
    const columns = this.#columns;
    async function* pieces(): AsyncGenerator<Asked[]> {
      for await (const rows of readInputs(blobs, cells, positions, columns)) yield rows.flatMap(decide);
    }
    await this.#requests.render({ route: this.#route, index: this.#index }, pieces(), (position, record, made) => {
      const alike = record[Field.route] === this.#index ? this.#withSameBody(position, record, made) : [];
      if (alike.length === 0) return this.#requests.give(position, record, made);
      const { requests } = cells.plan;
      // A kept request rests on other inputs than the step does, and with the step's label it would be ready for ever.
      const last = alike.at(-1) as number;
      if (!this.#readsLess(last)) made.set(cells.gates?.sourcesOn(position, routeOf(cells.plan, last)) ?? []);
      for (const request of alike) {
        const again = requests.records(request, 1);
        if (this.#readsLess(request)) again[Field.route] = this.#index;
        this.#requests.give(position, again, made);
      }
    });
  }

  /** Gives the cell what needs no rendering, or returns what does. */
  #decide(row: RowInputs): Asked | undefined {
    const { builder, cells } = this.#making;
    const { plan } = cells;
    const { position } = row;
    const sourcesOn = (route: Route): number[] | undefined => cells.gates?.sourcesOn(position, route);
    const sources = sourcesOn(this.#route);
    const values = valuesLabel(row, this.#route.reads);

    const refusal = this.#refusal(row);
    const found = refusal ? [] : this.#withSameValues(row, values);
    const isRedoMissed = this.#route.origin === "redo" && found.at(-1) !== plan.chains.latest(position);
    const same = isRedoMissed ? [] : worthKeeping(cells, found);
    const kept = same.length > 0 ? sourcesOn(routeOf(plan, same.at(-1) as number)) : undefined;
    if (kept) {
      for (const request of same) {
        const record = plan.requests.records(request, 1);
        const wider = sources && this.#readsLess(request) ? this.#widened(routeOf(plan, request)) : undefined;
        const widerSources = wider && sourcesOn(wider.route);
        if (widerSources) record[Field.route] = wider.index;
        const made = widerSources
          ? [...widerSources, ...valuesLabel(row, wider.route.reads)]
          : [...kept, ...plan.chains.madeOf(request).slice(Made.values)];
        this.#requests.give(position, record, made);
      }
    } else if (!sources) {
      // It was kept from a form of the step that read less, and must now wait for the rest.
      this.#requests.give(position, plan.requests.records(position, 1), [0, 0, 0, 0]);
    } else if (refusal) this.#requests.give(position, builder.noRequest(refusal.reason), [...sources, 0, 0]);
    else {
      // What was made from the same values stands until the redo is in.
      const standing = found.findLast(
        (request) => cells.states.stateAt(request) === State.done && !this.#readsLess(request),
      );
      if (standing !== undefined)
        this.#requests.give(position, plan.requests.records(standing, 1), [...sources, ...values]);
      return { row, made: [...sources, ...values] };
    }
    return undefined;
  }

  #readsLess(request: number): boolean {
    return readsLess(routeOf(this.#making.cells.plan, request), this.#route);
  }

  /** The route of kept cells, made to rest on what the step reads now as well as on what it read then. */
  #widened(kept: Route): Routed {
    const known = this.#widenedRoutes.get(kept);
    if (known) return known;
    const { builder, cells } = this.#making;
    const graph = StepGraph.of(cells.plan.layout);
    const reads = [
      ...new Set([...(kept.reads ?? []).filter((column) => graph.stepOf(column) >= 0), ...(this.#route.reads ?? [])]),
    ];
    const route = { ...kept, reads };
    const index = cells.plan.routes.findIndex((other) => isDeepStrictEqual(other, route));
    const widened = { route, index: index < 0 ? builder.route(route, "earlier") : index };
    this.#widenedRoutes.set(kept, widened);
    return widened;
  }

  /** Nothing if the step's `when` lets the row in. */
  #refusal(row: RowInputs): { reason?: string } | undefined {
    try {
      return this.#when?.(row) === false ? {} : undefined;
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return { reason: `${error.code}: ${error.message}` };
    }
  }

  /** An answer that has come back the same renews nothing, whatever a request made from it would look like today. */
  #withSameValues(row: RowInputs, values: readonly number[]): number[] {
    const { plan } = this.#making.cells;
    const graph = StepGraph.of(plan.layout);
    const matches = (request: number): boolean => {
      const { origin, reads } = routeOf(plan, request);
      // What a kept value was made from can no longer change once the step that gave it has gone.
      if (origin === "earlier" && reads?.some((column) => graph.stepOf(column) < 0)) return true;
      const [low, high] = origin === "earlier" ? valuesLabel(row, reads) : values;
      return (
        plan.chains.madeWord(request, Made.values) === low && plan.chains.madeWord(request, Made.values + 1) === high
      );
    };
    const had = this.#had(row.position);
    const wasWidened = (request: number): boolean =>
      this.#readsLess(request) &&
      had.some((other) => !this.#readsLess(other) && plan.requests.isSameAs(request, plan.requests, other));
    return had.filter((request) => matches(request) && !wasWidened(request));
  }

  /** Nor does another answer, or another wording of the step, that makes the very same request. */
  #withSameBody(position: number, record: Uint32Array, made: Uint32Array): number[] {
    const { cells } = this.#making;
    const { chains, requests } = cells.plan;
    const had = this.#had(position);
    const found = had.findLast((request) => isSameBody(record, 0, requests.allFingerprints, request * DIGEST_WORDS));
    if (found === undefined) return [];
    if (this.#route.origin === "redo") return [found];
    // A redo has templates of its own, which may show what has changed in the results.
    const areValuesNew = chains.madeWord(found, Made.values + 1) !== made[Made.values + 1];
    const isAlike = (request: number): boolean =>
      chains.haveSame(Made.values, request, found) && !(areValuesNew && routeOf(cells.plan, request).origin);
    return worthKeeping(
      cells,
      had.filter((request) => request === found || isAlike(request)),
    );
  }

  #had(position: number): number[] {
    return madeRequests(this.#making.cells.plan, position);
  }
}
