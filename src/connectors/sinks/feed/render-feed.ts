import type { Output } from "../../../definition/job-schema.ts";
import { excerpt } from "../../../definition/template-error.ts";
import { toStoredJson } from "../../../json/stored-json.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import { cellText } from "../../formats/table.ts";
import { refuseProblems, renderOrWarn } from "../columns/chosen-rows.ts";
import { joinedCells } from "../columns/joined-rows.ts";
import { rowKeyReader } from "../columns/row-key.ts";
import type { JobResults, RowStatus } from "../job-results.ts";
import { MediaLocations, mediaOf } from "../media-locations.ts";
import type { OutputContext } from "../output-context.ts";
import type { FeedFormat } from "../output-format.ts";
import type { OutputTally } from "../output-tally.ts";
import { type Attribute, compileFeed, type Feed } from "./compile-feed.ts";
import { type EditionHeader, type FeedEdition, productLine } from "./feed-edition.ts";
import { FeedHistory } from "./feed-history.ts";
import { awaitsResult, type Entry, type FeedRow, feedItem } from "./feed-item.ts";
import { cellsForWhen, feedRowReader, type ProductRow } from "./feed-rows.ts";
import { feedWriter } from "./feed-syntax.ts";
import { oneLine } from "./feed-value.ts";
import { Listing, refuseShrinking } from "./shrink-guard.ts";
import { TextIndex } from "./text-index.ts";

const HAS_ENDED_BADLY: (RowStatus | undefined)[] = ["failed", "blocked"];
const BLANK_KEY = /^\|*$/;

const LEFT_OUT = { needless: "It has no good result to add.", incomplete: "It lacks a value that the feed requires." };

interface FeedExport {
  results: JobResults;
  feed: Feed;
  context: OutputContext;
  tally: OutputTally;
  replaces: string | undefined;
}

type ChosenRow = Omit<FeedRow, "fileAt"> & { key: string; id: string };

/** The whole edition is made and judged before the first byte, so a refusal never leaves a reader with half a feed. */
export async function* renderFeed(
  results: JobResults,
  output: Output,
  format: FeedFormat,
  context: OutputContext,
  { tally, replaces }: Pick<FeedExport, "tally" | "replaces">,
): AsyncGenerator<string> {
  const feed = compileFeed(results, output, format);
  refuseProblems(feed);
  const history = new FeedHistory(context, results, output.path);
  const last = await history.newest().catch((error: unknown) => {
    if (context.allowShrink && error instanceof RowmillError && error.code === "feed_history_damaged") return undefined;
    throw error;
  });
  await history.add(nextEdition({ results, feed, context, tally, replaces }, last)).finally(() => last?.close());

  const edition = (await history.newest()) as FeedEdition;
  try {
    const { attributes } = edition.header;
    const writer = feedWriter(feed, attributes, await shopUrl(edition, results));
    yield writer.start;
    for await (const products of edition.products()) {
      context.signal?.throwIfAborted();
      tally.rows += products.length;
      yield products.map(({ entries }) => writer.product(entries)).join("");
    }
    if (writer.end) yield writer.end;
  } finally {
    await edition.close();
  }
}

async function* nextEdition(feedExport: FeedExport, last: FeedEdition | undefined): AsyncGenerator<string> {
  const { results, feed, context, tally, replaces } = feedExport;
  const attributes = feed.attributes.map(({ name }) => name);
  const header: EditionHeader = { attributes, keyColumns: keyColumnsOf(results), maxProducts: results.rowCount };
  yield `${toStoredJson(header)}\n`;

  const choose = await rowChooser(feedExport, last);
  const read = feedRowReader(feed, results.input);
  const stepsShown = feed.attributes.flatMap(({ steps }) => steps);
  const locations = new MediaLocations(results.job, feed.path, context);
  const listings = new TextIndex(results.rowCount);

  for await (const chunk of results.chunks()) {
    context.signal?.throwIfAborted();
    const chosen = (await read(chunk)).flatMap((row) => choose(row) ?? []);
    const rows = chosen.map(({ row }) => row);
    const files = mediaOf(rows, stepsShown);
    const locate = await locations.publish(files, true);
    const filesByUrl = new Map(files.map((file) => [locate(file), file]));
    const fileAt: FeedRow["fileAt"] = (url) => filesByUrl.get(url);

    const failed = rows.filter(({ results }) =>
      stepsShown.some((step) => HAS_ENDED_BADLY.includes(results[step]?.status)),
    );
    const forms = last && failed.length > 0 ? await results.withdrawn(failed) : [];
    const withdrawnOf = new Map(forms.map((each, nth) => [failed[nth], each]));

    let lines = "";
    for (const { row, cells, key, id, last } of chosen) {
      const withdrawn = withdrawnOf
        .get(row)
        ?.map((form) => ({ row: form, cells: joinedCells(results, form, ({ name }) => name) }));
      const located = files.length > 0 ? joinedCells(results, row, locate) : cells;
      const entries = feedItem(feed, { row, cells: located, fileAt, last, withdrawn }, tally);
      if (entries === "incomplete" && listings.get(id) === undefined) listings.set(id, Listing.incomplete);
      if (typeof entries === "string") {
        tally.leaveOut(row, id, LEFT_OUT[entries]);
        continue;
      }
      const { text: listedId } = entries[attributes.indexOf("id")] as Entry;
      if (listings.get(listedId) === Listing.listed) {
        const message = `An earlier row has the id ${excerpt(listedId)}. This one is left out.`;
        tally.warn("repeated_feed_id", message, row, "id");
        tally.leaveOut(row, id, "An earlier row has its id.");
        continue;
      }
      listings.set(listedId, Listing.listed);
      lines += productLine({ key, entries });
    }
    if (lines) yield lines;
  }
  if (!context.allowShrink) await refuseShrinking(feed, { path: replaces, edition: last }, (id) => listings.get(id));
}

/** Applies the feed's `when`, and ties a row to its product in the last edition. Media is not located yet. */
async function rowChooser(
  { results, feed, tally }: FeedExport,
  edition: FeedEdition | undefined,
): Promise<(row: ProductRow) => ChosenRow | undefined> {
  const keyOf = rowKeyReader(results);
  const findLast = await edition?.finder();
  const isKeyedAlike = String(edition?.header.keyColumns) === String(keyColumnsOf(results));
  const { template: idTemplate } = feed.attributes.find(({ name }) => name === "id") as Attribute;
  return (row) => {
    if (row.number === results.detected.totalRow) return undefined;
    const cells = joinedCells(results, row, ({ name }) => name);
    const wanted = !feed.when || renderOrWarn(feed.when, cellsForWhen(feed, row, cells), row, tally);
    // A `when` that reads a result cannot judge a row that has none. Such a row stays if it was in.
    if (wanted === false && !awaitsResult(row, feed.when?.steps ?? [])) return undefined;
    const key = keyOf?.(cells).replace(BLANK_KEY, "") ?? "";
    const id = oneLine(cellText(renderOrWarn(idTemplate, cells, row, tally)));
    // A row may be invalid for having another row's key.
    const trustsKey = isKeyedAlike && !(id && row.results.every(({ status }) => status === "invalid"));
    let found: { entries: Map<string, Entry> | undefined } | undefined;
    const last: FeedRow["last"] = () => {
      found ??= { entries: findLast?.(trustsKey ? key : "", id) };
      return found.entries;
    };
    return wanted || last() ? { row, cells, key, id, last } : undefined;
  };
}

function keyColumnsOf({ job }: JobResults): string[] {
  return [job.key ?? []].flat();
}

/** RSS wants a link for the channel as a whole. */
async function shopUrl(edition: FeedEdition, { job }: JobResults): Promise<string> {
  const { value: products } = await edition.products().next();
  const link = products?.[0]?.entries[edition.header.attributes.indexOf("link")]?.text;
  return URL.parse(link || (job.media?.public_url ?? ""))?.origin ?? "";
}
