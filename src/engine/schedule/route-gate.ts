import type { Selection } from "../../cells/selection.ts";
import { judgedTally, lostToChecks } from "../../cost/judged-tally.ts";
import { LIVE_PILOT_REQUESTS, PILOT_REQUESTS } from "../../cost/pilot.ts";
import { type Batch, OPEN_STATES, UNSENT_STATES } from "../../ledger/batches/batch.ts";
import type { QueueLimits } from "../../ledger/batches/queues.ts";
import type { Setback } from "../../ledger/batches/setbacks.ts";
import { createsSince, QUEUED_STATES, type QueueTotals } from "../../ledger/batches/totals.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Route } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { type Advice, advise } from "../../problems/remedies.ts";
import type { Limits, Mode } from "../../providers/adapter.ts";
import { LOOK_AGAIN_MS } from "../../threads/clock.ts";
import { isExhausted } from "../batch/setback.ts";
import type { Engine } from "../engine.ts";
import { hasEnoughLive } from "./live-batches.ts";

/** Why no more of a route's requests can be sent just now. */
export type Stop =
  /** With no `untilMs`, one of the job's own batches will wake it. */
  | { kind: "wait"; what?: string; untilMs?: number; sharedQueue?: string }
  | ({ kind: "hold"; reason: string } & Advice)
  /** The job pauses once its other routes have gone as far as they can. */
  | { kind: "refused"; message: string }
  | { kind: "budget" };

const MAX_OPEN_BATCHES = 1000;

/** Enough to keep uploads going, and few enough that a refusal wastes little. */
const MAX_UNSENT = 3;
/** The smallest queue that OpenAI and Gemini document. Until a limit is known, no more than this waits to be admitted. */
const UNPROVEN_TOKENS = 3_000_000;
const MAX_UNPROVEN_BATCHES = 3;

/** A failed pilot stays failed until the job or the failed rows are edited, or retried, so that cron cannot wear through it. */
export async function failureGate(
  engine: Engine,
  job: JobRecord,
  selection: Selection,
  index: number,
  mode: Mode,
): Promise<Stop | undefined> {
  const route = selection.plan.routes[index] as Route;
  if (!job.setup.runSettings.pilot) return undefined;
  const { db } = engine.ledger;
  const failed = (what: string): string => {
    const [error] = selection.tally().errors;
    const why = error ? ` Most often ${error.code}: ${error.message}` : "";
    return `${what} of step "${route.step}" failed, so the rest were not sent.${why}`;
  };
  const pilot = await judgedTally(db, selection, route.definition, { afterId: job.retried, pilot: true });
  const tried = Math.max(LIVE_PILOT_REQUESTS, pilot.done + pilot.failed + pilot.again);
  const mostFailed = pilot.failed > tried / 2;
  const hasFailed = mostFailed || (pilot.done === 0 && pilot.again >= 3 * PILOT_REQUESTS);
  // Rows that have been mended are new requests, and no longer count against the step.
  if (
    hasFailed &&
    selection.requestsIn(index, State.failed).length + lostToChecks(selection, index).length >
      Math.min(tried, PILOT_REQUESTS) / 2
  ) {
    return { kind: "hold", reason: "pilot_failed", ...advise(failed("Most of the pilot"), "skip_pilot") };
  }
  const run = await judgedTally(db, selection, route.definition, { afterId: job.started });
  // A live call that is lost may have been billed.
  const unanswered = run.failed + (mode === "batch" ? 0 : run.again);
  if (run.done === 0 && unanswered >= 2 * PILOT_REQUESTS && job.retried !== job.started) {
    const message = `${failed(`All ${unanswered} requests so far`)} Mend the job, or run it again to go on.`;
    return { kind: "hold", reason: "all_failed", message };
  }
  return undefined;
}

/** Holds back a route that the provider has been refusing. While a smaller size is on trial, one batch tries it. */
export function setbackGate(engine: Engine, route: Route, setback: Setback, own: Traffic["own"]): Stop | undefined {
  if (isExhausted(setback)) {
    const fact = `The provider does not take the batches of step "${route.step}": ${setback.message}`;
    return { kind: "refused", message: `${fact} They cost nothing, and their rows are pending. Run again to go on.` };
  }
  if (engine.now() < setback.untilMs)
    return { kind: "wait", what: `another try, after a refusal: ${setback.message}`, untilMs: setback.untilMs };
  const isOnTrial = ({ state, definition, notes }: Traffic["own"][number]): boolean =>
    definition === route.definition && OPEN_STATES.includes(state) && !notes.admitted;
  return setback.maxRequests !== undefined && own.some(isOnTrial) ? { kind: "wait" } : undefined;
}

export interface Traffic {
  queue: string;
  /** The job's own batches in this queue, open or being tidied. */
  own: Pick<Batch, "state" | "definition" | "queueLoad" | "notes">[];
  queued: QueueTotals;
  queueLimits: QueueLimits;
}

/** Whether the job's own batches in the queue must move on first, which takes no look at the ledger. */
export function isBusy({ ledger }: Engine, route: Route, mode: Mode, own: Traffic["own"]): boolean {
  if (mode !== "batch") return hasEnoughLive(route, own, ledger.shared !== undefined);
  return own.filter(({ state }) => UNSENT_STATES.includes(state)).length >= MAX_UNSENT;
}

/** Whether another batch may be opened at all, whatever its size. */
export async function trafficGate(
  engine: Engine,
  route: Route,
  mode: Mode,
  limits: Limits,
  traffic: Traffic,
): Promise<Stop | undefined> {
  const { queued, queueLimits } = traffic;
  const open = traffic.own.filter(({ state }) => OPEN_STATES.includes(state));
  const maxOpen = route.options.limits?.max_open_batches;
  if (engine.now() < (queueLimits.blockedUntilMs ?? 0)) {
    return {
      kind: "wait",
      what: `the provider to take requests for ${route.lane.model} again${queueLimits.refusedWith ? ` (${queueLimits.refusedWith})` : ""}`,
      untilMs: queueLimits.blockedUntilMs,
    };
  }
  if (isBusy(engine, route, mode, open)) return { kind: "wait" };
  if (mode !== "batch") return undefined;
  const unsent = open.filter(({ state }) => UNSENT_STATES.includes(state)).length;
  const unproven = open.filter(({ notes }) => !notes.admitted);
  const unprovenLoad = unproven.reduce((sum, { queueLoad }) => sum + queueLoad, 0);
  if (queueLimits.limit === undefined && unproven.length >= MAX_UNPROVEN_BATCHES && unprovenLoad > UNPROVEN_TOKENS)
    return { kind: "wait" };
  const mostOpen = maxOpen ?? limits.maxOpenBatches ?? MAX_OPEN_BATCHES;
  if (open.length >= mostOpen && queued.batches < mostOpen) return { kind: "wait" };
  if (queued.batches >= mostOpen) return waitForRoom(engine, route, traffic);
  const { maxCreatesPerHour } = limits;
  if (
    maxCreatesPerHour &&
    unsent + (await createsSince(engine.ledger.db, route.lane.provider, engine.now() - 3_600_000)) >= maxCreatesPerHour
  ) {
    return {
      kind: "wait",
      what: `the limit of ${maxCreatesPerHour} new batches an hour`,
      untilMs: engine.after(60_000),
    };
  }
  return undefined;
}

/** Another job's batches do not wake this one when they end, so if they hold any of the room it looks again. */
export function waitForRoom(engine: Engine, route: Route, { queue, own, queued }: Traffic): Stop {
  const isShared = queued.batches !== own.filter(({ state }) => QUEUED_STATES.includes(state)).length;
  return {
    kind: "wait",
    what: `room in the queue for ${route.lane.model}`,
    untilMs: isShared ? engine.after(LOOK_AGAIN_MS) : undefined,
    sharedQueue: isShared ? queue : undefined,
  };
}
