import type { Step } from "../../definition/job-schema.ts";
import { parseJob } from "../../definition/parse-job.ts";
import { withSettings } from "../../definition/with-setting.ts";
import type { Json } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { DIGEST_WORDS, DigestIndex } from "../../memory/digests.ts";
import { addToGroup } from "../../memory/group-by.ts";
import { followUpRoutes } from "../../plan/pipeline/follow-up-routes.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { cellCount, type Plan, type Route, routeOf } from "../../plan/plan.ts";
import { newPlanId, planPrefix, saveSegment } from "../../plan/plan-store.ts";
import type { PlanSetup } from "../../plan/render/compile-job.ts";
import { State } from "../../plan/requests/request-states.ts";
import { isSameBody, toggleRepeat } from "../../plan/requests/request-table.ts";
import { changedRoute, type RenderOrder, renderAgain } from "../../plan/segments/render-again.ts";
import { addSegment, type Segment, SegmentBuilder } from "../../plan/segments/segment.ts";
import { type Leaders, leaderOf } from "../../plan/snapshot/row-identities.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Resolved } from "../cells.ts";
import { caughtUp, gainedSegment } from "../pipeline/catch-up.ts";
import { Gate } from "../pipeline/gates.ts";
import { firstOfAttempt, isRedoWaiting, WISHED, wishFor } from "../pipeline/made-requests.ts";
import type { Selection } from "../selection.ts";
import { moveToTries } from "./next-tries.ts";
import { redoLater } from "./redo-later.ts";

interface Target extends Pick<PlanSetup, "hosts" | "nowMs"> {
  name: string;
  ledger: Ledger;
  plan: Plan;
}

export interface Redo extends Omit<Target, "plan"> {
  selection: Selection;
  /** Which of the selected cells to ask for again. */
  picks(cell: Resolved): boolean;
  /** For a step, such as `max_output_tokens=2000`. */
  settingsOf(step: string): string[];
}

/** These decide the output's columns, which rows have a request at all, or which answers count. */
const FIXED_KEYS = [
  "kind",
  "schema",
  "choose_from",
  "when",
  "group_by",
  "share_identical",
  "checks",
  "repair",
] as const;

/** Stores a segment that gives each picked cell a new request, and returns its prefix. Nothing if no cell needs one. */
export async function planRedo(redo: Redo): Promise<string | undefined> {
  const { ledger } = redo;
  const selection = await caughtUp(redo.name, ledger, redo.selection);
  const { cells, plan } = selection;
  const prefix = planPrefix(newPlanId(redo.name));
  const builder = new SegmentBuilder(plan);
  /** By position: whether only a request that has never been answered will do. */
  const mustBeNew = new Uint8Array(cellCount(plan));
  const number = repeatNumberer(plan);

  for (const [nth, [route, positions]] of [...pickedCells({ ...redo, selection }, builder)].entries()) {
    const settings = redo.settingsOf(route.step);
    const step = settings.length > 0 ? changedStep(route, settings) : route.options;
    const isOwnStep = sortedJson(unchecked(step)) === sortedJson(unchecked(plan.layout.job.steps[route.step] as Step));
    const isAskedAsBefore = sortedJson(unchecked(step)) === sortedJson(unchecked(route.options));
    const stepIndex = (positions[0] as number) % plan.layout.steps.length;
    const hasRounds = plan.layout.steps[stepIndex]?.rounds !== undefined;
    // A choice that failed in a later round starts again from a first round of its own.
    for (const position of isOwnStep || isAskedAsBefore ? positions : []) {
      const { request } = cells.resolve(position);
      mustBeNew[position] = Number(
        hasRounds || [request, firstOfAttempt(plan, request)].some((each) => cells.states.stateAt(each) === State.done),
      );
    }
    const change = { prefix: `${prefix}${nth}-`, route, step };
    if (StepGraph.of(plan.layout).isLater(stepIndex)) {
      const making = { name: redo.name, blobs: ledger.blobs, cells, builder, prefix: change.prefix };
      const changed = isOwnStep ? undefined : await changedRoute({ ...redo, ...making, ...change, plan });
      await redoLater(making, positions, changed);
      continue;
    }
    const records = isOwnStep
      ? positions.map((position) => ownRequest(plan, position))
      : await changedRequests({ ...redo, plan }, { builder, number }, change, positions, cells.leaders);
    for (const [at, position] of positions.entries()) builder.add(position, records[at] as Uint32Array);
  }

  const { segment } = builder;
  if (segment.positions.length === 0) return undefined;
  await moveToTries(ledger, plan, segment, (state, request) =>
    mustBeNew[segment.positions[request] as number] ? state === State.pending : state !== State.failed,
  );
  const redos = segment.routes.filter(({ origin }) => origin === "redo");
  segment.routes.push(...(await followUpRoutes({ ...redo, plan }, redos)));
  const isCopy = selection !== redo.selection;
  if (isCopy) addSegment(plan, segment);
  await saveSegment(ledger.blobs, prefix, isCopy ? gainedSegment(plan, redo.selection.plan) : segment);
  return prefix;
}

/**
 * The segment that asks cells of a new plan again as their redos did, now that a value which those read has changed.
 * A plan that is only being checked has no stored rows, so there a next try of its own request stands for each.
 */
export async function renewRedos(target: Target, leaders: Leaders, outdated: Map<Route, number[]>): Promise<Segment> {
  const { ledger, plan } = target;
  const builder = new SegmentBuilder(plan);
  const number = repeatNumberer(plan);
  const isStored = plan.parts.some((key) => key.startsWith(planPrefix(plan.id)));
  for (const [nth, [route, ofLeaders]] of [...outdated].entries()) {
    const isOutdated = new Set(ofLeaders);
    const positions = leaders
      ? [...leaders.keys()].filter(
          (position) => isOutdated.has(leaderOf(leaders, position)) && plan.requests.isRequest(position),
        )
      : ofLeaders;
    const change = {
      prefix: `${planPrefix(plan.id)}redo-${nth}-`,
      route: routeOf(plan, ofLeaders[0] as number),
      step: route.options,
    };
    if (StepGraph.of(plan.layout).isLater((positions[0] as number) % plan.layout.steps.length)) {
      for (const position of positions)
        builder.add(position, wishFor(plan, position, builder.route(route, "redo")), WISHED);
      continue;
    }
    const records = isStored
      ? await changedRequests(target, { builder, number }, change, positions, leaders)
      : positions.map((position) => ownRequest(plan, position));
    for (const [at, position] of positions.entries()) builder.add(position, records[at] as Uint32Array);
  }
  const { segment } = builder;
  await moveToTries(ledger, plan, segment, (state) => (isStored ? state !== State.failed : state === State.pending));
  return segment;
}

/** Ascending positions, by the route whose step they are asked under now. A group is one cell, so it is picked whole.
 * An answer that lacks only its verdict is not asked for again: `builder` is given the judge's request. */
function pickedCells({ selection, picks, settingsOf }: Redo, builder: SegmentBuilder): Map<Route, number[]> {
  const { cells, plan } = selection;
  const { leaders } = cells;
  const isPicked = new Uint8Array(cellCount(plan));
  selection.eachChosen((position) => {
    if (!cells.isPinned(position) && picks(cells.resolve(position))) isPicked[leaderOf(leaders, position)] = 1;
  });
  const byRoute = new Map<Route, number[]>();
  for (let position = 0; position < isPicked.length; position++) {
    if (!isPicked[leaderOf(leaders, position)] || !plan.requests.isRequest(position)) continue;
    const { request, latest } = cells.resolve(position);
    if (latest === State.skipped) continue;
    // Settings whose redo failed did not make the value that the cell holds, and are not built on.
    const asked = cells.askedAt(position);
    if (
      cells.faultAt(position)?.code === "judge_failed" &&
      settingsOf(routeOf(plan, position).step).length === 0 &&
      cells.resolve(position).status !== "done"
    ) {
      if (!leaders?.[position])
        builder.add(plan.chains.placeOf(asked), plan.requests.records(asked, 1), plan.chains.madeOf(asked));
      continue;
    }
    const last = firstOfAttempt(plan, latest === State.failed ? request : plan.chains.latest(position));
    const isInForce =
      plan.requests.isRequest(last) &&
      ((cells.gates?.at(position) ?? Gate.current) === Gate.current ||
        latest === State.failed ||
        isRedoWaiting(cells, position));
    const route = routeOf(plan, isInForce && routeOf(plan, last).origin === "redo" ? last : position);
    if (
      latest === State.open ||
      ((latest === State.pending || latest === State.blocked) && settingsOf(route.step).length === 0)
    )
      continue;
    addToGroup(byRoute, route, position);
  }
  return byRoute;
}

/** What the job's own step asks of a cell, at the last try that the cell has had. */
function ownRequest(plan: Plan, position: number): Uint32Array {
  const { requests, chains } = plan;
  const record = requests.records(position, 1);
  const latest = requests.fingerprints([firstOfAttempt(plan, chains.latest(position))]);
  if (isSameBody(record, 0, latest, 0)) record.set(latest);
  return record;
}

/** A record for each position, under a changed step. */
async function changedRequests(
  { ledger: { blobs }, plan, name, hosts, nowMs }: Target,
  { builder, number }: { builder: SegmentBuilder; number: ReturnType<typeof repeatNumberer> },
  change: Pick<RenderOrder, "prefix" | "route" | "step">,
  positions: number[],
  leaders: Leaders,
): Promise<Uint32Array[]> {
  const rowOf = (position: number): number => Math.floor(leaderOf(leaders, position) / plan.layout.steps.length);
  const indexes = [...new Set(positions.map(rowOf))].sort((a, b) => a - b);
  const rendered = await renderAgain({ ...change, name, blobs, plan, hosts, nowMs }, indexes);

  const byRow = new Map(
    indexes.map((index, request) => [index, number(builder.adopt(rendered, request, "redo"), change.step)]),
  );
  return positions.map((position) => byRow.get(rowOf(position)) as Uint32Array);
}

/** Gives each record the lowest repeat number that no request of the plan has, nor an earlier record unless its step shares. */
function repeatNumberer({ requests }: Plan): (record: Uint32Array, step: Step) => Uint32Array {
  let planned: DigestIndex | undefined;
  const nextRepeats = new Map<string, number>();
  return (record, { share_identical }) => {
    if (!planned) {
      planned = new DigestIndex(requests.allFingerprints, DIGEST_WORDS);
      for (let request = 0; request < requests.length; request++) if (requests.isRequest(request)) planned.add(request);
    }
    const body = record.subarray(0, DIGEST_WORDS).join();
    let repeat = nextRepeats.get(body) ?? 0;
    for (toggleRepeat(record, 0, repeat); planned.find(record, 0) >= 0; repeat++)
      toggleRepeat(record, 0, repeat ^ (repeat + 1));
    nextRepeats.set(body, share_identical ? repeat : repeat + 1);
    return record;
  };
}

function changedStep(route: Route, settings: string[]): Step {
  const { job, problems } = parseJob({ steps: { [route.step]: withSettings(route.options, settings) } });
  const step = job?.steps[route.step];
  if (!step || problems.length > 0)
    throw new RowmillError("problems", "The settings have problems. Nothing was sent.", problems);
  const fixed = FIXED_KEYS.find((key) => sortedJson(step[key]) !== sortedJson(route.options[key]));
  if (!fixed) return step;
  throw new RowmillError(
    "invalid_setting",
    `"${fixed}" cannot differ between rows. Change it in the job, and run that.`,
  );
}

/** A redo that was carried from an earlier plan has the checks of that one. */
function unchecked(step: Step): Step {
  return { ...step, checks: undefined, repair: undefined };
}

function sortedJson(value: unknown): string {
  return stringifyJson(value as Json, "sorted");
}
