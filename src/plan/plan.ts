import type { ResultLayout } from "../connectors/sinks/job-results.ts";
import type { Step } from "../definition/job-schema.ts";
import { paramsWithCap } from "../definition/output-cap.ts";
import type { JsonObject } from "../json/json.ts";
import type { Price } from "../ledger/batches/batch.ts";
import type { Remedy } from "../problems/remedies.ts";
import type { Lane } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import type { RequestChains } from "./requests/request-chains.ts";
import { Field, type RequestTable } from "./requests/request-table.ts";

/** A job's own snapshot of its rows and requests. It never changes, whatever happens to the input, and only gains segments. */
export interface Plan extends PlanHeader, Requests {
  /** The request that each cell's step makes of its row, at the cell's position, and then those of the segments. */
  requests: RequestTable;
  chains: RequestChains;
  /** That of the ledger when the plan was made. */
  format: number;
}

export interface PlanHeader {
  id: string;
  layout: ResultLayout;
  /** The folder that relative paths in cells start from. Absent when the job may read no local file. */
  folder: string | undefined;
  /** The provider whose ready-made requests the rows are. Each stored row is then one cell: its JSON. */
  readyMade: string | undefined;
  rowCount: number;
  chunks: StoredChunk[];
  /** `code: message`, for the invalid requests. */
  reasons: string[];
  /** By code, the remedy that those messages word. */
  remedies?: Record<string, Remedy>;
  /** Whether it has the blob `files`. See `loadNamedFiles`. */
  hasNamedFiles?: boolean;
  /** The ledger's revision when the plan was made. A batch with a higher id was packed from these rows. */
  madeAt?: number;
  /** For a variant of a comparison: the job whose decisions hold in it, except in the step that is compared. */
  comparison?: { jobHash: string; step: string };
}

/** What the indexes in a request's record point to. */
export interface RequestSet {
  routes: Route[];
  /** Blob keys. */
  parts: string[];
  schemas: JsonObject[];
}

export interface Requests extends RequestSet {
  requests: RequestTable;
}

export interface StoredChunk {
  firstIndex: number;
  part: number;
  offset: number;
  length: number;
  /** That of a second pack, which follows: what steps read in place of the cells that hold the job's own output. */
  originalsLength?: number;
}

/** The requests of one step that can share a batch. */
export interface Route {
  step: string;
  /** Absent for the step as the job has it. `redo` is the step as `retry --set` changed it, and `earlier` as it once was. The other two are follow-ups. */
  origin?: "redo" | "earlier" | "repair" | "judge";
  /** For a repair its round, from 1. For a judge, the place of its check in the step's. */
  round?: number;
  /** For a repair, the `definition` of the route whose answers it mends. */
  repairs?: string;
  options: Step;
  /** The columns of other steps that its requests are made from. */
  reads?: string[];
  lane: Lane;
  settings: JsonObject;
  /** Equal for the same job, lane and templates. Pilots and measurements are kept by it. */
  definition: string;
  /** At batch rates. Absent when unknown, or when the provider reports each cost itself. */
  price: Price | undefined;
  /** From a sample of the bodies. */
  tokensPerByte: number;
}

/** Part of every fingerprint. */
export function laneKey({ provider, host, model, endpoint }: Lane): string {
  return JSON.stringify([provider, host, model, endpoint]);
}

/** A step's `params` with its `max_output_tokens` among them, so that respelling the cap changes no label or digest. */
export function paramsIn({ provider }: Lane, step: Step): JsonObject | undefined {
  return paramsWithCap(step, adapterFor(provider).capParam?.(step));
}

/** One for each row and step. A cell's position is `row index * steps + step index`. */
export function cellCount({ rowCount, layout }: PlanHeader): number {
  return rowCount * layout.steps.length;
}

export function routeOf(plan: Requests, request: number): Route {
  return plan.routes[plan.requests.get(request, Field.route)] as Route;
}

export function isFollowUp(route: Route | undefined): boolean {
  return route?.origin === "repair" || route?.origin === "judge";
}

export function schemaOf(plan: Omit<Requests, "routes">, request: number): JsonObject | undefined {
  return plan.schemas[plan.requests.get(request, Field.schema) - 1];
}
