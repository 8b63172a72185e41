import { encodeDelimitedRows, encodeJsonRows } from "./encode-rows.ts";
import { escapeAdder } from "./export-escapes.ts";
import type { Cell, ColumnType, TableFormat } from "./table.ts";

interface WriteOptions {
  /** For CSV. Default: a comma. */
  delimiter?: string;
  /** For Parquet, by column. Default: text. */
  types?: (ColumnType | undefined)[];
  /** Turns off the formula guard of CSV and TSV. */
  rawCells?: boolean;
  /** Called once, after the last row, with the number of cells that the guard changed, if it changed any. */
  onGuarded?(count: number): void;
}

/** Without it, Excel reads UTF-8 as the local code page. */
const BOM = "\ufeff";

/** A table as the pieces of a file. Strings are to be written as UTF-8. */
export async function* writeTable(
  format: TableFormat,
  columns: string[],
  chunks: AsyncIterable<Cell[][]>,
  options: WriteOptions = {},
): AsyncGenerator<Uint8Array | string> {
  if (format === "xlsx") yield* (await import("./xlsx/write-xlsx.ts")).writeXlsx(columns, forSheet(columns, chunks));
  else if (format === "parquet")
    yield* (await import("./parquet/write-parquet.ts")).writeParquet(columns, chunks, options.types);
  else if (format === "json") yield* writeJson(columns, chunks);
  else if (format === "jsonl") {
    for await (const rows of chunks) if (rows.length > 0) yield `${encodeJsonRows(rows, columns, "\n")}\n`;
  } else {
    const delimiter = format === "tsv" ? "\t" : (options.delimiter ?? ",");
    yield* writeDelimited(columns, forSheet(columns, chunks), delimiter, options);
  }
}

/** A sheet that has a shop's headers is read with that shop's escapes, by the shop and by us. */
async function* forSheet(columns: string[], chunks: AsyncIterable<Cell[][]>): AsyncGenerator<Cell[][]> {
  const addEscapes = escapeAdder(columns);
  for await (const rows of chunks) yield addEscapes ? rows.map(addEscapes) : rows;
}

async function* writeJson(columns: string[], chunks: AsyncIterable<Cell[][]>): AsyncGenerator<string> {
  let isEmpty = true;
  for await (const rows of chunks) {
    if (rows.length === 0) continue;
    yield (isEmpty ? "[\n" : ",\n") + encodeJsonRows(rows, columns, ",\n");
    isEmpty = false;
  }
  yield isEmpty ? "[]\n" : "\n]\n";
}

async function* writeDelimited(
  columns: string[],
  chunks: AsyncIterable<Cell[][]>,
  delimiter: string,
  { rawCells, onGuarded }: WriteOptions,
): AsyncGenerator<string> {
  let guarded = 0;
  const options = { delimiter, rawCells, width: columns.length, onGuarded: (count: number) => (guarded += count) };
  yield BOM + encodeDelimitedRows([columns], options);
  for await (const rows of chunks) if (rows.length > 0) yield encodeDelimitedRows(rows, options);
  if (guarded > 0) onGuarded?.(guarded);
}
