import type { Route } from "../plan/plan.ts";
import { frameBytes } from "../plan/render/frame-bytes.ts";
import { Field } from "../plan/requests/request-table.ts";
import type { RequestSizes, RouteCosts } from "./route-costs.ts";

/** A larger download is likelier to be cut, and a cut one starts over. */
const MAX_RESULT_BYTES = 200_000_000;

/** Limits beyond the provider's and the step's own. */
export interface BatchBounds {
  requests?: number;
  bytes?: number;
  resultBytes?: number;
  queueLoad?: number;
  microUsd?: number;
}

export interface Filled {
  /** How many of the candidates, from the first, are in the batch. */
  requests: number;
  bytes: number;
  items: number;
  estimatedTokens: number;
  queueLoad: number;
  reserveMicroUsd: number;
  /** The most that one request reserves. */
  dearestMicroUsd: number;
  resultBytes: number;
  /** What kept the next candidate out. */
  closedBy: "end" | "size" | "queue" | "budget";
}

/** Takes candidates in order until a limit is reached. Only the budget can keep out the first. */
export function fillBatch(
  candidates: ArrayLike<number>,
  route: Route,
  table: RequestSizes,
  costs: RouteCosts,
  bounds: BatchBounds = {},
): Filled {
  const { limits } = costs;
  const own = route.options.limits;
  const maxRequests = Math.min(limits.maxRows, own?.max_rows ?? Infinity, bounds.requests ?? Infinity);
  const maxBytes = Math.min(limits.maxBytes, own?.max_bytes ?? Infinity, bounds.bytes ?? Infinity);
  const { fixedBytes, requestBytes } = frameBytes(route.lane, route.settings);
  const batch: Filled = {
    requests: 0,
    bytes: fixedBytes,
    items: 0,
    estimatedTokens: 0,
    queueLoad: 0,
    reserveMicroUsd: 0,
    dearestMicroUsd: 0,
    resultBytes: 0,
    closedBy: "end",
  };

  for (; batch.requests < candidates.length; batch.requests++) {
    const position = candidates[batch.requests] as number;
    const bytes = batch.bytes + requestBytes + table.get(position, Field.wireBytes);
    const items = batch.items + table.get(position, Field.items);
    const queueLoad = batch.queueLoad + (limits.queueCounts === "tokens" ? costs.queuedTokens(position) : 1);
    const ownMicroUsd = costs.reserveMicroUsd(position);
    const reserveMicroUsd = batch.reserveMicroUsd + ownMicroUsd;
    const resultBytes = batch.resultBytes + costs.resultBytes(position);
    const isFull =
      batch.requests === maxRequests ||
      bytes > maxBytes ||
      items > (limits.maxItems ?? Infinity) ||
      resultBytes > (bounds.resultBytes ?? MAX_RESULT_BYTES);
    if (batch.requests > 0 && isFull) return { ...batch, closedBy: "size" };
    if (batch.requests > 0 && queueLoad > (bounds.queueLoad ?? Infinity)) return { ...batch, closedBy: "queue" };
    // Written so that an unknown cost fits no budget.
    if (bounds.microUsd !== undefined && !(reserveMicroUsd <= bounds.microUsd)) return { ...batch, closedBy: "budget" };
    batch.bytes = bytes;
    batch.items = items;
    batch.resultBytes = resultBytes;
    if (ownMicroUsd > batch.dearestMicroUsd) batch.dearestMicroUsd = ownMicroUsd;
    batch.queueLoad = queueLoad;
    batch.reserveMicroUsd = reserveMicroUsd || batch.reserveMicroUsd;
    batch.estimatedTokens += costs.estimatedTokens(position);
  }
  return batch;
}
