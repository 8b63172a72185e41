import type { Ledger } from "../../ledger/ledger.ts";
import { addToGroup } from "../../memory/group-by.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { cellCount } from "../../plan/plan.ts";
import { newPipelinePrefix } from "../../plan/plan-store.ts";
import { Field } from "../../plan/requests/request-table.ts";
import type { Segment } from "../../plan/segments/segment.ts";
import { SegmentBuilder } from "../../plan/segments/segment.ts";
import type { Cells } from "../cells.ts";
import { Gate } from "./gates.ts";
import type { Making } from "./later-requests.ts";
import { LaterRequests } from "./later-requests.ts";
import { isRedoWaiting } from "./made-requests.ts";
import { Renewal } from "./renewal.ts";
import { askSequels } from "./sequels.ts";

/** A segment is in memory several times over while it is made. */
const MAX_SEGMENT_CELLS = 50_000;

/**
 * A segment that gives ready cells their next requests, or nothing if no cell is ready. Those are a function of the plan
 * and the stored answers, so what a crash loses is made again with the same fingerprints, and buys nothing twice.
 */
export async function planReady(order: Omit<Making, "builder">): Promise<Segment | undefined> {
  const { cells } = order;
  const { plan } = cells;
  const graph = StepGraph.of(plan.layout);
  const making = { ...order, builder: new SegmentBuilder(plan) };
  let room = MAX_SEGMENT_CELLS;
  for (const step of graph.order.filter((each) => graph.growsAsItRuns(each))) {
    const [byInputs, bySequels] = [new Map<number, number[]>(), new Map<number, number[]>()];
    for (let position = step; position < cellCount(plan) && room > 0; position += plan.layout.steps.length) {
      if (cells.leaders?.[position] || !cells.isReady(position)) continue;
      room--;
      const isSequel = cells.gates?.at(position) === Gate.current;
      const due = cells.standingAt(position)?.due ?? -1;
      const routed = isSequel || isRedoWaiting(cells, position) ? plan.chains.latest(position) : position;
      addToGroup(isSequel ? bySequels : byInputs, due >= 0 ? due : plan.requests.get(routed, Field.route), position);
    }
    if (byInputs.size + bySequels.size === 0) continue;
    const requests = new LaterRequests(making, step);
    for (const [route, positions] of byInputs) await new Renewal(making, requests, step, route).renew(positions);
    for (const [route, positions] of bySequels) await askSequels(making, requests, route, positions);
  }
  const { segment } = making.builder;
  return segment.positions.length > 0 ? segment : undefined;
}

/** Makes the requests of all ready cells of a plan that is not stored yet, and of those that this makes ready in turn. */
export async function planAllReady(name: string, ledger: Ledger, cells: Cells): Promise<void> {
  for (;;) {
    const segment = await planReady({ name, blobs: ledger.blobs, cells, prefix: newPipelinePrefix(cells.plan) });
    if (!segment) return;
    await cells.add(ledger, segment);
  }
}
