import { BlobRanges } from "../../blobs/blob-ranges.ts";
import { valuesOf } from "../../cells/decisions/cell-decisions.ts";
import type { Decided, PinKind } from "../../cells/decisions/decision-log.ts";
import { type CellValue, type Entry, readEntries } from "../../cells/decisions/decision-store.ts";
import type { Pin, Staleness } from "../../cells/decisions/pins.ts";
import { valueText } from "../../connectors/sinks/job-results.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { storedRows } from "../../plan/snapshot/stored-rows.ts";
import { isRowNumber } from "../start/choose-rows.ts";
import { openCells } from "./decide.ts";

export interface PinnedCell {
  /** As `rows` takes it: a group's name, a key or an id, or else `row:` and a number. */
  key: string;
  /** The number that a spreadsheet shows, or 0 if the job has no cell for it. */
  row: number;
  step: string;
  kind: PinKind;
  /** Whether a person wrote the value. */
  edited: boolean;
  state: "current" | "stale" | "without_row";
  /** For a stale cell, what is not as it was. */
  changed: Staleness | "";
  /** JSON for a step with a schema, and for media the names of the files. */
  value: string;
  /** ISO 8601. */
  at: string;
}

interface PinQuery {
  /** Every pinned cell, and not only the stale ones and the edits without a row. */
  all?: boolean;
  cursor?: number;
  limit?: number;
}

/** In the order of the job's rows, and then the edits that have none. */
export async function listPins(
  ledger: Ledger,
  name: string,
  { all, cursor = 0, limit = Infinity }: PinQuery,
): Promise<{ pins: PinnedCell[]; total: number }> {
  const { blobs } = ledger;
  const { cells } = await openCells(ledger, name);
  const { plan, pins } = cells;
  if (!pins) return { pins: [], total: 0 };
  const { steps } = plan.layout;
  const placed = pins.positions.filter((position) => (all ? cells.pinAt(position) : cells.pinAt(position)?.stale));
  const withoutRow = pins.editsWithoutRow();
  const positions = [...placed.subarray(cursor, cursor + limit)];
  const page: Decided[] = [
    ...positions.map((position) => pins.at(position) as Pin),
    ...withoutRow.slice(Math.max(0, cursor - placed.length), Math.max(0, cursor + limit - placed.length)),
  ];
  const values = await valuesOf(blobs, cells, page);
  const ranges = new BlobRanges(blobs);
  const entries = await readEntries(
    ranges,
    jobHashOf(plan),
    page.map(({ line }) => line),
  ).finally(() => ranges.close());
  const indexOf = (position: number): number => Math.floor(position / steps.length);
  const rowNumbers = new Map<number, number | undefined>();
  for await (const { indexes, numbers } of storedRows(blobs, plan, [...new Set(positions.map(indexOf))]))
    for (const [at, index] of indexes.entries()) rowNumbers.set(index, numbers[at]);

  const listed = page.map(({ naming, kind, atMs }, nth): PinnedCell => {
    const [position = -1, entry] = [positions[nth], entries[nth] as Entry];
    const stale = position < 0 ? undefined : cells.pinAt(position)?.stale;
    const row = rowNumbers.get(indexOf(position));
    const isNamed = entry.isGroup || naming.key.length > 0 || (naming.id?.isFirm && !isRowNumber(entry.name));
    // The number that a row once had may be another's by now.
    const place = row ? `row:${row}` : naming.id ? entry.name : `once row ${entry.row}`;
    return {
      key: isNamed ? entry.name : place,
      row: row ?? 0,
      step: (position < 0 ? undefined : steps[position % steps.length]?.name) ?? naming.step,
      kind: kind as PinKind,
      edited: entry.value.isEdited ?? false,
      state: position < 0 ? "without_row" : stale ? "stale" : "current",
      changed: stale ?? "",
      value: valueText(values[nth] as CellValue),
      at: new Date(atMs).toISOString(),
    };
  });
  return { pins: listed, total: placed.length + withoutRow.length };
}
