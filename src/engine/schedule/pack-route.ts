import { spread } from "../../cells/selection.ts";
import { FEWEST_CACHED_REQUESTS, marksCostMore } from "../../cost/caching.ts";
import { type BatchBounds, type Filled, fillBatch } from "../../cost/fill-batch.ts";
import { judgedTally } from "../../cost/judged-tally.ts";
import { liveQueueKey, modeOf, takesLiveUnasked } from "../../cost/mode.ts";
import { pilotOf } from "../../cost/pilot.ts";
import type { RouteCosts } from "../../cost/route-costs.ts";
import { scatteredOrder } from "../../cost/scatter.ts";
import { type QueueLimits, readQueueLimits, updateQueueLimits } from "../../ledger/batches/queues.ts";
import { jobTotals, queueTotals } from "../../ledger/batches/totals.ts";
import { budgetOf } from "../../ledger/jobs/job-record.ts";
import { AT_ONCE } from "../../ledger/ledger.ts";
import { laneKey, type Route } from "../../plan/plan.ts";
import { type RequestStates, State } from "../../plan/requests/request-states.ts";
import type { Mode } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { setbackAt } from "../batch/setback.ts";
import type { Engine } from "../engine.ts";
import { BATCHES_PER_LIMIT, believed, MAX_STRIKES, queueKey } from "../pacing.ts";
import { isWorthSending } from "./budget-waves.ts";
import { claimBatch } from "./claim-batch.ts";
import { waitsForMore } from "./flow.ts";
import { liveBounds, liveSpecFor } from "./live-batches.ts";
import type { Pass } from "./pass.ts";
import { failureGate, isBusy, type Stop, setbackGate, trafficGate, waitForRoom } from "./route-gate.ts";

/** Claims as many batches of one route as may be open now. Returns what stopped it, or nothing if all are claimed. See `requestsOfWholeRows` for `allowed`. */
export async function packRoute(
  engine: Engine,
  pass: Pass,
  index: number,
  allowed: Uint8Array | undefined,
): Promise<Stop | undefined> {
  const { db } = engine.ledger;
  const { job, selection } = pass;
  const { states, plan } = selection;
  const { runSettings } = job.setup;
  const budgetMicroUsd = budgetOf(job);
  const route = plan.routes[index] as Route;
  if (selection.requestsIn(index, State.pending).length === 0) return undefined;
  const queueFor = (mode: Mode): string =>
    mode === "batch"
      ? queueKey(route.lane, adapterFor(route.lane.provider).limits(route.lane))
      : liveQueueKey(route.lane);
  const usualMode = pass.modeOf(route);

  if (pass.piloting.has(route.definition) || isBusy(engine, route, usualMode, pass.batchesIn(queueFor(usualMode))))
    return { kind: "wait" };

  const lane = laneKey(route.lane);
  if (pass.claimedLanes.has(lane)) await states.refresh(engine.ledger);
  let seen = states.revision;
  let pending = selection.requestsIn(index, State.pending);
  if (states.hasSuspects) pending = suspectsFirst(pending, states.suspicion);
  if (pending.length === 0) return undefined;

  const failed = await failureGate(engine, job, selection, index, usualMode);
  if (failed) return failed;
  const ofLive = await readQueueLimits(db, liveQueueKey(route.lane));
  const ahead = await pilotOf({
    runSettings,
    unspentMicroUsd: pass.unspentMicroUsd,
    mode: usualMode,
    costsIn: (each) => pass.costsOf(route, each),
    takesLive: takesLiveUnasked(route, ofLive, job.started),
    hasPace: ofLive.pace !== undefined,
    tried: await judgedTally(db, selection, route.definition),
    pending,
    awaited: route.origin === "repair" ? 0 : selection.awaitedCount(index),
  });
  const { requests: pilot = 0, mode = usualMode } = ahead ?? {};
  const isLive = mode !== "batch";
  const queue = queueFor(mode);
  const own = pass.batchesIn(queue);
  const costs = await pass.costsOf(route, mode);
  const queueLimits = isLive ? ofLive : believed(await readQueueLimits(db, queue), engine.now());
  const stalled = await stallGate(engine, route, queue, queueLimits);
  if (stalled) return stalled;
  if (usualMode === "batch" && waitsForMore(pass, index, pending.length, pilot)) return { kind: "wait" };
  const marksDoNotPay = await marksCostMore(db, route, mode, engine.now());
  const isCut = allowed !== undefined && pending.some((owner) => !allowed[owner]);
  if (isCut) pending = pending.filter((owner) => allowed[owner]);
  const isScattered = !pilot && !states.hasSuspects && goesInWaves(pass, costs, pending);
  if (isScattered) pending = scattered(pending);
  if (isLive) pending = leastTriedFirst(pending, states);
  const setback = isLive ? undefined : await setbackAt(db, route.definition, job.started, engine.now());

  while (pending.length > 0) {
    const setBack = setback && setbackGate(engine, route, setback, own);
    if (setBack) return setBack;
    const queued = await queueTotals(db, queue);
    const closed = await trafficGate(engine, route, mode, costs.limits, { queue, own, queued, queueLimits });
    if (closed) return closed;

    const suspicion = isLive ? 0 : (states.suspicion[pending[0] as number] as number);
    const candidates = suspicion
      ? likeTheFirst(pending, states.suspicion)
      : pilot
        ? Uint32Array.from(spread(pending, pilot))
        : pending;
    const bounds: BatchBounds = isLive
      ? liveBounds(queueLimits)
      : { requests: suspicion ? 2 ** (suspicion - 1) : setback?.maxRequests, bytes: queueLimits.maxBytes };
    const { spentMicroUsd, reservedMicroUsd } = budgetMicroUsd === undefined ? NO_MONEY : await jobTotals(db, job.name);
    if (budgetMicroUsd !== undefined) bounds.microUsd = budgetMicroUsd - spentMicroUsd - reservedMicroUsd;
    const fill = (queueLoad?: number): Filled =>
      fillBatch(candidates, route, plan.requests, costs, { ...bounds, queueLoad });

    const limit = isLive
      ? Infinity
      : Math.min(queueLimits.limit ?? Infinity, route.options.limits?.max_queued_tokens ?? Infinity);
    const free = limit - queued.load;
    let filled = fill(free);
    if (filled.closedBy !== "end" && limit < Infinity && !queueLimits.guessing)
      filled = fill(Math.min(free, limit / BATCHES_PER_LIMIT));
    const isSliver = filled.closedBy === "queue" && free < limit / BATCHES_PER_LIMIT / 2;
    if (queued.batches > 0 && (isSliver || filled.queueLoad > free))
      return waitForRoom(engine, route, { queue, own, queued, queueLimits });
    if (filled.closedBy === "budget") {
      const expected = (): number => pending.reduce((sum, position) => sum + costs.expectedMicroUsd(position), 0);
      const wave = { requests: filled.requests, left: bounds.microUsd ?? 0, reserved: reservedMicroUsd, expected };
      if (!isWorthSending(budgetMicroUsd ?? 0, wave)) return { kind: "budget" };
    }

    const taken = candidates.subarray(0, filled.requests);
    // Bodies are read fastest in the order in which they were stored.
    const positions = isScattered ? taken.toSorted() : taken;
    const isBounded = costs.isBounded(positions[0] as number);
    const id = await claimBatch(engine, {
      job,
      plan,
      route,
      queue,
      positions,
      filled,
      pilot: pilot > 0,
      calls: isLive ? liveSpecFor(route, mode, modeOf(route, runSettings), filled) : undefined,
      isUncached: marksDoNotPay || (isLive ? pending.length : filled.requests) < FEWEST_CACHED_REQUESTS,
      isBounded,
      seen,
      queued,
    });
    if (id === undefined) return { kind: "wait", untilMs: AT_ONCE };
    pass.claimedLanes.add(lane);
    pass.underWay.push({ step: route.step, requests: filled.requests, live: isLive });
    // The halves of a refused pilot go together, so that one can show what the provider makes of the rest.
    const hasOtherHalf = suspicion > 0 && Boolean(states.suspicion[pending[filled.requests] ?? -1]);
    const isLastOfPilot = pilot > 0 && !hasOtherHalf;
    own.push({
      state: "planned",

      definition: route.definition,
      queueLoad: filled.queueLoad,
      notes: {},
    });
    if (isLastOfPilot) {
      pass.piloting.add(route.definition);
      return { kind: "wait" };
    }
    seen = id;
    pending = pending.subarray(filled.requests);
  }
  return isCut ? { kind: "budget" } : undefined;
}

const NO_MONEY = { spentMicroUsd: 0, reservedMicroUsd: 0 };

/** Whether some of these requests have no bound, and the budget does not cover what they would all reserve. */
function goesInWaves({ unspentMicroUsd }: Pass, costs: RouteCosts, pending: Uint32Array): boolean {
  let left = unspentMicroUsd;
  if (left === undefined || pending.every((position) => costs.isBounded(position))) return false;
  for (let next = 0; next < pending.length && left >= 0; next++) left -= costs.reserveMicroUsd(pending[next] as number);
  return left < 0;
}

function scattered(pending: Uint32Array): Uint32Array {
  return scatteredOrder(pending.length).map((index) => pending[index] as number);
}

async function stallGate(
  engine: Engine,
  route: Route,
  queue: string,
  queueLimits: QueueLimits,
): Promise<Stop | undefined> {
  if ((queueLimits.strikes ?? 0) < MAX_STRIKES) return undefined;
  await engine.change((change) =>
    updateQueueLimits(change, queue, (was) => ({ ...was, strikes: undefined, blockedUntilMs: undefined })),
  );
  const message = `Batch after batch for ${route.lane.model} was refused, lost or expired with nothing run. Look at the account's limits and the provider's status, and run the job again.`;
  return { kind: "hold", reason: "stalled", message };
}

/** Requests from a batch with an unnamed bad one go before the rest, the most suspect first. */
function suspectsFirst(pending: Uint32Array, suspicion: Uint8Array): Uint32Array {
  const suspects = pending
    .filter((position) => suspicion[position])
    .sort((a, b) => (suspicion[a] as number) - (suspicion[b] as number) || a - b);
  const ordered = new Uint32Array(pending.length);
  ordered.set(suspects);
  ordered.set(
    pending.filter((position) => !suspicion[position]),
    suspects.length,
  );
  return ordered;
}

/** In an outage live calls go one at a time, and the first few rows would else use up their tries. */
function leastTriedFirst(pending: Uint32Array, states: RequestStates): Uint32Array {
  if (states.attemptsOf(pending[0] ?? 0) === 0) return pending;
  return pending.toSorted((a, b) => states.attemptsOf(a) - states.attemptsOf(b));
}

function likeTheFirst(pending: Uint32Array, suspicion: Uint8Array): Uint32Array {
  const end = pending.findIndex((position) => suspicion[position] !== suspicion[pending[0] as number]);
  return end < 0 ? pending : pending.subarray(0, end);
}
