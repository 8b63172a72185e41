import type { JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { WordList } from "../../memory/digests.ts";
import { collectBuffers } from "../../threads/buffer-pool.ts";
import { StepGraph } from "../pipeline/step-graph.ts";
import { type Plan, type RequestSet, type Requests, type Route, routeOf, schemaOf } from "../plan.ts";
import { MADE_WORDS } from "../requests/request-chains.ts";
import { Field, INVALID, RECORD_WORDS, RequestTable, SKIPPED } from "../requests/request-table.ts";

/**
 * Requests that become the latest of some cells of one plan: what a retry asks for, or what the cells held in
 * the plan before. Its records point into the plan's routes, parts and schemas, to which it may add.
 */
export interface Segment extends Requests {
  /** The cell of each request. */
  positions: Uint32Array;
  /** In a pipeline. See `Made`. */
  madeFrom?: Uint32Array;
  /** Those that it adds to the plan's, for later requests that could not be made. */
  reasons?: string[];
}

export interface SettledRequest {
  fingerprint: Uint32Array;
  route: Route;
  schema: JsonObject | undefined;
}

const RECORDS_AT_ONCE = 16_384;

const NOT_MADE = new Uint32Array(MADE_WORDS);

/** Changes the tables of `plan`, so states that were made of it must `grow` with it. */
export function addSegment(
  plan: Plan,
  { requests, positions, madeFrom, routes, parts, schemas, reasons = [] }: Segment,
): void {
  for (let first = 0; first < requests.length; first += RECORDS_AT_ONCE)
    plan.requests.append(requests.records(first, Math.min(RECORDS_AT_ONCE, requests.length - first)));
  plan.chains.append(positions, madeFrom);
  for (const reason of reasons) plan.reasons.push(reason);
  plan.routes.push(...routes);
  plan.parts.push(...parts);
  plan.schemas.push(...schemas);
  // What it was gathered in has grown old by now.
  if (requests.length > RECORDS_AT_ONCE) collectBuffers();
}

/** Gathers a segment for a plan, one request at a time. */
export class SegmentBuilder {
  readonly #plan: Plan;
  readonly #added: RequestSet = { routes: [], parts: [], schemas: [] };
  readonly #requests = new RequestTable();
  readonly #positions = new WordList();
  readonly #madeFrom: WordList | undefined;
  readonly #reasons = new Map<string, number>();
  #schemaTexts: Map<string, number> | undefined;
  readonly #indexes = new Map<string | JsonObject, number>();
  readonly #routes = new Map<Route["origin"], Map<Route | string, number>>();

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#madeFrom = StepGraph.of(plan.layout).isPipeline ? new WordList() : undefined;
  }

  /** `record` points into the plan, or into what `route`, `part` and `schema` have added. */
  add(position: number, record: Uint32Array, madeFrom: ArrayLike<number> = NOT_MADE): void {
    this.#madeFrom?.append(madeFrom);
    this.#positions.push(position);
    this.#requests.append(record);
  }

  /** Each of these three returns the value of its field in a record. */
  route(route: Route, origin: Route["origin"]): number {
    const known = this.#routes.get(origin) ?? new Map<Route | string, number>();
    this.#routes.set(origin, known);
    // Each plan makes its repairs' routes anew, and those that cells carry would otherwise pile up week by week.
    return indexOf(
      known,
      origin === "repair" ? route.definition : route,
      () => this.#plan.routes.length + this.#added.routes.push({ ...route, origin }) - 1,
    );
  }

  part(key: string): number {
    return indexOf(this.#indexes, key, () => this.#plan.parts.length + this.#added.parts.push(key) - 1);
  }

  schema(schema: JsonObject | undefined): number {
    if (!schema) return 0;
    const { schemas } = this.#plan;
    // A pipeline gains a segment for each batch, and each copy of a schema would be compiled again.
    return indexOf(this.#indexes, schema, () => {
      this.#schemaTexts ??= new Map(schemas.map((each, nth) => [stringifyJson(each), nth + 1]));
      return indexOf(this.#schemaTexts, stringifyJson(schema), () => schemas.length + this.#added.schemas.push(schema));
    });
  }

  /** The record of a cell that a later step skips or, with a reason, can make no request for. */
  noRequest(reason?: string): Uint32Array {
    const record = new Uint32Array(RECORD_WORDS);
    record[Field.route] = reason === undefined ? SKIPPED : INVALID;
    if (reason !== undefined)
      record[Field.offset] = indexOf(this.#reasons, reason, () => this.#plan.reasons.length + this.#reasons.size);
    return record;
  }

  /** A copy of a record of another table, made to point into the plan. */
  adopt(from: Requests, request: number, origin: Route["origin"]): Uint32Array {
    return this.onRoute(from, request, this.route(routeOf(from, request), origin));
  }

  /** The same, on a route that the plan or this segment has. */
  onRoute(from: Omit<Requests, "routes">, request: number, route: number): Uint32Array {
    const record = from.requests.records(request, 1);
    record[Field.route] = route;
    record[Field.part] = this.part(from.parts[record[Field.part] as number] as string);
    record[Field.schema] = this.schema(schemaOf(from, request));
    return record;
  }

  /** The record of a request that has settled for good, and so needs no body: on its own route, or on one of the plan's. */
  settled({ fingerprint, route, schema }: SettledRequest, on: Route["origin"] | number): Uint32Array {
    const record = new Uint32Array(RECORD_WORDS);
    record.set(fingerprint);
    record[Field.route] = typeof on === "number" ? on : this.route(route, on);
    record[Field.schema] = this.schema(schema);
    return record;
  }

  get segment(): Segment {
    const added = { ...this.#added, reasons: [...this.#reasons.keys()] };
    return { ...added, requests: this.#requests, positions: this.#positions.words, madeFrom: this.#madeFrom?.words };
  }
}

function indexOf<Item>(known: Map<Item, number>, item: Item, add: () => number): number {
  if (!known.has(item)) known.set(item, add());
  return known.get(item) as number;
}
