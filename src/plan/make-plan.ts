import type { Blobs } from "../blobs/blobs.ts";
import type { Cell, Table } from "../connectors/formats/table.ts";
import type { ResultLayout } from "../connectors/sinks/job-results.ts";
import { type OpenedRows, openRows, type Rows } from "../connectors/sources/open-rows.ts";
import { sourceName } from "../connectors/sources/source-name.ts";
import type { Job } from "../definition/job-schema.ts";
import { splitConstants } from "../definition/liquid/constants.ts";
import { FORMAT } from "../json/stored-json.ts";
import { stringifyRecord } from "../json/stringify-json.ts";
import { WordList } from "../memory/digests.ts";
import { compactProblems } from "../problems/compact-problems.ts";
import type { Problem } from "../problems/problem.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { borrowBuffer } from "../threads/buffer-pool.ts";
import { mapChunks } from "../threads/map-chunks.ts";
import { checkJob, type JobCheck, withoutEchoes } from "./check-job.ts";
import { needsStoredRows } from "./checks/has-checks.ts";
import type { Plan, StoredChunk } from "./plan.ts";
import { newPlanId, planPrefix, saveNamedFiles } from "./plan-store.ts";
import { withFirstMenuOnly } from "./render/choice-requests.ts";
import type { RowUrl } from "./render/chunk-requests.ts";
import type { PlanSetup } from "./render/compile-job.ts";
import { numberRepeats, Reasons } from "./render/finish-requests.ts";
import { type ChunkToPlan, planChunkTask } from "./render/plan-chunk.ts";
import { RequestCollector } from "./render/request-collector.ts";
import { RequestChains } from "./requests/request-chains.ts";
import type { RequestTable } from "./requests/request-table.ts";
import { resultLayout } from "./snapshot/result-layout.ts";
import { compareIdentities, type Leaders } from "./snapshot/row-identities.ts";
import { packRows } from "./snapshot/row-pack.ts";
import { tryUrls } from "./try-urls.ts";

interface PlanOrder extends Pick<PlanSetup, "folder" | "hosts" | "nowMs"> {
  name: string;
  /** With absolute paths. */
  job: Job;
  /** In place of the job's input file. */
  rows?: Rows;
  /** Where the rows and bodies go. Without it nothing is written. */
  blobs?: Blobs;
  /** Takes the place of `blobs` for a job that is only checked, if it `needsStoredRows`. */
  scratch?: Blobs;
  /** Whether `scratch` is to hold the rows of any other job too. */
  needsRows?: boolean;
  /** Whether to try the media URLs. */
  urls: boolean;
  /** False refuses those that lead to this machine or its network. */
  allowPrivate?: boolean;
  /** Absent for a job's first plan. */
  earlier?: EarlierPlan;
  signal?: AbortSignal;
  onRows?(count: number): void;
}

/** What the job's cells in its last plan have to say while the next is made. */
export interface EarlierPlan {
  /** Is shown every row, in order. Returns what steps read in their place: see `withOriginals`. */
  originalsOf(rows: Cell[][], layout: ResultLayout, readyMade: boolean): Promise<Cell[][] | undefined>;
  /**
   * Is shown the requests before they are numbered. It may choose other leaders, and gives the cells that ask what
   * they asked before their fingerprints, which it marks in what it returns.
   */
  keepRequests(requests: RequestTable, leaders: Leaders, imageLabels: Map<number, number>): Uint8Array;
}

export interface Planned {
  plan: Plan;
  leaders: Leaders;
  /** Those of the whole job first, then in row order. */
  problems: Problem[];
  warnings: Problem[];
  hasUrls: boolean;
  /** For each step, the requests that `share_identical` would save. */
  repeats: number[];
  caching: JobCheck["caching"];
  imageStamps: Record<string, string>;
}

const MAX_CHUNK_ROWS = 4096;
const MAX_CHUNK_TEMPLATE_BYTES = 2_000_000;

/** Reads the input once, to check every row and to build its requests. */
export async function makePlan(order: PlanOrder): Promise<Planned> {
  const id = newPlanId(order.name);
  const source = await openRows(order.job, order.rows);
  const layout = resultLayout(order.job, source, order.hosts);
  const blobs = order.blobs ?? (order.needsRows || needsStoredRows(layout) ? order.scratch : undefined);
  const collector = new RequestCollector(order.name, blobs, planPrefix(id));
  try {
    return await planInto(collector, { id, source, layout }, { ...order, blobs });
  } catch (error) {
    await collector.discard();
    throw error;
  }
}

async function planInto(
  collector: RequestCollector,
  { id, source, layout }: { id: string; source: OpenedRows; layout: ResultLayout },
  order: PlanOrder,
): Promise<Planned> {
  const { job, folder, hosts, nowMs } = order;
  const readyMade = source.readyMade?.provider;
  const setup = {
    layout,
    folder,
    readyMade,
    hosts,
    nowMs,
    keepBodies: !!order.blobs,
    keepUrls: order.urls,
    triesChecks: true,
  };
  const steps = Object.entries(job.steps);

  const found = { problems: [] as Problem[][], warnings: [] as Problem[][], urls: [] as RowUrl[][], hasUrls: false };
  const identities = new WordList();
  const recordKeys = new Set<string>();
  const chunks: StoredChunk[] = [];
  const imageLabels = new Map<number, number>();
  const originalsOf = (rows: Cell[][]): Promise<Cell[][] | undefined> | undefined =>
    order.earlier?.originalsOf(rows, layout, readyMade !== undefined);
  for await (const [input, chunk] of mapChunks(
    planChunkTask,
    stringifyRecord(setup),
    chunksToPlan(source.table, job, found.problems, originalsOf),
  )) {
    order.signal?.throwIfAborted();
    const { firstIndex, packed, originals, buffer } = input;
    const packs = originals ? [packed, originals] : [packed];
    const stored = await collector.add(chunk, packs, [...packs, buffer]);
    chunks.push({ firstIndex, ...stored, length: packed.length, originalsLength: originals?.length });
    for (const [position, label] of order.earlier ? chunk.imageLabels : [])
      imageLabels.set(firstIndex * steps.length + position, label);
    identities.append(chunk.identities);
    found.problems.push(compactProblems(chunk.problems));
    found.warnings.push(compactProblems(chunk.warnings));
    found.urls.push(chunk.urls);
    found.hasUrls ||= chunk.hasUrls;
    for (const key of chunk.recordKeys) recordKeys.add(key);
    order.onRows?.(collector.table.length / steps.length);
  }
  const requests = collector.table;
  if (requests.length === 0) {
    throw new RowmillError("empty_table", `${job.input ? sourceName(job.input) : "The input"} has no rows of data.`);
  }
  if (readyMade && !layout.resultLines) layout.columns = [...recordKeys];
  if (order.urls) found.problems.push(await tryUrls(found.urls.flat(), collector.lanes, order));

  const ofJob = checkJob(setup, source.readyMade?.envelope ?? {}, collector.lanes);
  const { problems: repeated, leaders } = compareIdentities(
    identities.words,
    requests,
    steps.length,
    [job.key].flat()[0],
  );
  const isNumbered = order.earlier?.keepRequests(requests, leaders, imageLabels);
  const reasons = new Reasons(requests, Object.keys(job.steps));
  // Only a group's leader makes a request, so what is wrong with the others' does not matter.
  const matters = (finding: Problem): boolean => !(finding.step && leaders?.[reasons.positionOf(finding)]);
  const ofRows = [...found.problems.flat().filter(matters), ...repeated];
  // A step's problem spreads to its group, and a row's does not. Nor does a row's change any fingerprint.
  for (const problem of ofRows) if (problem.step !== undefined) reasons.markInvalid(problem);
  const repeats = numberRepeats(
    requests,
    steps.map(([, step]) => step.share_identical ?? false),
    leaders,
    isNumbered,
  );
  for (const problem of ofRows) if (problem.step === undefined) reasons.markInvalid(problem);

  const requestSet = await collector.finish(steps, ofJob.settings);
  for (const route of requestSet.routes)
    route.reads = layout.steps.find(({ name }) => name === route.step)?.reads?.asked;
  const hasNamedFiles = collector.namedFiles.size > 0 || undefined;
  if (order.blobs && hasNamedFiles) await saveNamedFiles(order.blobs, id, collector.namedFiles);
  const header = {
    id,
    layout,
    folder,
    readyMade,
    rowCount: requests.length / steps.length,
    chunks,
    reasons: reasons.list,
    remedies: reasons.remedies,
    hasNamedFiles,
  };
  return {
    plan: { ...header, ...requestSet, requests, chains: new RequestChains(requests.length), format: FORMAT },
    leaders,
    problems: [...ofJob.problems, ...inRowOrder(withoutEchoes(ofRows, ofJob.problems))],
    warnings: [
      ...ofJob.warnings,
      ...source.table.warnings,
      ...withoutEchoes(found.warnings.flat().filter(matters), ofJob.warnings),
    ],
    hasUrls: found.hasUrls,
    repeats,
    caching: ofJob.caching,
    imageStamps: collector.imageStamps,
  };
}

/** Short rows under a long prompt make far more bytes of requests than of rows, so such chunks are cut smaller. */
async function* chunksToPlan(
  table: Table,
  job: Job,
  problems: Problem[][],
  originalsOf: (rows: Cell[][]) => Promise<Cell[][] | undefined> | undefined,
): AsyncGenerator<ChunkToPlan> {
  const asked = Object.values(job.steps).map((step) => ({ ...withFirstMenuOnly(step), checks: undefined }));
  const templateBytes = JSON.stringify(asked, withoutTables).length;
  const most = Math.min(MAX_CHUNK_ROWS, Math.ceil(MAX_CHUNK_TEMPLATE_BYTES / templateBytes));
  let firstIndex = 0;
  for await (const chunk of table.chunks) {
    problems.push(chunk.problems);
    const { totalRow } = table.detected;
    const size = Math.ceil(chunk.rows.length / Math.ceil(chunk.rows.length / most));
    for (let from = 0; from < chunk.rows.length; from += size) {
      const rows = chunk.rows.slice(from, from + size);
      const packed = packRows({ rows, numbers: chunk.numbers.slice(from, from + size) });
      const buffer = borrowBuffer(packed.length * Object.keys(job.steps).length + 2 * rows.length * templateBytes);
      const found = await originalsOf(rows);
      const originals = found && packRows({ rows: found, numbers: [] });
      yield { firstIndex, rowCount: rows.length, packed, originals, buffer, columns: [...table.columns], totalRow };
      firstIndex += rows.length;
    }
  }
}

function inRowOrder(problems: Problem[]): Problem[] {
  return problems.sort((a, b) => (a.index ?? -1) - (b.index ?? -1));
}

/** A template looks things up in a var's table, and a request holds little of it. */
function withoutTables(_key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  const { constants, body } = splitConstants(value);
  return constants.reduce((text, { json }) => (json.startsWith('"') ? text + json : text), body);
}
