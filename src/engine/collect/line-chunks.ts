import { borrowBuffer, returnBuffer } from "../../threads/buffer-pool.ts";

const CHUNK_BYTES = 512 * 1024;
/** What a socket gives at once, and so by how much a chunk may run over. */
const PIECE_BYTES = 64 * 1024;
/** Ten of the largest images that any provider returns would fit. */
const MAX_LINE_BYTES = 400 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Whole lines, and room for what is made of them. All are borrowed buffers, which the taker returns. */
export interface LineChunk {
  lines: Uint8Array;
  /** For their media and values. */
  buffer: Uint8Array;
  /** For the lines as they are stored. */
  lineBuffer: Uint8Array;
}

export type Files = AsyncIterable<AsyncIterable<Buffer>> | AsyncIterable<Buffer>[];

/**
 * Regroups the files of a download into chunks. Only a file's last chunk can lack its final
 * newline. A file that fails gives what came of it, and the next is still read.
 */
export async function* lineChunks(files: Files, onFailure: (error: unknown) => void): AsyncGenerator<LineChunk> {
  let buffer = borrowBuffer(CHUNK_BYTES + PIECE_BYTES);
  let filled = 0;

  function append(piece: Buffer): void {
    if (filled + piece.length > buffer.length) {
      if (filled > MAX_LINE_BYTES) throw new Error("A line of the results is longer than any answer can be.");
      const larger = borrowBuffer((filled + piece.length) * 1.5);
      larger.set(buffer.subarray(0, filled));
      returnBuffer(buffer);
      buffer = larger;
    }
    buffer.set(piece, filled);
    filled += piece.length;
  }

  function take(): LineChunk {
    const chunk = {
      lines: buffer.subarray(0, filled),
      buffer: borrowBuffer(filled),
      lineBuffer: borrowBuffer(Math.min(filled, CHUNK_BYTES + PIECE_BYTES)),
    };
    buffer = borrowBuffer(filled + PIECE_BYTES);
    filled = 0;
    return chunk;
  }

  for await (const file of files) {
    for await (const piece of untilFailure(file, onFailure)) {
      const end = filled + piece.length < CHUNK_BYTES || !piece.includes(NEWLINE) ? 0 : piece.lastIndexOf(NEWLINE) + 1;
      if (end > 0) {
        append(piece.subarray(0, end));
        yield take();
      }
      append(piece.subarray(end));
    }
    if (filled > 0) yield take();
  }
  returnBuffer(buffer);
}

async function* untilFailure(file: AsyncIterable<Buffer>, onFailure: (error: unknown) => void): AsyncGenerator<Buffer> {
  try {
    yield* file;
  } catch (error) {
    onFailure(error);
  }
}
