import { hash } from "node:crypto";
import { foldName } from "../../definition/column-names.ts";
import type { Job } from "../../definition/job-schema.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { stringifyJson, stringifyRecord } from "../../json/stringify-json.ts";
import { formatCount } from "../../problems/format-amounts.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { DataApi } from "../bubble/data-api.ts";
import type { Source, SourceContext, SourceQuery } from "./source.ts";
import { fileName } from "./source-name.ts";

const [CREATED, MODIFIED] = ["Created Date", "Modified Date"];
const PAGE_THINGS = 100;
/** A page that starts past this is empty, on every plan but Enterprise. */
const MAX_CURSOR = 50_000;
const TIE_PASSES = 6;

type Constraints = NonNullable<Job["constraints"]>;

interface Page {
  things: JsonObject[];
  /** Of all that meet the constraints. */
  total: number;
}

/**
 * A type's Things as JSON Lines, the oldest first. `Modified Date` is left out: each write of ours changes it, and a
 * step that read it would be bought again every week.
 */
export function bubbleSource(
  type: string,
  { constraints = [], fields = [] }: SourceQuery,
  context: SourceContext,
): Source {
  return {
    async read(known) {
      const api = new DataApi(type, context);
      const search = searcher(api, constraints);
      const {
        things: [latest],
        total,
      } = await search([], { sort_field: MODIFIED, descending: true, limit: 1 }).catch((error: unknown) => {
        api.close();
        throw error;
      });
      // A Thing that is made or changed has the latest date, and one that goes lowers the count.
      const version = hash("sha256", stringifyRecord([api.place, constraints, total, latest?.[MODIFIED] ?? ""])).slice(
        0,
        32,
      );
      if (version === known || total === 0) api.close();
      // Constraints such as "has no title yet" leave no Things in a quiet week.
      if (version === known || (total === 0 && known !== undefined && constraints.length > 0)) return undefined;
      if (total === 0)
        throw new RowmillError(
          "empty_table",
          `Bubble has no Thing of the type "${type}"${constraints.length > 0 ? " that meets the constraints" : ""}.`,
        );

      async function* bytes(): AsyncGenerator<Buffer> {
        try {
          const seen = new Set<string>();
          let last: JsonObject[] = [];
          for await (const things of allThings(search)) {
            if (things.length === 0) continue;
            yield linesOf(last);
            for (const thing of things) for (const field in thing) seen.add(field);
            last = things;
          }
          for (const field of await emptyFields(search, fields, seen)) (last.at(-1) ?? {})[field] = null;
          yield linesOf(last);
        } finally {
          api.close();
        }
      }
      return { name: `${fileName(type)}.jsonl`, bytes: bytes(), version };
    },
  };
}

function linesOf(things: JsonObject[]): Buffer {
  return Buffer.from(
    things.map((thing) => `${stringifyJson({ _id: thing._id, ...thing, [MODIFIED]: undefined })}\n`).join(""),
  );
}

/** A field that is empty in every Thing is in no reply. Bubble takes a constraint on it, and refuses one on a name that is wrong. */
async function emptyFields(search: Search, wanted: string[], seen: Set<string>): Promise<string[]> {
  const known = new Set([...seen].map(foldName));
  const found: string[] = [];
  for (const key of wanted.filter((name) => !known.has(foldName(name)))) {
    await search([{ key, constraint_type: "is_empty" }], { limit: 1 }).then(
      () => found.push(key),
      (error: RowmillError) => error.code === "bubble_refused" || Promise.reject(error),
    );
  }
  return found;
}

type Search = (more: Constraints, query?: Record<string, string | number | boolean>) => Promise<Page>;

function searcher(api: DataApi, constraints: Constraints): Search {
  return async (more, query = {}) => {
    const given = {
      sort_field: CREATED,
      limit: PAGE_THINGS,
      cursor: 0,
      ...query,
      constraints: stringifyRecord([...constraints, ...more]),
    };
    const text = Object.entries(given)
      .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
      .join("&");
    const { status, response, message } = await api.call("GET", `?${text}`);
    const { results, remaining } = response ?? {};
    if (status === 200 && Array.isArray(results) && typeof remaining === "number" && results.every(isThing))
      return { things: results as JsonObject[], total: given.cursor + results.length + remaining };
    const remedy =
      status === 400
        ? "Check the constraints."
        : `Check BUBBLE_BASE_URL, and that the app's Data API exposes the type "${api.type}".`;
    throw new RowmillError(
      "bubble_refused",
      `${status === 200 ? "Bubble's reply is no list of Things." : message} ${remedy}`,
    );
  };
}

function isThing(thing: Json): boolean {
  return isJsonObject(thing) && typeof thing._id === "string" && Number.isFinite(createdAtMs(thing));
}

function createdAtMs(thing: JsonObject | undefined): number {
  return Date.parse(String(thing?.[CREATED]));
}

function created(relation: "greater than" | "less than", ms: number): Constraints[number] {
  return { key: CREATED, constraint_type: relation, value: new Date(ms).toISOString() };
}

/**
 * Pages by the date of creation and not by cursor, which ends at 50,000 and slips when a Thing is deleted. Things that
 * were made in one millisecond come in no fixed order, so each page's last such group is left for the next.
 */
async function* allThings(search: Search): AsyncGenerator<JsonObject[]> {
  let [count, readToMs] = [0, Number.NaN];
  for (let isLast = false; !isLast; ) {
    const page = await search(count === 0 ? [] : [created("greater than", readToMs)]);
    const lastMs = createdAtMs(page.things.at(-1));
    isLast = page.total === page.things.length;
    let things = isLast ? page.things : page.things.filter((thing) => createdAtMs(thing) < lastMs);
    if (things.length === 0 && !isLast) things = page.things.length > 0 ? await tiedThings(search, lastMs) : [];
    if (page.things.length === 0) break;
    const toMs = things.length > 0 ? createdAtMs(things.at(-1)) : lastMs;
    if (toMs <= readToMs) throw incomplete("Bubble gave Things that it had given already");
    [count, readToMs] = [count + things.length, toMs];
    yield things.sort((a, b) => createdAtMs(a) - createdAtMs(b) || (String(a._id) < String(b._id) ? -1 : 1));
  }
  // Those that were deleted meanwhile only make this fewer.
  const { total } = await search(count === 0 ? [] : [created("less than", readToMs + 1)], { limit: 1 });
  if (count < total) throw incomplete(`Bubble counts ${formatCount(total)} Things, and gave ${formatCount(count)}`);
}

/** For more than a page that were made in one millisecond, as by a bulk upload. Only their count shows that all have been seen. */
async function tiedThings(search: Search, atMs: number): Promise<JsonObject[]> {
  const within = [created("greater than", atMs - 1), created("less than", atMs + 1)];
  const found = new Map<unknown, JsonObject>();
  let total = 1;
  for (let pass = 0; pass < TIE_PASSES; pass++) {
    // The ids are distinct, so they give a fixed order if the app sorts by them. From the other end, a cursor reaches the rest.
    const order = { sort_field: pass % 4 < 2 ? "_id" : CREATED, descending: pass % 2 === 1 };
    for (let cursor = 0; cursor < Math.min(total, MAX_CURSOR); cursor += PAGE_THINGS) {
      const page = await search(within, { ...order, cursor }).catch((error: RowmillError) => {
        if (error.code !== "bubble_refused" || order.sort_field === CREATED) throw error;
      });
      if (!page) break;
      total = cursor === 0 || page.things.length > 0 ? page.total : total;
      for (const thing of page.things) found.set(thing._id, thing);
      if (found.size >= total) return [...found.values()];
    }
  }
  throw incomplete(
    `${formatCount(total)} Things were made in one millisecond, and only ${formatCount(found.size)} could be read`,
  );
}

function incomplete(fact: string): RowmillError {
  return new RowmillError("source_incomplete", `${fact}. Nothing was replaced. Try again.`);
}
