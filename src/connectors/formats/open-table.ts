import { withUnpacked } from "./gzip.ts";
import { type InputFile, inputFile, inspectFile, isJsonFile } from "./input-file.ts";
import type { OpenOptions, Table } from "./table.ts";

/** Opens a table of any format. All but text are known by their bytes, whatever they are named. */
export async function openTable(given: string | InputFile, options: OpenOptions = {}): Promise<Table> {
  const file = inputFile(given);
  const kind = await inspectFile(given);
  if (kind === "gzip")
    return (await withUnpacked(given, async (plain) => ({ table: await openTable(plain, options) }))).table;
  if (kind === "zip") return (await import("./xlsx/read-xlsx.ts")).readXlsx(file, options);
  if (kind === "parquet") return (await import("./parquet/read-parquet.ts")).readParquet(file);
  if (kind === "feed") return (await import("./read-feed.ts")).readFeed(file, options);
  if (isJsonFile(file, kind)) return (await import("./records/read-json.ts")).readJson(file, options);
  return (await import("./csv/read-csv.ts")).readCsv(file, options);
}
