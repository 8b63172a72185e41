import { hash } from "node:crypto";
import { basename } from "node:path";
import { putJson } from "../../blobs/json-blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { Selection } from "../../cells/selection.ts";
import { isFeed, outputFormat } from "../../connectors/sinks/output-format.ts";
import { OutputTally } from "../../connectors/sinks/output-tally.ts";
import { isPath } from "../../definition/places.ts";
import type { Engine } from "../../engine/engine.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { selectionOf } from "../jobs/result-pages.ts";
import { outputNamed, type Rendering, servedOutput } from "./served-output.ts";

const VERSION_DIGITS = 16;

/**
 * The blob that holds a feed as it was when its job last finished. Whoever fetches a feed takes a
 * missing product for one that is gone, so none is made of a job that is under way.
 */
export async function storedFeed(ledger: Ledger, record: JobRecord, rendering: Rendering): Promise<string> {
  const { blobs } = ledger;
  const feed = hash("sha256", JSON.stringify([rendering.output.path, rendering.baseUrl])).slice(0, 32);
  const prefix = `${servedPrefix(record.name)}feed-${feed}/`;
  const keys: string[] = [];
  for await (const { key } of blobs.list(prefix)) keys.push(key);
  const key = prefix + String(record.version).padStart(VERSION_DIGITS, "0");
  const newest = keys.sort().at(-1) ?? "";
  if (newest >= key || !(isFinishedInFull(record) || isWholeMeanwhile(record, rendering.selection))) {
    if (newest) return newest;
    throw new RowmillError("feed_not_ready", "A feed is served once the whole job has finished.");
  }
  // Its history is kept under a name of its own, apart from that of a file which the command line writes.
  const tally = new OutputTally();
  await writeBlob(await blobs.create(key), servedOutput(ledger, rendering, servedPrefix(record.name), tally));
  const { rows: products, leftOut, warnings } = tally;
  await putJson(blobs, notesKey(key), { products, leftOut, warnings });
  // The one before may be about to be read.
  for (const older of keys.slice(0, -1)) await Promise.all([blobs.remove(older), blobs.remove(notesKey(older))]);
  return key;
}

/** What was noticed while a stored feed was made. */
export type FeedNotes = Pick<OutputTally, "leftOut" | "warnings"> & { products: number };

export function notesKey(feedKey: string): string {
  return feedKey.replace(/\/feed-(?=\w+\/\d+$)/, "/notes-of-feed-");
}

/** No server makes the feeds of the command line's job when it finishes. During a redo its cells are all still there. */
function isWholeMeanwhile({ caller, setup }: JobRecord, selection: Selection): boolean {
  return !caller && setup.runSettings.sample === 0 && selection.tally().counts.pending === 0;
}

/** A feed is judged whole before its first byte, so a large one is made ahead of the call that wants it. */
export async function prepareFeeds(
  engine: Engine,
  record: JobRecord,
  baseUrl: string,
  signal: AbortSignal,
): Promise<void> {
  if (!isFinishedInFull(record)) return;
  const selection = await selectionOf(engine, record);
  for (const { path } of selection.plan.layout.job.outputs ?? []) {
    if (!isPath(path)) continue;
    const output = outputNamed(selection, basename(path));
    if (!isFeed(outputFormat(output))) continue;
    await storedFeed(engine.ledger, record, { job: record.name, selection, output, baseUrl, signal }).catch((error) => {
      // Whoever asks for the feed is told.
      if (!(error instanceof RowmillError)) throw error;
    });
  }
}

/** A job that had finished is no less whole for a later start that was refused or cancelled. */
function isFinishedInFull({ state, setup, progress }: JobRecord): boolean {
  return state !== "running" && progress.counts.pending === 0 && setup.runSettings.sample === 0;
}
