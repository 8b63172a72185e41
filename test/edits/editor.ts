import { writeFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import * as rowmill from "../../src/index.ts";
import type { shop } from "../cells/shop.ts";

type Sheet = Record<string, string>[];
type Shop = Pick<Awaited<ReturnType<typeof shop>>, "path" | "read" | "environment" | "export">;

export function csvOf(sheet: Sheet, delimiter = ",") {
  const lines = [Object.keys(sheet[0] ?? {}), ...sheet.map((row) => Object.values(row))];
  return lines.map((cells) => `${cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(delimiter)}\r\n`).join("");
}

/** What a person does with the results of a shop's job.yaml. */
export function editor({ path, read, environment }: Shop) {
  const target = path("job.yaml");
  const sheet = (name = "job.csv"): Sheet => parse(read(name), { columns: true, bom: true });
  const importFile = (name: string, more: rowmill.ImportOptions = {}) =>
    rowmill.importEdits(target, path(name), { environment, yes: true, ...more });
  function importSheet(rows: Sheet, more: rowmill.ImportOptions = {}) {
    writeFileSync(path("edited.csv"), csvOf(rows));
    return importFile("edited.csv", more);
  }
  return {
    sheet,
    importFile,
    importSheet,
    /** Types into the rows of the output that have these labels, and imports it. */
    edit: (changes: Record<string, Record<string, string>>, more: rowmill.ImportOptions = {}, rows = sheet()) =>
      importSheet(
        rows.map((row) => ({ ...row, ...changes[row.Label as string] })),
        more,
      ),
    approve: (more: rowmill.PinOptions) => rowmill.approve(target, { environment, ...more }),
    restore: (more: rowmill.PinOptions) => rowmill.restore(target, { environment, ...more }),
    list: (all = false) => rowmill.edits(target, { environment, all }),
  };
}
