import { extname } from "node:path";
import type { TableFormat } from "./table.ts";

const FORMAT_OF_EXTENSION = new Map<string, TableFormat>([
  [".csv", "csv"],
  [".tsv", "tsv"],
  [".tab", "tsv"],
  // Excel's "Text" and "Unicode Text" are both tab-delimited.
  [".txt", "tsv"],
  [".xlsx", "xlsx"],
  [".json", "json"],
  [".jsonl", "jsonl"],
  [".ndjson", "jsonl"],
  [".parquet", "parquet"],
]);

export function formatOfPath(path: string): TableFormat | undefined {
  return FORMAT_OF_EXTENSION.get(extname(withoutGzip(path)).toLowerCase());
}

export function withoutGzip(path: string): string {
  return path.replace(/\.gz$/i, "");
}
