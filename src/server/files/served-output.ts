import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { openResults } from "../../cells/open-results.ts";
import type { Selection } from "../../cells/selection.ts";
import type { JobResults } from "../../connectors/sinks/job-results.ts";
import type { OutputContext } from "../../connectors/sinks/output-context.ts";
import { isShop } from "../../connectors/sinks/output-format.ts";
import type { OutputTally } from "../../connectors/sinks/output-tally.ts";
import { renderOutput } from "../../connectors/sinks/render-output.ts";
import { type OutputPart, partNamed } from "../../connectors/sinks/shops/import-parts.ts";
import type { Output } from "../../definition/job-schema.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { mediaUrl, SERVED_MEDIA } from "./media.ts";

export interface Rendering extends Pick<OutputContext, "rawCells" | "allowShrink" | "signal"> {
  job: string;
  selection: Selection;
  output: Output;
  baseUrl: string;
}

/** The job's own output of that name, or else the one that the name's extension gives. It has no folder. */
export function outputNamed({ plan }: Selection, name: string): OutputPart {
  const find = (wanted?: string): Output | undefined =>
    plan.layout.job.outputs?.find(({ path }) => basename(path) === wanted);
  const { whole, part } = partNamed(name) ?? {};
  const cut = find(name) ? undefined : find(whole);
  return isShop(cut?.format) ? { ...cut, path: name, part } : { ...find(name), path: name };
}

/** An output's bytes, with the server's URLs for its media. `title` names the job in a report and in a feed's history. */
export async function* servedOutput(
  ledger: Ledger,
  { job, selection, output, baseUrl, ...options }: Rendering,
  title: string,
  tally?: OutputTally,
): AsyncGenerator<Uint8Array> {
  const stored = await openResults(ledger, job, selection);
  const results: JobResults = {
    ...stored,
    name: title,
    job: { ...stored.job, input: undefined, media: { public_url: mediaUrl(baseUrl, "") } },
    async *chunks(indexes) {
      for await (const rows of stored.chunks(indexes)) {
        yield rows;
        // Reading blocks, so other calls get their turn between chunks.
        await setImmediate();
      }
    },
  };
  const context = { ...options, blobs: ledger.blobs, environment: {}, publisher: SERVED_MEDIA };
  for await (const piece of renderOutput(results, output, context, { tally })) {
    yield typeof piece === "string" ? Buffer.from(piece) : piece;
  }
}
