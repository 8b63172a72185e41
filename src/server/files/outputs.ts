import { createReadStream } from "node:fs";
import { parse } from "node:path";
import { withoutGzip } from "../../connectors/formats/table-format.ts";
import { isFeed, type OutputFormat, outputFormat } from "../../connectors/sinks/output-format.ts";
import { excerpt } from "../../definition/template-error.ts";
import { jobInForce } from "../../jobs/in-force.ts";
import { type AnyJob, isStarted } from "../../ledger/jobs/job-record.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { selectionOf } from "../jobs/result-pages.ts";
import type { Front } from "../service.ts";
import { storedFeed } from "./feeds.ts";
import { outputNames } from "./output-names.ts";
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
const MEDIA_TYPES: Record<OutputFormat, string> = {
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

/** Streams an output. What stops it before its first byte is thrown. */
export async function sendOutput(front: Front, job: AnyJob, request: OutputRequest): Promise<Response> {
  const { name, baseUrl, http, rawCells, allowShrink } = request;
  if (!isStarted(job))
    throw new RowmillError("not_started", "The job has no results, because it has not been started.");
  const { ledger } = front;
  const record = jobInForce(job);
  const selection = await selectionOf(front, record);
  const names = outputNames(selection.plan.layout.job.outputs);
  const output = outputNamed(selection, name);
  if (!names.includes(name) && !output.part) {
    throw new RowmillError("unknown_output", `The job has no output ${excerpt(name)}, only ${names.join(", ")}.`);
  }
  const format = outputFormat(output);
  const title = record.title || record.name;
  const rendering = { job: record.name, selection, output, baseUrl, rawCells, allowShrink };
  // A feed is made to the end even if its caller gives up, so that the next call finds it.
  const feed = isFeed(format) ? await storedFeed(ledger, record, rendering) : undefined;
  async function* bytes(): AsyncGenerator<Uint8Array> {
    if (feed) yield* createReadStream(await ledger.blobs.path(feed));
    else yield* servedOutput(ledger, { ...rendering, signal: http.signal }, title);
  }
  const savedAs = name.startsWith("results.") ? `${parse(title).name}.${name}` : name;
  // A stream that is started and never read would keep its files open.
  return new Response(http.method === "HEAD" ? null : await startedStream(bytes()), {
    headers: {
      ...USER_CONTENT_HEADERS,
      "content-type": withoutGzip(name) === name ? MEDIA_TYPES[format] : "application/gzip",
      "content-disposition": `${format === "report" ? "inline" : "attachment"}; filename*=UTF-8''${headerText(savedAs)}`,
    },
  });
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
