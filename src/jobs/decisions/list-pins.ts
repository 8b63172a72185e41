import { valuesOf } from "../../cells/decisions/cell-decisions.ts";
import type { CellValue } from "../../cells/decisions/decision-store.ts";
import { type Decided, editsWithoutRow, type PinKind, rowNameOf, type Staleness } from "../../cells/decisions/pins.ts";
import { nameCells } from "../../cells/decisions/row-names.ts";
import { valueText } from "../../connectors/sinks/job-results.ts";
import type { Ledger } from "../../ledger/ledger.ts";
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
  const { cells } = await openCells(ledger, name);
  const { steps } = cells.plan.layout;
  const placed = [...(cells.pins?.placed ?? [])]
    .filter(([position]) => (all ? cells.pinAt(position) : cells.pinAt(position)?.stale))
    .sort(([a], [b]) => a - b);
  const listed: [number, Decided][] = [
    ...placed,
    ...editsWithoutRow(cells.pins).map((each): [number, Decided] => [-1, each]),
  ];
  const page = listed.slice(cursor, cursor + limit);
  const values = await valuesOf(
    ledger.blobs,
    cells,
    page.map(([, decided]) => decided),
  );
  const names = await nameCells(
    ledger.blobs,
    cells,
    new Map(page.flatMap(([position, { naming }]) => (position < 0 ? [] : [[position, naming]]))),
  );
  const pins = page.map(([position, decided], nth): PinnedCell => {
    const stale = position < 0 ? undefined : cells.pinAt(position)?.stale;

    const row = names.get(position)?.row;
    return {
      key: rowNameOf({ ...decided, entry: { ...decided.entry, row: row ?? decided.entry.row } }),
      row: row ?? 0,
      step: (position < 0 ? undefined : steps[position % steps.length]?.name) ?? decided.naming.step,
      kind: decided.kind as PinKind,
      edited: decided.entry.value.isEdited ?? false,
      state: position < 0 ? "without_row" : stale ? "stale" : "current",
      changed: stale ?? "",
      value: valueText(values[nth] as CellValue),
      at: new Date(decided.atMs).toISOString(),
    };
  });
  return { pins, total: listed.length };
}
