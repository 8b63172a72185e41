import { createReadStream } from "node:fs";
import { parse } from "node:path";
import { getJson } from "../../blobs/json-blobs.ts";
import { unlessMissing } from "../../blobs/unless-missing.ts";
import { withoutGzip } from "../../connectors/formats/table-format.ts";
import { temporaryFile } from "../../connectors/formats/temporary-file.ts";
import { isFeed, type OutputFormat, outputFormat } from "../../connectors/sinks/output-format.ts";
import { excerpt } from "../../definition/template-error.ts";
import { jobInForce } from "../../jobs/in-force.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import { type AnyJob, isStarted } from "../../ledger/jobs/job-record.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { forCaller } from "../api/remedy-words.ts";
import type { FeedSummary } from "../api/row-replies.ts";
import { selectionOf } from "../jobs/result-pages.ts";
import type { Front } from "../service.ts";
import type { FeedNotes } from "./feeds.ts";
import { notesKey, storedFeed } from "./feeds.ts";
import { outputNames, PICTURES } from "./output-names.ts";
import { picturesZip } from "./pictures-zip.ts";
import type { Rendering } from "./served-output.ts";
import { outputNamed, servedOutput } from "./served-output.ts";
import { USER_CONTENT_HEADERS } from "./user-content.ts";

export interface OutputRequest {
  name: string;
  baseUrl: string;
  http: Request;
  rawCells?: boolean;
  allowShrink?: boolean;
}

const TSV = "text/tab-separated-values; charset=utf-8";
const MEDIA_TYPES: Record<OutputFormat | "zip", string> = {
  zip: "application/zip",
  csv: "text/csv; charset=utf-8",
  tsv: TSV,
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  json: "application/json",
  jsonl: "application/jsonl",
  parquet: "application/vnd.apache.parquet",
  merchant: TSV,
  "merchant-xml": "application/xml",
  meta: "text/csv; charset=utf-8",
  shopify: "text/csv; charset=utf-8",
  woocommerce: "text/csv; charset=utf-8",
  report: "text/html; charset=utf-8",
};

async function renderingOf(
  front: Front,
  job: AnyJob,
  { name, ...options }: Omit<OutputRequest, "http">,
): Promise<{ record: JobRecord; rendering: Rendering }> {
  if (!isStarted(job))
    throw new RowmillError("not_started", "The job has no results, because it has not been started.");
  const record = jobInForce(job);
  const selection = await selectionOf(front, record);
  const names = outputNames(selection.plan.layout.job.outputs);
  const output = outputNamed(selection, name);
  if (!names.includes(name) && !output.part) {
    throw new RowmillError("unknown_output", `The job has no output ${excerpt(name)}, only ${names.join(", ")}.`);
  }
  return { record, rendering: { job: record.name, selection, output, ...options } };
}

export async function summariseFeed(
  front: Front,
  job: AnyJob,
  request: Omit<OutputRequest, "http">,
): Promise<FeedSummary> {
  const { record, rendering } = await renderingOf(front, job, request);
  if (!isFeed(outputFormat(rendering.output)))
    throw new RowmillError("output_not_feed", `${excerpt(request.name)} is not a feed.`);
  const key = notesKey(await storedFeed(front.ledger, record, rendering));
  const notes = (await unlessMissing(getJson<FeedNotes>(front.ledger.blobs, key)))?.value;
  return {
    is_known: notes !== undefined,
    products: notes?.products ?? 0,
    left_out_count: notes?.leftOut.count ?? 0,
    left_out: notes?.leftOut.first ?? [],
    warnings: notes?.warnings.map((warning) => ({ row: warning.row ?? 0, message: forCaller(warning).message })) ?? [],
  };
}

/** Streams an output. What stops it before its first byte is thrown. */
export async function sendOutput(front: Front, job: AnyJob, { http, ...request }: OutputRequest): Promise<Response> {
  const { ledger } = front;
  const { name } = request;
  const { record, rendering } = await renderingOf(front, job, request);
  const format = name === PICTURES ? "zip" : outputFormat(rendering.output);
  const title = record.title || record.name;
  // A feed is made to the end even if its caller gives up, so that the next call finds it.
  const feed = format !== "zip" && isFeed(format) ? await storedFeed(ledger, record, rendering) : undefined;
  async function* bytes(): AsyncGenerator<Uint8Array> {
    if (feed) yield* createReadStream(await ledger.blobs.path(feed));
    else if (format === "zip") yield* picturesZip(ledger, record.name, rendering.selection);
    else {
      const made = servedOutput(ledger, { ...rendering, signal: http.signal }, title);
      yield* format === "xlsx" ? madeWhole(made) : made;
    }
  }
  const savedAs = name.startsWith("results.") || name === PICTURES ? `${parse(title).name}.${name}` : name;
  // A stream that is started and never read would keep its files open.
  return new Response(http.method === "HEAD" ? null : await startedStream(bytes()), {
    headers: {
      ...USER_CONTENT_HEADERS,
      "content-type": withoutGzip(name) === name ? MEDIA_TYPES[format] : "application/gzip",
      "content-disposition": `${format === "report" ? "inline" : "attachment"}; filename*=UTF-8''${headerText(savedAs)}`,
    },
  });
}

/** Any row may pass a limit of Excel's, and a download that has begun cannot say why it ends. */
async function* madeWhole(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const file = await temporaryFile("output", pieces);
  try {
    yield* createReadStream(file.path);
  } finally {
    file.remove();
  }
}

async function startedStream(pieces: AsyncGenerator<Uint8Array>): Promise<ReadableStream<Uint8Array>> {
  let first: IteratorResult<Uint8Array> | undefined = await pieces.next();
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const { done, value } = first ?? (await pieces.next());
      first = undefined;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await pieces.return(undefined).catch(() => {})),
  });
}

function headerText(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}
