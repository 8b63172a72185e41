import type { JsonObject } from "../../json/json.ts";
import { type KeyOrder, stringifyJson, writtenObjects } from "../../json/stringify-json.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { writeDigest } from "../../memory/digests.ts";
import { formatCount } from "../../problems/format-amounts.ts";
import type { Findings, Problem } from "../../problems/problem.ts";
import type { Adapter, Lane, Limits, ReadyRequest } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { hostOf } from "../../providers/provider-hosts.ts";
import { packAttachments, packTraits } from "../../providers/requests/measure.ts";
import { countPages } from "../../providers/requests/pdfs.ts";
import { ByteSpool } from "../../threads/byte-spool.ts";
import { SOME_TEXT } from "../pipeline/placeholders.ts";
import { laneKey } from "../plan.ts";
import { Field, INVALID, RECORD_WORDS, SKIPPED } from "../requests/request-table.ts";
import { collectFindings, type PlanSetup } from "./compile-job.ts";
import { frameBytes } from "./frame-bytes.ts";
import { imagesLabel, splitAtMarks } from "./image-marks.ts";
import type { RowFindings } from "./row-findings.ts";
import { sampleTokens } from "./sample-tokens.ts";

/** A route as one chunk met it, with a sample of its bodies' tokens and bytes. */
export interface ChunkRoute {
  step: number;
  lane: Lane;
  sampledTokens: number;
  sampledBytes: number;
}

interface OpenRoute extends ChunkRoute {
  index: number;
  prefix: string;
  prefixBytes: number;
  adapter: Adapter;
  limits: Limits;
  roomBytes: number;
  /** What is wrong with the lane, to be said of each ready-made request that names it. */
  found: { problems: Problem[]; warnings: Problem[] };

  /** The objects of its first body. Later ones share some, such as a schema, which is most of the work of writing them. */
  written: Record<KeyOrder, Map<object, string>>;
  requests: number;
}

export interface RowUrl {
  url: string;
  index: number;
  row: number;
  step: string | undefined;
}

const SAMPLES_PER_CHUNK = 4;
const SAMPLES_IN_FIRST_CHUNK = 40;

/** Checks, measures, fingerprints and spools the requests of one chunk. Its routes and schemas are numbered from 0. */
export class ChunkRequests {
  /** A position is invalid until it is skipped or given a request. */
  readonly records: Uint32Array;
  readonly schemas: string[] = [];
  readonly urls: RowUrl[] = [];
  readonly imageLabels: [number, number][] = [];
  hasUrls = false;
  readonly #setup: PlanSetup;
  readonly #routes: OpenRoute[] = [];
  readonly #schemaIndexes = new Map<JsonObject | string, number>();
  readonly #sampleEvery: number;
  readonly #bodies: ByteSpool;

  constructor(setup: PlanSetup, positions: number, buffer: Uint8Array, isFirst: boolean) {
    this.#setup = setup;
    this.records = new Uint32Array(positions * RECORD_WORDS);
    for (let at = Field.route; at < this.records.length; at += RECORD_WORDS) this.records[at] = INVALID;
    this.#bodies = new ByteSpool(buffer);
    this.#sampleEvery = Math.ceil(positions / (isFirst ? SAMPLES_IN_FIRST_CHUNK : SAMPLES_PER_CHUNK));
  }

  get routes(): ChunkRoute[] {
    return this.#routes.map(({ step, lane, sampledTokens, sampledBytes }) => ({
      step,
      lane,
      sampledTokens,
      sampledBytes,
    }));
  }

  get bodies(): Buffer {
    return this.#bodies.since();
  }

  isSkipped(position: number): boolean {
    return this.records[position * RECORD_WORDS + Field.route] === SKIPPED;
  }

  /** Makes the request that was added last a placeholder. Its body is read again only for its local images. */
  asPlaceholder(position: number, identity: string): void {
    const record = this.records.subarray(position * RECORD_WORDS);
    writeDigest(record, 0, `${record[0]} ${record[1]} ${identity}`);
    if (record[Field.wireBytes] === record[Field.length]) this.#bodies.length = record[Field.offset] as number;
  }

  skip(position: number): void {
    this.records[position * RECORD_WORDS + Field.route] = SKIPPED;
  }

  add(
    position: number,
    step: number,
    provider: string,
    settings: JsonObject,
    request: ReadyRequest,
    findings: RowFindings,
  ): void {
    const route = this.#route(step, provider, settings, request);
    if (this.#setup.readyMade) for (const { code, message } of route.found.problems) findings.problem(code, message);
    const measure = route.adapter.inspect(request.body, route.lane, findings);
    if (request.files?.length) countPages(measure, request.files, route.limits.pdf, findings);
    const attachments = packAttachments(measure);
    const canonical = stringifyJson(request.body, "sorted", route.written.sorted);
    const hashed = route.prefix + canonical;
    const offset = this.#bodies.length;
    // What is sent keeps its keys in order, since that of a schema's fields steers the model. Both forms are one length.
    const { sent = request.body } = request;
    const length = this.#setup.keepBodies
      ? this.#bodies.write(stringifyJson(sent, "given", route.written.given))
      : sent === request.body
        ? Buffer.byteLength(hashed) - route.prefixBytes
        : Buffer.byteLength(stringifyJson(sent, "given", route.written.given));
    const wireBytes = attachments > 0 ? length + imageGrowth(canonical, route.limits) : length;
    if (wireBytes !== length) this.imageLabels.push([position, imagesLabel(canonical)]);
    if (wireBytes > route.roomBytes) tooLarge(route, wireBytes, findings);
    const textBytes = length - (measure.inlineBytes ?? 0);
    if (route.requests++ % this.#sampleEvery === 0) {
      route.sampledTokens += sampleTokens(request.body);
      route.sampledBytes += textBytes;
    }
    for (const url of measure.urls ?? []) {
      if (findings.step?.placeholders && url.toLowerCase().includes(SOME_TEXT)) continue;
      this.hasUrls = true;
      if (this.#setup.keepUrls)
        this.urls.push({ url, index: findings.index, row: findings.row, step: findings.step?.name });
    }

    const words = this.records;
    const at = position * RECORD_WORDS;
    writeDigest(words, at, hashed);
    words[at + Field.route] = route.index;
    words[at + Field.offset] = offset;
    words[at + Field.length] = length;
    words[at + Field.wireBytes] = wireBytes;
    words[at + Field.textBytes] = textBytes;
    words[at + Field.items] = measure.items;
    words[at + Field.attachments] = attachments;
    words[at + Field.maxOutputTokens] = Math.min(measure.maxOutputTokens ?? 0, 2 ** 31);
    if (route.limits.priceList === undefined) words[at + Field.capMicroUsd] = Math.ceil(measure.capMicroUsd ?? 0);
    else words[at + Field.traits] = packTraits(measure);
    words[at + Field.schema] = request.schema ? this.#schemaIndex(request.schema) + 1 : 0;
  }

  #schemaIndex(schema: JsonObject): number {
    // A step's schema is one object for all rows; a ready-made request brings its own.
    const identity = this.#setup.readyMade ? stringifyJson(schema) : schema;
    let index = this.#schemaIndexes.get(identity);
    if (index === undefined) {
      index = this.schemas.push(stringifyJson(schema)) - 1;
      this.#schemaIndexes.set(identity, index);
    }
    return index;
  }

  #route(
    step: number,
    provider: string,
    settings: JsonObject,
    { model, endpoint, body, sent = body }: ReadyRequest,
  ): OpenRoute {
    for (const route of this.#routes) {
      if (route.step === step && route.lane.model === model && route.lane.endpoint === endpoint) return route;
    }
    const lane = { provider, host: hostOf(this.#setup.hosts, provider), model, endpoint };
    const adapter = adapterFor(provider);
    const limits = adapter.limits(lane);
    const { fixedBytes, requestBytes } = frameBytes(lane, settings);
    const found = { problems: [], warnings: [] };
    if (this.#setup.readyMade) adapter.checkLane(lane, this.#setup.nowMs, collectFindings(found, ""));
    const route: OpenRoute = {
      step,
      lane,
      sampledTokens: 0,
      sampledBytes: 0,
      index: this.#routes.length,
      prefix: `${laneKey(lane)}\n`,
      prefixBytes: Buffer.byteLength(laneKey(lane)) + 1,
      adapter,
      limits,
      roomBytes: limits.maxBytes - fixedBytes - requestBytes,
      found,
      written: { given: writtenObjects(sent, "given"), sorted: writtenObjects(body, "sorted") },
      requests: 0,
    };
    this.#routes.push(route);
    return route;
  }
}

/** How many bytes longer a body is with its local images in place of their marks. */
function imageGrowth(wire: string, limits: Limits): number {
  const onWire = (piece: string | MediaFile): number =>
    typeof piece === "string" ? Buffer.byteLength(piece) : (limits.localImageBytes ?? Math.ceil(piece.bytes / 3) * 4);
  return splitAtMarks(wire).reduce((sum, piece) => sum + onWire(piece), 0) - Buffer.byteLength(wire);
}

function tooLarge({ adapter, limits, roomBytes }: OpenRoute, wireBytes: number, findings: Findings): void {
  const [size, room] = [wireBytes, roomBytes].map(formatCount);
  findings.problem(
    "request_too_large",
    `The request is ${size} bytes, and a whole ${adapter.title} batch has room for ${room}. ${limits.tooLargeAdvice}`,
  );
}
