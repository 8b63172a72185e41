import type { JsonText } from "../../json/json.ts";
import type { Problem } from "../../problems/problem.ts";

/**
 * Spreadsheet cells are always strings. From JSON, a value that is not a string keeps its
 * compact source text, and a key that the row lacks is `undefined`.
 */
export type Cell = string | JsonText | undefined;

export type TableFormat = "csv" | "tsv" | "xlsx" | "json" | "jsonl" | "parquet";

/** The types that a Parquet file keeps of a column. Any other is text. */
export type ColumnType = "boolean" | "integer" | "number";

/** Overrides for what would be detected. */
export interface ReadOptions {
  encoding?: string;
  delimiter?: string;
  sheet?: string;
  /** The header's row number, as a spreadsheet shows it. */
  headerRow?: number;
}

export interface OpenOptions extends ReadOptions {
  /** Names that the job's templates use: a hint for finding the header. Case and outer spaces do not count. */
  expectedColumns?: string[];
  /** For a workbook: leave out the rows that are hidden, as by a filter. */
  skipsHiddenRows?: boolean;
}

export interface Detected extends ReadOptions {
  format: TableFormat | "xml";
  /** By name, where the file says. */
  types?: Record<string, ColumnType>;
  /** The number of a last row that is labelled as a total. It is set before the chunk with that row is given out. */
  totalRow?: number;
}

/** About half a megabyte of rows. Empty rows are left out. */
export interface RowChunk {
  /** A row may be shorter than the header. */
  rows: Cell[][];
  /** For each row, the number that a spreadsheet or editor shows. */
  numbers: number[];
  /** A broken row stays in `rows`, as far as it could be read, and is named here by `index` and `row`. */
  problems: Problem[];
}

export interface Table {
  /**
   * Distinct names. The list can grow while `chunks` is read, by a new JSON key or a first cell
   * under a blank header at the right edge. Names are only ever appended.
   */
  columns: string[];
  /** The header cell as it was written, for each column whose name had to differ (blank or repeated). */
  writtenHeaders: Record<string, string>;
  detected: Detected;
  /** A workbook's visible sheets. If none was named, the one whose first rows hold most comes first. */
  sheets?: string[];
  /** Complete once `chunks` has been read. */
  warnings: Problem[];
  /** Can be read once. Leaving the loop early closes the file. */
  chunks: AsyncIterable<RowChunk>;
}

/** What a template or a spreadsheet sees of a cell. */
export function cellText(cell: Cell): string {
  if (typeof cell === "string") return cell;
  return cell === undefined || cell.text === "null" ? "" : cell.text;
}

export function isBlank(cell: Cell): boolean {
  return cellText(cell).trim() === "";
}
