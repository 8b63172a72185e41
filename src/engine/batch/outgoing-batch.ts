import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Batch } from "../../ledger/batches/batch.ts";
import { manifestContents } from "../../ledger/batches/manifests.ts";
import { wordsOf } from "../../memory/digests.ts";
import type { Plan } from "../../plan/plan.ts";
import { MARK_BYTE, markedFileKey, splitAtMarks } from "../../plan/render/image-marks.ts";
import { Field } from "../../plan/requests/request-table.ts";
import type { Framing } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { OutgoingBatch } from "../../providers/connection.ts";
import { Lead, requestId } from "../../providers/request-id.ts";
import { blankCacheMarks } from "../../providers/requests/cache-marks.ts";
import type { Engine } from "../engine.ts";

type ImageText = NonNullable<Parameters<OutgoingBatch["framed"]>[0]>;

const PIECE_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const AS_LINES: Framing = { open: "", before: () => "", after: "", separator: "\n", close: "" };
const AS_BASE64: ImageText = async (_file, read) => (await read()).toString("base64");

export function keptKey(batch: Batch): string {
  return `sent/${batch.token}`;
}

/** A batch as an adapter sees it. Its requests stream straight from the plan, which `plan` gives when they are needed. */
export function outgoingBatch(engine: Engine, batch: Batch, plan: () => Promise<Plan>): OutgoingBatch {
  const { blobs } = engine.ledger;
  const { lane, settings, bytes } = batch.spec;

  return {
    token: batch.token,
    count: batch.requests,
    lane,
    settings,
    bytes,
    framed: (imageText = AS_BASE64) =>
      frame(engine, batch, plan, adapterFor(lane.provider).framing(lane, settings), imageText),

    keep: (kept) => blobs.put(keptKey(batch), kept),
    kept: () => blobs.get(keptKey(batch)),
  };
}

/** By slot, for a live batch, which is small enough to hold. */
export async function bodiesOf(engine: Engine, batch: Batch, plan: () => Promise<Plan>): Promise<Buffer[]> {
  const bodies: Buffer[] = [];
  // A piece holds whole bodies, and none of those has a line break.
  for await (const piece of frame(engine, batch, plan, AS_LINES, AS_BASE64)) {
    for (let start = 0, end = 0; start < piece.length; start = end + 1) {
      end = piece.indexOf(NEWLINE, start);
      if (end < 0) end = piece.length;
      if (end > start) bodies.push(piece.subarray(start, end));
    }
  }
  return bodies;
}

async function* frame(
  engine: Engine,
  batch: Batch,
  plan: () => Promise<Plan>,
  framing: Framing,
  imageText: ImageText,
): AsyncGenerator<Buffer> {
  const { blobs, db } = engine.ledger;
  const { requests, parts } = await plan();
  const slots = wordsOf((await manifestContents(db, batch.id)).positions);
  const field = (slot: number, name: Field): number => requests.get(slots[slot] as number, name);
  const between = framing.after + framing.separator;
  const lead = new Lead(between + framing.before(requestId(batch.token, 0)), batch.token);
  const frameBytes = Buffer.byteLength(framing.open) + lead.bytes;
  const ranges = new BlobRanges(blobs);
  try {
    for (let first = 0, next = 0; first < batch.requests; first = next) {
      const part = field(first, Field.part);
      let [size, wireBytes, hasImages] = [0, 0, false];
      for (; next < batch.requests && field(next, Field.part) === part && wireBytes < PIECE_BYTES; next++) {
        size += frameBytes + field(next, Field.length);
        wireBytes += frameBytes + field(next, Field.wireBytes);
        hasImages ||= field(next, Field.attachments) > 0;
      }
      const piece = Buffer.allocUnsafe(size);
      let filled = 0;
      await ranges.readEach(
        parts[part] as string,
        next - first,
        (range) => field(first + range, Field.offset),
        (range) => field(first + range, Field.length),
        (range, span, start, end) => {
          const slot = first + range;
          filled +=
            slot === 0
              ? piece.write(framing.open + framing.before(requestId(batch.token, 0)))
              : lead.write(piece, filled, slot);
          filled += span.copy(piece, filled, start, end);
        },
      );
      const framed = piece.subarray(0, filled);
      if (batch.spec.isUncached) blankCacheMarks(framed);
      yield hasImages && framed.includes(MARK_BYTE) ? await withImages(blobs, batch.job, framed, imageText) : framed;
    }
    if (framing.after + framing.close !== "") yield Buffer.from(framing.after + framing.close);
  } finally {
    ranges.close();
  }
}

async function withImages(blobs: Blobs, job: string, framed: Buffer, imageText: ImageText): Promise<Buffer> {
  let text = "";
  for (const piece of splitAtMarks(framed.toString())) {
    text += typeof piece === "string" ? piece : await imageText(piece, () => blobs.get(markedFileKey(job, piece)));
  }
  return Buffer.from(text);
}
