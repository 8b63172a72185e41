import { extname } from "node:path";
import { Readable } from "node:stream";
import yazl from "yazl";
import { openResults } from "../../cells/open-results.ts";
import type { Selection } from "../../cells/selection.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import { fileName } from "../../connectors/sources/source-name.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { mediaKey } from "../../media/media-file.ts";

/** Every file that a job's cells show, as `step/KEY.png`. A file that several rows share is there once, under the first. */
export async function* picturesZip(ledger: Ledger, job: string, selection: Selection): AsyncGenerator<Uint8Array> {
  const results = await openResults(ledger, job, selection);
  const keyOf = rowKeyReader(results);
  const zip = new yazl.ZipFile();
  const output = zip.outputStream as Readable;
  zip.on("error", (error) => output.destroy(error));
  const [added, paths] = [new Set<string>(), new Set<string>()];
  for await (const rows of results.chunks()) {
    for (const { number, cells, results: ofRow } of rows) {
      for (const [at, { name: step }] of results.steps.entries()) {
        for (const { name } of ofRow[at]?.media ?? []) {
          if (added.has(step + name)) continue;
          added.add(step + name);
          const stem = `${fileName(step)}/${fileName((keyOf?.(cells) || `row-${number}`).replace(/[/\\]/g, "_"))}`;
          let path = stem;
          // Many disks do not tell case apart.
          for (let nth = 2; paths.has(path.toLowerCase()); nth++) path = `${stem}-${nth}`;
          paths.add(path.toLowerCase());
          zip.addReadStreamLazy(path + extname(name), { compress: false }, (give) => {
            ledger.blobs.get(mediaKey(name)).then(
              (bytes) => give(null, Readable.from([bytes])),
              (error: Error) => output.destroy(error),
            );
          });
        }
      }
    }
  }
  zip.end();
  yield* output;
}
