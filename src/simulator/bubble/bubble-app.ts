// Bubble's Data API, from manual.bubble.io/core-resources/api/the-bubble-api/the-data-api.

import type { IncomingMessage } from "node:http";
import { shuffledIndexes } from "../batches/shuffled-indexes.ts";
import { isObject } from "../http/fields.ts";
import { parseBody, readBytes } from "../http/read-body.ts";
import { json, type Reply } from "../http/reply.ts";
import { bearerKey } from "../http/route.ts";
import type { World } from "../world.ts";
import { type BubbleOptions, SAMPLE_TYPES, type Types } from "./bubble-options.ts";

export const BUBBLE_ROOT = "/api/1.1";
export const BUBBLE_TOKEN = "simulated-bubble-token";

const [CREATED, MODIFIED] = ["Created Date", "Modified Date"];
const MAX_LIMIT = 100;
const MINUTE_MS = 60_000;

export type Thing = Record<string, unknown> & { _id: string };

interface Constraint {
  key: string;
  constraint_type: string;
  value?: unknown;
}

const RELATIONS: Record<string, (held: unknown, value: unknown) => boolean> = {
  equals: (held, value) => held === value,
  "not equal": (held, value) => held !== value,
  is_empty: (held) => held === undefined,
  is_not_empty: (held) => held !== undefined,
  "text contains": (held, value) => String(held ?? "").includes(String(value)),
  "greater than": (held, value) => held !== undefined && (held as string) > (value as string),
  "less than": (held, value) => held !== undefined && (held as string) < (value as string),
};

class Refusal extends Error {
  readonly reply: Reply;

  constructor(statusCode: number, status: string, message: string) {
    super(message);
    this.reply = json({ statusCode, body: { status, message } }, statusCode);
  }
}

/** One app's Things. Empty fields are left out, and Things that tie in a sort come in another order each time. */
export class BubbleApp {
  readonly calls = { list: 0, read: 0, write: 0, limited: 0 };
  /** By id, how often a write has given a Thing a value. One that only clears fields, or gives them what they hold, is not counted. */
  readonly writes = new Map<string, number>();
  /** Those that gave a Thing only values which a write had given it before. */
  repeatedWrites = 0;
  readonly #options: BubbleOptions & { types: Types };
  readonly #world: World;
  /** By type, in the order of their creation. */
  readonly #things = new Map<string, Thing[]>();
  readonly #byId = new Map<string, { type: string; thing: Thing }>();
  #minute = { nth: 0, calls: 0 };
  #made = 0;
  #changedAtMs = 0;

  constructor(world: World) {
    this.#world = world;
    this.#options = {
      ...world.options.bubble,
      types: { ...(world.options.things !== undefined && SAMPLE_TYPES), ...world.options.bubble?.types },
    };
    for (const type of Object.keys(this.#options.types)) this.#things.set(type, []);
  }

  things(type: string): readonly Thing[] {
    return this.#things.get(type) ?? [];
  }

  /** All get one date of creation, as in a bulk upload. */
  add(type: string, records: object[]): Thing[] {
    const date = this.#nextDate();
    return records.map((record) => {
      const thing = {
        [MODIFIED]: date,
        [CREATED]: date,
        _id: `${Date.parse(date)}x${this.#world.newId(6).replace(/\D/g, "7")}${this.#made++}`,
      };
      this.#assign(thing, record);
      this.#things.get(type)?.push(thing);
      this.#byId.set(thing._id, { type, thing });
      return thing;
    });
  }

  /** As a person in the app would. */
  edit(id: string, values: object): void {
    this.#assign(this.#byId.get(id)?.thing ?? { _id: id }, { ...values, [MODIFIED]: this.#nextDate() });
  }

  remove(id: string): void {
    const { type = "", thing } = this.#byId.get(id) ?? {};
    this.#things.set(
      type,
      this.things(type).filter((each) => each !== thing),
    );
    this.#byId.delete(id);
  }

  async answer(request: IncomingMessage): Promise<Reply> {
    const { method = "GET", headers } = request;
    const { pathname: path, searchParams: query } = new URL(this.#world.url + request.url);
    const body = await readBytes(request, 20_000_000)
      .then(parseBody)
      .catch(() => undefined);
    const [, type = "", id] = /^\/api\/1\.1\/obj\/([^/]+)(?:\/([^/]+))?$/.exec(path) ?? [];
    const operation = method === "PATCH" ? "other" : id ? "read" : "list";
    const event = { provider: "bubble", operation, method, path, headers, body } as const;
    await this.#world.options.onRequest?.({ phase: "before", ...event });
    let reply: Reply;
    try {
      if (bearerKey(headers) !== BUBBLE_TOKEN) throw new Refusal(401, "UNAUTHORIZED", "Invalid or expired token");
      this.#count();
      if (!this.#things.has(type)) throw new Refusal(404, "NOT_FOUND", `Type not found ${type}`);
      reply = id ? this.#one(method, type, id, body) : this.#list(type, query);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reply = error.reply;
    }
    await this.#world.options.onRequest?.({ phase: "after", ...event, status: reply.status });
    return reply;
  }

  #nextDate(): string {
    this.#changedAtMs = Math.max(this.#changedAtMs + 1, this.#world.now());
    return new Date(this.#changedAtMs).toISOString();
  }

  #assign(thing: Thing, values: object): void {
    for (const [field, value] of Object.entries(values)) {
      if (value === null || value === undefined || value === "") delete thing[field];
      else thing[field] = value;
    }
  }

  #count(): void {
    const nth = Math.floor(this.#world.now() / MINUTE_MS);
    if (nth !== this.#minute.nth) this.#minute = { nth, calls: 0 };
    if (++this.#minute.calls <= (this.#options.requestsPerMinute ?? 15_000)) return;
    this.calls.limited++;
    throw new Refusal(429, "TOO_MANY_REQUESTS", "Rate limit exceeded");
  }

  #one(method: string, type: string, id: string, body: unknown): Reply {
    const { thing, type: own } = this.#byId.get(id) ?? {};
    if (!thing || own !== type)
      throw new Refusal(404, "MISSING_DATA", `Missing object of type ${type}: object with id ${id} does not exist`);
    if (method === "GET") {
      this.calls.read++;
      return json({ response: thing });
    }
    if (method !== "PATCH" || !isObject(body))
      throw new Refusal(400, "ERROR", "Only GET, and PATCH with an object, are simulated");
    const values = Object.entries(body).map(([field, value]) => [field, this.#typed(type, field, value)] as const);
    const given = values.filter(([, value]) => value !== null);
    const isNews = given.some(([field, value]) => JSON.stringify(thing[field]) !== JSON.stringify(value));
    this.calls.write++;
    if (isNews) this.writes.set(id, (this.writes.get(id) ?? 0) + 1);
    else if (given.length > 0 && this.writes.has(id)) this.repeatedWrites++;
    this.edit(id, Object.fromEntries(values));
    return { status: 204, body: "" };
  }

  #typed(type: string, field: string, value: unknown): unknown {
    const fields = this.#options.types[type] ?? {};
    if (!Object.hasOwn(fields, field)) throw new Refusal(400, "ERROR", `Unrecognized field: ${field}`);
    const kind = fields[field];
    if (value === null) return null;
    if (kind === "number" && Number.isFinite(Number(value))) return Number(value);
    if (kind === "boolean" && /^(true|false)$/.test(String(value))) return String(value) === "true";
    if (kind === "list" && Array.isArray(value)) return value;
    if (kind === "image" && /^(https?:)?\/\/\S+$/.test(String(value))) return value;
    if (kind === "text" && typeof value !== "object") return String(value);
    throw new Refusal(400, "INVALID_DATA", `Invalid data for field ${field}: Expected a ${kind}`);
  }

  #list(type: string, query: URLSearchParams): Reply {
    this.calls.list++;
    const [cursor, limit] = [
      Number(query.get("cursor") ?? 0),
      Math.min(MAX_LIMIT, Number(query.get("limit") ?? MAX_LIMIT)),
    ];
    const field = query.get("sort_field") ?? CREATED;
    let found = this.things(type);
    for (const constraint of JSON.parse(query.get("constraints") ?? "[]") as Constraint[])
      found = this.#meeting(type, found, constraint);
    const keyAt = (nth: number): string => String(found[nth]?.[field]);
    if (field !== CREATED) found = found.toSorted((a, b) => (String(a[field]) < String(b[field]) ? -1 : 1));
    if (query.get("descending") === "true") found = found.toReversed();

    // The group that a page ends in is shuffled whole, so that a cursor can miss some of it and repeat others.
    let [from, to] = [Math.min(found.length, cursor + limit) - 1, Math.min(found.length, cursor + limit)];
    while (from > 0 && keyAt(from - 1) === keyAt(to - 1)) from--;
    while (to < found.length && keyAt(to) === keyAt(to - 1)) to++;
    const order = shuffledIndexes(Math.max(0, to - from), this.#world.random);
    const page = found.slice(cursor, cursor > (this.#options.maxCursor ?? 50_000) ? cursor : cursor + limit);
    const results = page.map((thing, nth) =>
      cursor + nth < from ? thing : found[from + (order[cursor + nth - from] as number)],
    );
    const remaining = results.length > 0 ? found.length - cursor - results.length : 0;
    return json({ response: { cursor, results, count: results.length, remaining } });
  }

  #meeting(
    type: string,
    things: readonly Thing[],
    { key, constraint_type: relation, value }: Constraint,
  ): readonly Thing[] {
    const holds = Object.hasOwn(RELATIONS, relation) ? RELATIONS[relation] : undefined;
    const isKnown = [CREATED, MODIFIED, "_id"].includes(key) || Object.hasOwn(this.#options.types[type] ?? {}, key);
    if (!holds || !isKnown)
      throw new Refusal(
        400,
        "ERROR",
        holds ? `Field not found ${key} for type ${type}` : `Invalid constraint_type ${relation}`,
      );
    if (key !== CREATED || relation !== "greater than") return things.filter((thing) => holds(thing[key], value));
    // Every page of a large type asks this.
    let [low, high] = [0, things.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(things[middle]?.[key], value)) high = middle;
      else low = middle + 1;
    }
    return things.slice(low);
  }
}
