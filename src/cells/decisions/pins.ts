import type { DecisionKind } from "../../ledger/tables.ts";
import type { Decision, Entry, Naming } from "./decision-store.ts";

export type PinKind = Exclude<DecisionKind, "lift" | "carry">;

/** What was last decided about a cell. Unless that is a lift, the cell is pinned to its `value`. */
export interface Decided {
  kind: PinKind | "lift";
  atMs: number;
  naming: Naming;
  entry: Entry;
  /** The decision before it about the same cell. */
  earlier: Decided | undefined;
}

/** What has changed since a cell was pinned: its row, its local files, a result that it reads, or its step's fields. */
export type Staleness = "row" | "files" | "inputs" | "fields";

export interface Pin extends Decided {
  /** Changes in its inputs are not known here, but to `Cells`. */
  stale: Staleness | undefined;
  /** Whether its step asks what it asked then. */
  hasSameStep: boolean;
}

/** A job's decisions, beside the rows of one plan. It never changes. */
export interface Pins {
  /** The id of the latest decision that is included. */
  seen: number;
  /** By the number of the cell. */
  decided: Decided[];
  /** By position. A group's is at its leader's. */
  placed: Map<number, Pin>;
  /** Those for which the plan has no cell. They hold again if it comes back. */
  unplaced: Decided[];
}

/** Folds a decision into `decided`. A carry only says what its cells' rows are now known by. */
export function applyDecision(decided: Decided[], kind: DecisionKind, atMs: number, decision: Decision): void {
  for (const entry of decision.entries) {
    const [naming, earlier] = [decision.namings[entry.naming] as Naming, decided[entry.cell]];
    decided[entry.cell] =
      kind === "carry"
        ? { ...(earlier as Decided), naming, entry }
        : { kind: entry.isLifted ? "lift" : (entry.revertsTo ?? kind), atMs, naming, entry, earlier };
  }
}

export function pinOf({ kind, atMs, naming, entry, earlier }: Decided, stale: Pin["stale"], hasSameStep: boolean): Pin {
  return { kind, atMs, naming, entry, earlier, stale, hasSameStep };
}

/** The latest first. */
export function withEarlier(latest: Decided | undefined): Decided[] {
  const all: Decided[] = [];
  for (let each = latest; each; each = each.earlier) all.push(each);
  return all;
}

/** The edits that have no cell to be shown in. */
export function editsWithoutRow(pins: Pins | undefined): Decided[] {
  return pins?.unplaced.filter(({ kind, entry }) => kind !== "lift" && entry.value.isEdited) ?? [];
}

/** A row as a person would name it to `--rows`. One that is known by its values alone has only its number. */
export function rowNameOf({ naming, entry }: Decided): string {
  return entry.isGroup || naming.key.length > 0 || naming.id ? entry.name : `row:${entry.row}`;
}
