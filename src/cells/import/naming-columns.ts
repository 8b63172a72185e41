import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import type { Naming } from "../decisions/decision-store.ts";

/** The columns of the input by which a sheet's rows are found. The sheet has them all. */
export interface NamingColumns {
  /** The job's key, else its id, else all that the sheet has. Empty if it has none. */
  names: number[];
  /** Whether they are the key or the id. */
  areFirm: boolean;
  /** Those of the group that every step has. They name a row that `names` no longer does, as after a change of stock. */
  group?: number[];
}

/** See `SheetColumns` for `inputs`. */
export function namingColumns(layout: ResultLayout, namings: Naming[], inputs: number[]): NamingColumns {
  const { key, id, group } = namings[0] as Naming;
  const inSheet = (wanted: string[]): number[] | undefined => {
    const found = columnsInSheet(layout, wanted, inputs);
    return found.length > 0 && found.length === wanted.length ? found : undefined;
  };
  const firm = inSheet(key) ?? inSheet(id?.isFirm ? [id.column] : []);
  if (firm) return { names: firm, areFirm: true };
  const isShared = namings.every((each) => each.group.join() === group.join());
  const names = inputs.flatMap((at, column) => (at < 0 ? [] : column));
  return { names, areFirm: false, group: isShared ? inSheet(group) : undefined };
}

/** The indexes of those of some of the input's columns that a sheet has. */
export function columnsInSheet({ columns }: ResultLayout, wanted: string[], inputs: number[]): number[] {
  const names = new ColumnNames(columns);
  return wanted.map((name) => names.matches(name)[0] ?? -1).filter((column) => (inputs[column] ?? -1) >= 0);
}
