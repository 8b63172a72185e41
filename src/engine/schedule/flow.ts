import { planReady } from "../../cells/pipeline/plan-ready.ts";
import type { Selection } from "../../cells/selection.ts";
import { type Batch, OPEN_STATES } from "../../ledger/batches/batch.ts";
import { activeBatches } from "../../ledger/batches/batches.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { updateSetup } from "../../ledger/jobs/jobs.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { isFollowUp, type Plan, type Route } from "../../plan/plan.ts";
import { newPipelinePrefix, saveSegment } from "../../plan/plan-store.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { Engine } from "../engine.ts";
import type { Pass } from "./pass.ts";

/** A later step's requests wait for more until they are half as many as an open batch ahead of them holds, or this many. */
const ENOUGH_REQUESTS = 500;
/** Live batches are small, and a segment for each would make the plan slow to open. */
const LIVE_SEGMENTS_PER_STEP = 50;

/**
 * Makes the requests of a pipeline's ready cells, and returns the job with them. Nothing if the job has been started
 * again, or another process has done this, since it was read. A request is claimed only after its segment is listed.
 */
export async function withReadyRequests(engine: Engine, given: JobRecord): Promise<JobRecord | undefined> {
  for (let job = given; ; ) {
    const selection = await engine.selection(job);
    if (!hasReady(selection) || waitsForLive(selection, await activeBatches(engine.ledger.db, job.name))) return job;
    const { blobs } = engine.ledger;
    const prefix = newPipelinePrefix(selection.plan);

    const segment = await planReady({ name: job.name, blobs, cells: selection.cells, prefix });
    if (!segment) return job;
    await saveSegment(blobs, prefix, segment);

    const known = job;
    const listed = (now: JobSetup): JobSetup | undefined =>
      now.segments.length === known.setup.segments.length ? { ...now, segments: [...now.segments, prefix] } : undefined;
    const setup = await engine.change((change) => updateSetup(change, known, listed));
    if (!setup) return undefined;
    job = { ...known, setup };
  }
}

export function hasReady(selection: Selection): boolean {
  return selection.cells.gates !== undefined && selection.readyCount > 0;
}

function waitsForLive({ readyCount, rowCount }: Selection, active: Batch[]): boolean {
  const isComing = active.some(
    ({ live, state, nextAtMs }) => live && OPEN_STATES.includes(state) && nextAtMs !== undefined,
  );
  return isComing && readyCount < rowCount / LIVE_SEGMENTS_PER_STEP;
}

/** The indexes of a plan's routes, with each step's after those of its inputs. */
export function routesInOrder({ routes, layout }: Plan): number[] {
  const { order, isPipeline } = StepGraph.of(layout);
  if (!isPipeline) return [...routes.keys()];
  return order.flatMap((step) =>
    routes.flatMap((route, index) => (route.step === layout.steps[step]?.name ? index : [])),
  );
}

/** Whether the pending requests of a later step or a follow-up are too few to send, while batches that will bring it more are running. */
export function waitsForMore({ selection, underWay }: Pass, index: number, pending: number, pilot: number): boolean {
  const { routes, layout } = selection.plan;
  if (selection.states.hasSuspects || selection.awaitedCount(index) === 0) return false;
  const route = routes[index] as Route;
  const own = layout.steps.findIndex(({ name }) => name === route.step);
  const ancestors = [...StepGraph.of(layout).ancestors(own), ...(isFollowUp(route) ? [own] : [])];
  const ahead = underWay.filter(({ step }) => ancestors.some((each) => layout.steps[each]?.name === step));
  if (ahead.length === 0) return false;
  // One live batch follows another within moments.
  const usual = ahead.reduce((sum, { requests, live }) => sum + (live ? Infinity : requests), 0) / ahead.length;
  const full = Math.min(
    route.options.limits?.max_rows ?? Infinity,
    adapterFor(route.lane.provider).limits(route.lane).maxRows,
  );
  return pending < Math.min(ENOUGH_REQUESTS, usual / 2, full / 2, (pilot || Infinity) / 2);
}
