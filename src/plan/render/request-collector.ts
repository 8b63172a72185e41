import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { isMenuSchemaText } from "../../answers/choice-answer.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { priceOf } from "../../cost/prices.ts";
import type { Step } from "../../definition/job-schema.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { describeMedia } from "../../media/describe-media.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Lane } from "../../providers/adapter.ts";
import { returnBuffer } from "../../threads/buffer-pool.ts";
import { laneKey, paramsIn, type RequestSet, type Route } from "../plan.ts";
import { Field, INVALID, RECORD_WORDS, RequestTable } from "../requests/request-table.ts";
import { PartWriter } from "../snapshot/part-writer.ts";
import type { ChunkRoute } from "./chunk-requests.ts";
import { inputImageKey } from "./image-marks.ts";
import type { PlannedChunk } from "./plan-chunk.ts";

/** Past this many schemas among ready-made requests, the answers to the rest need only be JSON. */
const MAX_SCHEMAS = 1000;
const MAX_ROUTES = 1000;

/** Joins planned chunks into one table, storing their bodies and local images if it is given a place to. */
export class RequestCollector {
  /** By path, the stamp of each local image that a row names. */
  readonly imageStamps: Record<string, string> = {};
  /** See `CompiledJob`. */
  readonly namedFiles = new Map<string, MediaFile>();
  readonly table = new RequestTable();
  readonly #routes = new Map<string, ChunkRoute & { index: number }>();
  readonly #schemas = new Map<string, number>([["{}", 0]]);
  readonly #keptImages = new Set<string>();
  readonly #job: string;
  readonly #blobs: Blobs | undefined;
  readonly #parts: PartWriter | undefined;

  constructor(job: string, blobs: Blobs | undefined, prefix: string) {
    this.#job = job;
    this.#blobs = blobs;
    this.#parts = blobs && new PartWriter(blobs, prefix);
  }

  get lanes(): Lane[] {
    return [...this.#routes.values()].map(({ lane }) => lane);
  }

  /** Stores the packs of `rows` before the bodies, and returns where. `borrowed` goes back to the pool once they are stored. */
  async add(
    chunk: PlannedChunk,
    rows: Uint8Array[],
    borrowed: Uint8Array[],
  ): Promise<{ part: number; offset: number }> {
    const giveBack = (): void => borrowed.forEach(returnBuffer);
    if (!this.#parts) giveBack();
    const { part, offset } = (await this.#parts?.append([...rows, chunk.bodies], giveBack)) ?? { part: 0, offset: 0 };
    const bodiesOffset = rows.reduce((sum, { length }) => sum + length, offset);
    const routes = chunk.routes.map((route) => this.#routeIndex(route));
    const schemas = [0, ...chunk.schemas.map((schema) => this.#schemaIndex(schema) + 1)];
    const { records } = chunk;
    for (let at = 0; at < records.length; at += RECORD_WORDS) {
      const route = records[at + Field.route] as number;
      if (route >= INVALID) continue;
      records[at + Field.route] = routes[route] as number;
      records[at + Field.schema] = schemas[records[at + Field.schema] as number] as number;
      records[at + Field.part] = part;
      records[at + Field.offset] = (records[at + Field.offset] as number) + bodiesOffset;
    }
    this.table.append(records);
    for (const [path, stamp] of chunk.imageStamps) this.#noteStamp(path, stamp);
    for (const [source, file] of this.#blobs ? chunk.namedFiles : []) this.namedFiles.set(source, file);
    for (const [path, file] of chunk.images) await this.#keepImage(path, file);
    return { part, offset };
  }

  async finish(steps: [string, Step][], settings: JsonObject[]): Promise<RequestSet> {
    const routes: Route[] = [];
    for (const { step: index, lane, sampledTokens, sampledBytes } of this.#routes.values()) {
      const [step, options] = steps[index] as [string, Step];
      const tokensPerByte = sampledTokens / Math.max(1, sampledBytes);
      routes.push(await makeRoute(this.#job, { step, options, lane, settings: settings[index] ?? {}, tokensPerByte }));
    }
    return { routes, ...(await this.finishBodies()) };
  }

  /** For a caller that has the requests' route already. */
  async finishBodies(): Promise<Omit<RequestSet, "routes">> {
    await this.#parts?.finish();
    return { parts: this.#parts?.keys ?? [], schemas: [...this.#schemas.keys()].map((text) => JSON.parse(text)) };
  }

  async discard(): Promise<void> {
    await this.#parts?.discard();
  }

  #routeIndex(route: ChunkRoute): number {
    const key = `${route.step}${laneKey(route.lane)}`;
    const known = this.#routes.get(key) ?? { ...route, sampledTokens: 0, sampledBytes: 0, index: this.#routes.size };
    if (this.#routes.set(key, known).size > MAX_ROUTES) {
      throw new RowmillError("too_many_models", `The requests name more than ${MAX_ROUTES} models. Split the file.`);
    }
    known.sampledTokens += route.sampledTokens;
    known.sampledBytes += route.sampledBytes;
    return known.index;
  }

  #schemaIndex(schema: string): number {
    // A list's size bounds its menus, and without its own an answer could not be held to the list.
    const hasRoom = this.#schemas.size <= MAX_SCHEMAS || isMenuSchemaText(schema);
    if (!this.#schemas.has(schema) && hasRoom) this.#schemas.set(schema, this.#schemas.size);
    return this.#schemas.get(schema) ?? 0;
  }

  /** A file that two chunks saw differently gets a stamp that fits nothing, so the next run plans afresh. */
  #noteStamp(path: string, stamp: string): void {
    if (this.#blobs) this.imageStamps[path] = (this.imageStamps[path] ?? stamp) === stamp ? stamp : "";
  }

  /** A request is sent from the ledger's own copy, so that what is sent is what was fingerprinted. */
  async #keepImage(path: string, file: MediaFile): Promise<void> {
    if (!this.#blobs || this.#keptImages.has(file.name)) return;
    this.#keptImages.add(file.name);
    const bytes = await readFile(path);
    if (describeMedia(bytes)?.name !== file.name) {
      throw new RowmillError("input_changed", `${path} changed while it was being read. Run the command again.`);
    }
    await this.#blobs.put(inputImageKey(this.#job, file.name), bytes);
  }
}

export async function makeRoute(job: string, route: Omit<Route, "definition" | "price">): Promise<Route> {
  const { options, lane } = route;
  const { system, examples, prompt, images, files, schema, choose_from, input } = options;
  const asked = {
    system,
    examples,
    prompt,
    images,
    files,
    schema,
    choose_from,
    input,
    params: paramsIn(lane, options),
  };
  // A repair asks what its step does, but has pilots and measurements of its own.
  const definition = [job, laneKey(lane), asked, ...(route.origin === "repair" ? [route.round] : [])] as Json;
  return {
    ...route,
    definition: hash("sha256", stringifyJson(definition, "sorted")).slice(0, 32),
    price: await priceOf(options, lane),
  };
}
