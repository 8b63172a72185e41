import { gzipped } from "../formats/gzip.ts";
import { withoutGzip } from "../formats/table-format.ts";
import { withOptionalColumns } from "./columns/optional-columns.ts";
import type { JobResults } from "./job-results.ts";
import type { OutputContext } from "./output-context.ts";
import { isFeed, isShop, outputFormat } from "./output-format.ts";
import { OutputTally } from "./output-tally.ts";
import { renderTable } from "./render-table.ts";
import { renderReport } from "./report/render-report.ts";
import { renderResultLines } from "./result-lines.ts";
import type { OutputPart } from "./shops/import-parts.ts";
import { renderImport } from "./shops/render-import.ts";

interface RenderOptions {
  /** Complete once the bytes have been read. */
  tally?: OutputTally;
  /** The file that the bytes will replace. A feed is compared with it. */
  replaces?: string;
}

/** An output's bytes. Its media is published before the bytes that point to it. */
export function renderOutput(
  stored: JobResults,
  output: OutputPart,
  context: OutputContext,
  options: RenderOptions = {},
): AsyncGenerator<Uint8Array | string> {
  const isPacked = withoutGzip(output.path) !== output.path;
  // A feed that is packed is compared with its history alone.
  return isPacked
    ? gzipped(renderPlain(stored, output, context, { tally: options.tally }))
    : renderPlain(stored, output, context, options);
}

async function* renderPlain(
  stored: JobResults,
  output: OutputPart,
  context: OutputContext,
  { tally = new OutputTally(), replaces }: RenderOptions,
): AsyncGenerator<Uint8Array | string> {
  const results = withOptionalColumns(stored, output);
  const format = outputFormat(output);
  if (isFeed(format)) {
    const { renderFeed } = await import("./feed/render-feed.ts");
    yield* renderFeed(results, output, format, context, { tally, replaces });
  } else if (isShop(format)) {
    yield* renderImport(stored, output, format, context, tally);
  } else if (format === "report") {
    yield* renderReport(results, output, context, tally);
  } else if (results.resultLines && !output.columns && !output.replace && (format === "json" || format === "jsonl")) {
    yield* renderResultLines(results, output, format, context, tally);
  } else {
    yield* renderTable(results, output, format, context, tally);
  }
}
