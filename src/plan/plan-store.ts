import type { Blobs } from "../blobs/blobs.ts";
import { summedName } from "../blobs/checksums.ts";
import { DamagedBlob } from "../blobs/damaged-blob.ts";
import { getJson, putJson } from "../blobs/json-blobs.ts";
import { removeBlobs } from "../blobs/remove-blobs.ts";
import { unlessMissing } from "../blobs/unless-missing.ts";
import type { ResultLayout } from "../connectors/sinks/job-results.ts";
import { fileStamp } from "../connectors/sources/file-stamp.ts";
import { jobHash } from "../ledger/jobs/job-lock.ts";
import type { JobSetup } from "../ledger/jobs/job-setup.ts";
import type { MediaFile } from "../media/media-file.ts";
import { bytesOf, wordsOf } from "../memory/digests.ts";
import { newToken } from "../providers/request-id.ts";
import { type AmendmentHeader, leadersOfFormat1, segmentOfFormat1 } from "./format-1.ts";
import { StepGraph } from "./pipeline/step-graph.ts";
import { cellCount, type Plan, type PlanHeader, type RequestSet } from "./plan.ts";
import { RequestChains } from "./requests/request-chains.ts";
import { loadRequests, saveRequests } from "./requests/stored-requests.ts";
import { addSegment, type Segment } from "./segments/segment.ts";
import type { Leaders } from "./snapshot/row-identities.ts";

/**
 * A plan's blobs are `header`, `requests`, `positions` (see `RequestChains`), `leaders`, `images` and its numbered
 * parts. A segment has the first three, and parts if it has bodies of its own. In a pipeline both have `made` too.
 */
export function planPrefix(id: string): string {
  return `plans/${id}/`;
}

/** For a plan, a segment or past cells of a job. */
export function newPlanId(job: string): string {
  return `${jobHash(job)}/${summedName(newToken())}`;
}

export function jobHashOf({ id, comparison }: PlanHeader): string {
  return comparison?.jobHash ?? id.slice(0, id.indexOf("/"));
}

export async function savePlan(
  blobs: Blobs,
  plan: Plan,
  leaders: Leaders,
  imageStamps: Record<string, string>,
): Promise<void> {
  const { requests, chains, format: _format, ...header } = plan;
  const prefix = planPrefix(plan.id);
  await Promise.all([
    saveSegment(blobs, prefix, { ...header, requests, positions: chains.positions, madeFrom: chains.madeFrom }),
    leaders && blobs.put(`${prefix}leaders`, bytesOf(leaders)),
    putJson(blobs, `${prefix}images`, imageStamps),
  ]);
}

/** Where a segment of requests that were made while the job ran goes. It lasts as long as its plan, listed or not. */
export function newPipelinePrefix(plan: Plan): string {
  return `${planPrefix(plan.id)}later-${newToken()}/`;
}

export function isPipelinePrefix(planId: string, prefix: string): boolean {
  return prefix.startsWith(planPrefix(planId));
}

export async function saveSegment(
  blobs: Blobs,
  prefix: string,
  { requests, positions, madeFrom, ...header }: Segment,
): Promise<void> {
  await Promise.all([
    putJson(blobs, `${prefix}header`, header),
    saveRequests(blobs, `${prefix}requests`, requests),
    blobs.put(`${prefix}positions`, bytesOf(positions)),
    madeFrom?.length && blobs.put(`${prefix}made`, bytesOf(madeFrom)),
  ]);
}

export function saveNamedFiles(blobs: Blobs, planId: string, files: Map<string, MediaFile>): Promise<void> {
  return putJson(blobs, `${planPrefix(planId)}files`, [...files]);
}

/** The local files of a pipeline's later requests, by the text that names them. A worker has only the ledger's copies. */
export async function loadNamedFiles(blobs: Blobs, { id, hasNamedFiles }: Plan): Promise<Map<string, MediaFile>> {
  return new Map(hasNamedFiles ? (await getJson<[string, MediaFile][]>(blobs, `${planPrefix(id)}files`)).value : []);
}

export async function loadLayout(blobs: Blobs, planId: string): Promise<ResultLayout> {
  return (await getJson<PlanHeader>(blobs, `${planPrefix(planId)}header`)).value.layout;
}

/** The job's plan, with its segments. */
export async function loadPlan(
  blobs: Blobs,
  { planId, segments }: Pick<JobSetup, "planId" | "segments">,
): Promise<Plan> {
  const prefix = planPrefix(planId);
  const { format, value: header } = await getJson<PlanHeader & RequestSet>(blobs, `${prefix}header`);
  const requests = await loadRequests(blobs, `${prefix}requests`);
  if (requests.length < cellCount(header)) throw new DamagedBlob(`${prefix}requests`);
  const plan = { ...header, format, requests, chains: new RequestChains(cellCount(header)) };
  if (requests.length > cellCount(plan)) {
    const { positions, madeFrom } = await loadCells(blobs, plan, prefix);
    plan.chains.append(positions, madeFrom);
  }
  for (const key of segments) addSegment(plan, await loadSegment(blobs, plan, key));
  return plan;
}

export async function loadSegment(blobs: Blobs, plan: Plan, prefix: string): Promise<Segment> {
  const { format, value: header } = await getJson<RequestSet>(blobs, `${prefix}header`);
  const requests = await loadRequests(blobs, `${prefix}requests`);
  if (format === 1) return segmentOfFormat1(blobs, plan, prefix, { ...(header as AmendmentHeader), requests });
  return { ...header, requests, ...(await loadCells(blobs, plan, prefix)) };
}

async function loadCells(
  blobs: Blobs,
  { layout }: Plan,
  prefix: string,
): Promise<Pick<Segment, "positions" | "madeFrom">> {
  const names = StepGraph.of(layout).isPipeline ? ["positions", "made"] : ["positions"];
  const [positions, madeFrom] = await Promise.all(names.map(async (name) => wordsOf(await blobs.get(prefix + name))));
  return { positions: positions as Uint32Array, madeFrom };
}

/** See `Leaders`. */
export async function loadLeaders(blobs: Blobs, plan: Plan): Promise<Leaders> {
  if (Object.values(plan.layout.job.steps).every((step) => step.group_by === undefined)) return undefined;
  if (plan.format === 1) return leadersOfFormat1(blobs, plan);
  const stored = await unlessMissing(blobs.get(`${planPrefix(plan.id)}leaders`));
  return stored && wordsOf(stored);
}

export async function imagesAreUnchanged(blobs: Blobs, id: string): Promise<boolean> {
  const { value: stamps } = await getJson<Record<string, string>>(blobs, `${planPrefix(id)}images`);
  return Object.entries(stamps).every(([path, stamp]) => fileStamp(path) === stamp);
}

/** Removes a job's plans, segments and past cells, other than those of `kept`. The caller holds its lock. Returns the bytes freed. */
export function removeOtherPlans(blobs: Blobs, jobHash: string, kept: JobSetup | undefined): Promise<number> {
  const prefixes = [kept, kept?.inForce?.setup].flatMap((setup) =>
    setup ? [planPrefix(setup.planId), ...setup.segments, ...(setup.history ?? []), ...(setup.inherited ?? [])] : [],
  );
  return removeBlobs(blobs, planPrefix(jobHash), ({ key }) => !prefixes.some((prefix) => key.startsWith(prefix)));
}
