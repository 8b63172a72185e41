import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import type { Route } from "../../plan/plan.ts";
import { cellCount } from "../../plan/plan.ts";
import { newPipelinePrefix } from "../../plan/plan-store.ts";
import { Field, toggleRepeat } from "../../plan/requests/request-table.ts";
import type { Segment } from "../../plan/segments/segment.ts";
import { SegmentBuilder } from "../../plan/segments/segment.ts";
import type { Cells } from "../cells.ts";
import type { Asked, Making } from "./later-requests.ts";
import { LaterRequests } from "./later-requests.ts";
import { isRedoWaiting } from "./made-requests.ts";
import { Renewal } from "./renewal.ts";
import { readInputs } from "./step-inputs.ts";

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
    const [byInputs, byRounds] = [new Map<number, number[]>(), new Map<number, number[]>()];
    for (let position = step; position < cellCount(plan) && room > 0; position += plan.layout.steps.length) {
      if (cells.leaders?.[position] || !cells.isReady(position)) continue;
      room--;
      const isRound = cells.askedAt(position) >= 0;
      const routed = isRound || isRedoWaiting(cells, position) ? plan.chains.latest(position) : position;
      const [byRoute, route] = [isRound ? byRounds : byInputs, plan.requests.get(routed, Field.route)];
      const positions = byRoute.get(route) ?? [];
      if (positions.push(position) === 1) byRoute.set(route, positions);
    }
    if (byInputs.size + byRounds.size === 0) continue;
    const requests = new LaterRequests(making, step);
    for (const [route, positions] of byInputs) await new Renewal(making, requests, step, route).renew(positions);
    for (const [route, positions] of byRounds) await askNextRound(making, requests, route, positions);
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

async function askNextRound(
  { blobs, cells }: Making,
  requests: LaterRequests,
  index: number,
  positions: number[],
): Promise<void> {
  const { plan, states } = cells;
  const route = plan.routes[index] as Route;
  async function* pieces(): AsyncGenerator<Asked[]> {
    const ranges = new BlobRanges(blobs);
    try {
      for await (const rows of readInputs(blobs, cells, positions, route.reads ?? [])) {
        const asked: Asked[] = [];
        for (const row of rows) {
          const last = cells.askedAt(row.position);
          const chosen = last < 0 ? undefined : await states.readText(ranges, last);
          if (chosen !== undefined) asked.push({ row, made: plan.chains.madeOf(last), chosen });
        }
        yield asked;
      }
    } finally {
      ranges.close();
    }
  }
  await requests.render({ route, index }, pieces(), (position, record, made) => {
    // A redo of the first round asks all the rounds again.
    if (record[Field.route] === index) toggleRepeat(record, 0, plan.requests.word(plan.chains.latest(position), 2));
    requests.give(position, record, made);
  });
}
