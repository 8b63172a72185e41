import type { Ledger } from "../../ledger/ledger.ts";
import { DIGEST_WORDS } from "../../memory/digests.ts";
import { cellCount, type Plan, routeOf } from "../../plan/plan.ts";
import { MADE_WORDS } from "../../plan/requests/request-chains.ts";
import { RequestStates, State } from "../../plan/requests/request-states.ts";
import { toNextTry } from "../../plan/requests/request-table.ts";
import { type Segment, SegmentBuilder } from "../../plan/segments/segment.ts";
import type { Cells } from "../cells.ts";

/**
 * Moves each request of a segment on to its first try that `takes` accepts, by what the ledger knows of it. Returns
 * their states. A try that no one has sent is pending, and `takes` must accept that.
 */
export async function moveToTries(
  ledger: Ledger,
  plan: Plan,
  segment: Segment,
  takes: (state: State, request: number) => boolean,
): Promise<RequestStates> {
  const { requests, parts } = segment;
  const table = {
    requests,
    parts,
    routes: [...plan.routes, ...segment.routes],
    schemas: [...plan.schemas, ...segment.schemas],
  };
  for (;;) {
    const states = await RequestStates.of(table);
    await states.refresh(ledger);
    const fingerprints = requests.allFingerprints;
    const spent = segment.positions.map((_, request) =>
      Number(requests.isRequest(request) && !takes(states.stateAt(request), request)),
    );
    if (!spent.includes(1)) return states;
    spent.forEach((isSpent, request) => void (isSpent && toNextTry(fingerprints, request * DIGEST_WORDS)));
  }
}

/**
 * A request that failed may have been tried again since, by another job or under an earlier plan. This segment gives
 * the failed cells that `isNew` picks what was paid for then. It asks for nothing that has not been sent.
 */
export async function laterTries(ledger: Ledger, cells: Cells, isNew: (position: number) => boolean): Promise<Segment> {
  const { plan } = cells;
  const [failed, found] = [new SegmentBuilder(plan), new SegmentBuilder(plan)];
  for (let position = 0; position < cellCount(plan); position++) {
    const request = cells.resolve(position).status === "failed" ? cells.askedAt(position) : -1;
    if (request < 0 || cells.states.stateAt(request) !== State.failed) continue;
    // Verdicts are not carried from plan to plan, so each is new.
    const { origin } = routeOf(plan, request);
    const place = origin === "judge" ? plan.chains.placeOf(request) : position;
    if (origin ? origin === "judge" && !cells.leaders?.[position] : isNew(position))
      failed.add(place, plan.requests.records(request, 1), plan.chains.madeOf(request));
  }
  const { segment } = failed;
  if (segment.positions.length === 0) return segment;
  const states = await moveToTries(ledger, plan, segment, (state) => state !== State.failed);
  segment.positions.forEach((position, request) => {
    if (states.stateAt(request) !== State.pending)
      found.add(
        position,
        segment.requests.records(request, 1),
        segment.madeFrom?.subarray(request * MADE_WORDS, (request + 1) * MADE_WORDS),
      );
  });
  return found.segment;
}
