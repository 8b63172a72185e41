import { randomUUID } from "node:crypto";
import { type FileHandle, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import { answerLabel } from "../../cells/pipeline/gates.ts";
import { readResults } from "../../cells/result-reader.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { jsonCell } from "../../connectors/sinks/columns/result-columns.ts";
import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { parseJson } from "../../json/parse-json.ts";
import { firstFrom } from "../../memory/first-from.ts";

const BLOCK_ROWS = 1024;
const PLANS_KEPT = 4;

/** The text of some rows, at `offset` in the file. */
interface Block {
  /** Stands for what their cells showed. */
  stamp: number;
  offset: number;
  /** The bytes that are set aside for it, so that most changes fit in its place. */
  room: number;
  /** Where each row's text ends. */
  ends: Uint32Array;
}

function folded(text: string): string {
  return (/[^\0-\x7f]/.test(text) ? text.normalize("NFD").replace(/[\u0300-\u036f]/g, "") : text).toLowerCase();
}

/**
 * A plan's rows and results as plain bytes in a temporary file. Scanning that is ten times as quick as reading the rows,
 * and takes no memory. Only the blocks whose cells have changed are written again.
 */
class SearchText {
  readonly #blocks: Block[] = [];
  #file: FileHandle | undefined;
  #size = 0;
  #turn: Promise<unknown> = Promise.resolve();
  #seen: { cells: WeakRef<Cells>; version: number } | undefined;

  /** By row, 1 if it has all the words. */
  find(blobs: Blobs, cells: Cells, text: string): Promise<Uint8Array> {
    return this.#inTurn(async () => {
      const file = await this.#update(blobs, cells);
      const [first, ...others] = folded(text)
        .split(/\s+/)
        .filter(Boolean)
        .sort((a, b) => b.length - a.length)
        .map((word) => Buffer.from(word));
      const found = new Uint8Array(cells.plan.rowCount);
      if (!first) return found.fill(1);
      const buffer = Buffer.allocUnsafe(this.#blocks.reduce((most, { room }) => Math.max(most, room), 0));
      for (const [nth, { offset, ends }] of this.#blocks.entries()) {
        const bytes = buffer.subarray(0, (await file.read(buffer, 0, ends.at(-1), offset)).bytesRead);
        for (let at = bytes.indexOf(first); at >= 0; ) {
          const row = firstFrom(ends, at + 1);
          if (others.every((word) => bytes.subarray(ends[row - 1] ?? 0, ends[row]).includes(word)))
            found[nth * BLOCK_ROWS + row] = 1;
          at = bytes.indexOf(first, ends[row]);
        }
      }
      return found;
    });
  }

  close(): Promise<void> {
    return this.#inTurn(async () => this.#file?.close());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #update(blobs: Blobs, cells: Cells): Promise<FileHandle> {
    this.#file ??= await namelessFile();
    const { version, plan } = cells;
    if (this.#seen?.cells.deref() === cells && this.#seen.version === version) return this.#file;
    for (let nth = 0; nth * BLOCK_ROWS < plan.rowCount; nth++) {
      const [from, to] = [nth * BLOCK_ROWS, Math.min(plan.rowCount, (nth + 1) * BLOCK_ROWS)];
      const [stamp, last] = [stampOf(cells, from, to), this.#blocks[nth]];
      if (last?.stamp === stamp) continue;
      const { bytes, ends } = await textOf(blobs, cells, from, to);
      const place =
        last && bytes.length <= last.room ? last : { offset: this.#size, room: Math.ceil(1.25 * bytes.length) };
      if (place !== last) this.#size += place.room;
      await this.#file.write(bytes, 0, bytes.length, place.offset);
      this.#blocks[nth] = { ...place, stamp, ends };
    }
    this.#seen = { cells: new WeakRef(cells), version };
    return this.#file;
  }
}

/** It goes with the process, however that ends. */
async function namelessFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `rowmill-search-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  await rm(path);
  return file;
}

function stampOf(cells: Cells, fromRow: number, toRow: number): number {
  const { requests, chains, layout } = cells.plan;
  let stamp = 0;
  for (let position = fromRow * layout.steps.length; position < toRow * layout.steps.length; position++) {
    const { request, latest, pin } = cells.resolve(position);
    const shown = pin?.label(0) ?? (request < 0 ? 0 : answerLabel(requests, request, 0));
    stamp = Math.imul(stamp ^ shown, 0x9e3779b1) + latest + 8 * chains.latest(position);
  }
  return stamp;
}

async function textOf(
  blobs: Blobs,
  cells: Cells,
  from: number,
  to: number,
): Promise<{ bytes: Buffer; ends: Uint32Array }> {
  const { steps } = cells.plan.layout;
  const ends = new Uint32Array(to - from);
  const texts: string[] = [];
  for await (const rows of readResults(
    blobs,
    cells,
    ends.map((_, row) => from + row),
  )) {
    for (const row of rows) {
      const parts = row.cells.map(cellText);
      for (const [at, { text, error }] of row.results.entries()) {
        const { fields, yields } = steps[at] as StepLayout;
        if (fields && text)
          parts.push(...Object.values(parseJson(text) ?? {}).map((value) => cellText(jsonCell(value))));
        else if (yields !== "embedding") parts.push(text);
        parts.push(error, "");
      }
      const text = folded(parts.join("\n"));
      ends[texts.length] = (ends[texts.length - 1] ?? 0) + Buffer.byteLength(text);
      texts.push(text);
    }
  }
  return { bytes: Buffer.from(texts.join("")), ends };
}

/** By plan, the least recently used first. */
const texts = new Map<string, SearchText>();

export function rowsWithText(blobs: Blobs, cells: Cells, text: string): Promise<Uint8Array> {
  const { id } = cells.plan;
  const search = texts.get(id) ?? new SearchText();
  texts.delete(id);
  texts.set(id, search);
  for (const [oldest, other] of texts)
    if (texts.size > PLANS_KEPT && texts.delete(oldest)) other.close().catch(() => {});
  return search.find(blobs, cells, text);
}

/** Has the text ready by the time that someone has typed a search. A fault shows when they do. */
export function prepareSearch(blobs: Blobs, cells: Cells): void {
  if (!texts.has(cells.plan.id)) rowsWithText(blobs, cells, "").catch(() => {});
}
