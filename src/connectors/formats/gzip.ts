import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { type InputFile, inputFile, inspectFile, unsupportedFile } from "./input-file.ts";
import type { Table } from "./table.ts";
import { withoutGzip } from "./table-format.ts";
import { temporaryFile } from "./temporary-file.ts";

/** A few megabytes can unpack to fill any disk. */
const MAX_UNPACKED_BYTES = 8_000_000_000;

/** Runs `open` on the file, unpacked if it is gzip. The copy goes once the table has been read or left. */
export async function withUnpacked<Opened extends { table: Table }>(
  given: string | InputFile,
  open: (file: string | InputFile) => Promise<Opened>,
): Promise<Opened> {
  if ((await inspectFile(given)) !== "gzip") return open(given);
  const { name, path } = inputFile(given);

  async function* unpacked(): AsyncGenerator<Buffer> {
    let size = 0;
    try {
      for await (const bytes of pipeline(createReadStream(path), createGunzip({ chunkSize: 1 << 18 }), () => {})) {
        size += bytes.length;
        if (size > MAX_UNPACKED_BYTES)
          throw new RowmillError("file_too_large", `${name} unpacks to over 8 GB, which is the limit. Split it.`);
        yield bytes;
      }
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
      throw new RowmillError(
        "damaged_file",
        `${name} is cut short or damaged (${(error as Error).message}). Download or pack it again.`,
      );
    }
  }

  const file = await temporaryFile(withoutGzip(name), unpacked());
  try {
    if ((await inspectFile(file)) === "gzip") throw unsupportedFile(name, "packed twice. Unpack it once.");
    const opened = await open(file);
    const { chunks } = opened.table;
    opened.table.chunks = (async function* () {
      try {
        yield* chunks;
      } finally {
        file.remove();
      }
    })();
    return opened;
  } catch (error) {
    file.remove();
    throw error;
  }
}

export async function* gzipped(pieces: AsyncIterable<Uint8Array | string>): AsyncGenerator<Buffer> {
  // The fastest level packs a table nearly as well, in a third of the time.
  yield* pipeline(Readable.from(pieces, { highWaterMark: 2 }), createGzip({ level: 2, chunkSize: 1 << 17 }), () => {});
}
