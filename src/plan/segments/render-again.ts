import type { Blobs } from "../../blobs/blobs.ts";
import type { Step } from "../../definition/job-schema.ts";
import type { JsonObject } from "../../json/json.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Lane } from "../../providers/lane.ts";
import { hostOf } from "../../providers/provider-hosts.ts";
import { borrowBuffer } from "../../threads/buffer-pool.ts";
import { checkJob, withoutEchoes } from "../check-job.ts";
import { withResultsFirst } from "../pipeline/step-graph.ts";
import type { Plan, Requests, Route } from "../plan.ts";
import { type CompiledStep, compileJob, type FindFile, type PlanSetup } from "../render/compile-job.ts";
import { ChunkPlanner, type ChunkToPlan } from "../render/plan-chunk.ts";
import { makeRoute, RequestCollector } from "../render/request-collector.ts";
import type { StepRequests } from "../render/step-requests.ts";
import { packRows, type Rows } from "../snapshot/row-pack.ts";
import { rowsAsRead } from "../snapshot/stored-rows.ts";

export interface StepOrder extends Pick<PlanSetup, "hosts" | "nowMs"> {
  name: string;
  plan: Plan;
  /** The route that the rows' requests are on now, and its step as it is to be. */
  route: Route;
  step: Step;
}

export interface RenderOrder extends StepOrder {
  blobs: Blobs;
  /** Where the bodies go. */
  prefix: string;
}

export type RowsToRender = Rows & Pick<ChunkToPlan, "sequels">;

/** One request for each of some of a plan's rows, under a changed step. Its fingerprints are not yet numbered. */
export async function renderAgain(order: RenderOrder, indexes: number[]): Promise<Requests> {
  const setup = setupOfStep(order);
  return renderRows(
    order,
    setup,
    rowsAsRead(order.blobs, order.plan, indexes),
    undefined,
    async (collector, ofRows) => {
      const settings = checkedSettings(
        order,
        collector.lanes,
        ofRows.map((problem) => ({ ...problem, index: indexes[problem.index ?? 0] })),
      );
      return { ...(await collector.finish([[order.route.step, order.step]], [settings])), requests: collector.table };
    },
  );
}

/** The route of a later step under other settings, or that of a follow-up. It is needed before any of its requests can be made. */
export function changedRoute(order: StepOrder): Promise<Route> {
  const { name, hosts, route, step } = order;
  const settings = checkedSettings(order, [], []);
  const setup = setupOfStep(order);
  const [compiled] = compileJob(setup, setup.layout.columns).steps as [CompiledStep];
  const { provider, model, endpoint } = compiled.requests as StepRequests;
  return makeRoute(name, {
    ...route,
    options: step,
    settings,
    lane: { provider, host: hostOf(hosts, provider), model, endpoint },
  });
}

/** The plan's job cut down to one step, to which the results that it reads are columns like any other. */
export function setupOfStep({ plan, route, step, hosts, nowMs }: StepOrder): PlanSetup {
  const { layout, folder, readyMade } = plan;
  // A group's rows follow their leader, whose `when` has been judged.
  const steps = { [route.step]: { ...step, when: undefined, checks: undefined, repair: undefined } };
  const ofStep = {
    ...layout,
    job: { steps, images_dir: layout.job.images_dir, outputs: [] },
    columns: withResultsFirst(route.reads ?? [], layout.columns),
    // It has no columns of its own, since a judge reads those.
    steps: [{ name: route.step, fields: [], yields: "text" as const, runIds: false }],
  };
  return { hosts, nowMs, layout: ofStep, folder, readyMade, keepBodies: true, keepUrls: false };
}

/** Stores the bodies of one step's requests. A problem's `index` counts the rows that were given. */
export async function renderRows<Result>(
  { name, blobs, prefix }: RenderOrder,
  setup: PlanSetup,
  chunks: AsyncIterable<RowsToRender>,
  findFile: FindFile | undefined,
  finish: (collector: RequestCollector, problems: Problem[]) => Promise<Result>,
): Promise<Result> {
  const { columns } = setup.layout;
  const collector = new RequestCollector(name, blobs, prefix);
  const planner = new ChunkPlanner(setup, columns, findFile);
  const problems: Problem[] = [];
  try {
    for await (const rows of chunks) {
      const packed = packRows(rows);
      const buffer = borrowBuffer(2 * packed.length);
      const chunk = planner.plan({
        firstIndex: collector.table.length,
        rowCount: rows.rows.length,
        packed,
        buffer,
        columns,
        sequels: rows.sequels,
      });
      for (const problem of chunk.problems) problems.push(problem);
      await collector.add(chunk, [], [packed, buffer]);
    }
    return await finish(collector, problems);
  } catch (error) {
    await collector.discard();
    throw error;
  }
}

function checkedSettings(order: StepOrder, lanes: Lane[], ofRows: Problem[]): JsonObject {
  const { plan, route, step } = order;
  const ofJob = checkJob(
    setupOfStep(order),
    plan.readyMade && step.concurrency === undefined ? route.settings : {},
    lanes,
  );
  const problems = [...ofJob.problems, ...withoutEchoes(ofRows, ofJob.problems)];
  if (problems.length > 0)
    throw new RowmillError("problems", "With these settings, the rows have problems. Nothing was sent.", problems);
  return ofJob.settings[0] ?? {};
}
