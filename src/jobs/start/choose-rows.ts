import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import { namingsOf } from "../../cells/decisions/row-names.ts";
import { nameReader, rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import { normalText } from "../../definition/normal-text.ts";
import { firstFrom } from "../../memory/first-from.ts";
import type { Plan } from "../../plan/plan.ts";
import { cellsOf, storedRows } from "../../plan/snapshot/stored-rows.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

const NUMBER_OR_RANGE = /^(row:)?(\d+)(?:-(\d+))?$/;

/**
 * The indexes of the rows that `names` choose, ascending. Each name is a key, a group's name or an id that is no number,
 * else a row number as a spreadsheet shows it or a range of them, else a list of those with commas between. With
 * `files`, `@FILE` stands for the rows in a file under its folder, if there is such a file.
 */
export async function chooseRows(
  blobs: Blobs,
  plan: Plan,
  given: string[],
  files?: { cells: Cells; folder: string | false | undefined },
): Promise<number[]> {
  const pathOf = (name: string): string | undefined => files && fileNamedBy(name, files.folder);
  const chosen = new Set<number>();
  if (!Array.isArray(given) || given.some((name) => typeof name !== "string"))
    throw new RowmillError("invalid_option", "Here the option rows chooses rows, so give it their keys as text.");
  const names: string[] = [];
  for (const name of given) {
    const path = pathOf(name);
    if (!files || !path || !existsSync(path)) {
      names.push(name);
      continue;
    }
    for (const row of await (await import("./rows-in-file.ts")).rowsInFile(blobs, files.cells, path))
      if (typeof row === "string") names.push(row);
      else chosen.add(row);
  }
  if (names.length === 0) return [...chosen].sort((a, b) => a - b);

  const parts = (name: string): string[] =>
    name
      .split(",")
      .map((part) => part.trim())
      .filter(Boolean);
  const { layout } = plan;
  const groups = Object.values(layout.job.steps).map(({ group_by }) => nameReader(layout.columns, group_by));
  const [{ id } = {}] = await namingsOf(blobs, plan);
  const ofId = id?.isFirm ? nameReader(layout.columns, [id.column]) : undefined;
  const byId: typeof ofId = ofId && ((cells) => (isRowNumber(ofId(cells)) ? "" : ofId(cells)));
  const kinds = [rowKeyReader(layout), ...groups, byId].flatMap((nameOf) => {
    const rows = new Map<string, number[]>([...names, ...names.flatMap(parts)].map((name) => [name.normalize(), []]));
    return nameOf ? { nameOf, rows } : [];
  });
  const numbers = new Uint32Array(plan.rowCount);
  // Where rows are named by numbers, one that names none is a row that has left, and not a place in the file.
  const looksLikeName = { number: false, range: false };
  for await (const stored of storedRows(blobs, plan)) {
    stored.indexes.forEach((index, row) => {
      numbers[index] = stored.numbers[row] as number;
      for (const { nameOf, rows } of kinds) {
        const name = nameOf(cellsOf(plan, stored.rows[row]));
        rows.get(normalText(name))?.push(index);
        const match = NUMBER_OR_RANGE.exec(name);
        if (match) looksLikeName[match[3] ? "range" : "number"] = true;
      }
    });
  }

  const named = (name: string): number[] | undefined =>
    kinds.map(({ rows }) => rows.get(name.normalize())).find((found) => found?.length);
  function numbered(name: string): number[] {
    const [, isRow, from, to] = NUMBER_OR_RANGE.exec(name) ?? [];
    if (!from || (!isRow && looksLikeName[to ? "range" : "number"])) return [];
    const found: number[] = [];
    for (let index = firstFrom(numbers, Number(from)); (numbers[index] ?? Infinity) <= Number(to ?? from); index++)
      found.push(index);
    return found;
  }
  for (const name of names.flatMap((whole) => (named(whole) ? whole : parts(whole)))) {
    const found = named(name) ?? numbered(name);
    if (found.length === 0) {
      if (given.includes(name) && pathOf(name))
        throw new RowmillError("file_not_found", `There is no file ${pathOf(name)}, and no row has the key "${name}".`);
      const what = kinds.length === 0 ? "number" : groups.some(Boolean) ? "key or group" : id ? id.column : "key";
      const hint = kinds.length === 0 ? "" : ` For a row by its number, write row:${numbers[0]}.`;
      throw new RowmillError(
        "unknown_row",
        `No row has the ${what} "${name}".${hint} Rows are numbered as a spreadsheet shows them, from ${numbers[0]}.`,
      );
    }
    for (const index of found) chosen.add(index);
  }
  return [...chosen].sort((a, b) => a - b);
}

/** Without a key, such a name means a place in the file, whatever the rows' ids are. */
export function isRowNumber(name: string): boolean {
  return NUMBER_OR_RANGE.test(name);
}

/** The path that `@FILE` stands for, if files may be read. */
export function fileNamedBy(name: string, folder: string | false = "."): string | undefined {
  return folder !== false && /^@./.test(name) ? resolve(folder, name.slice(1)) : undefined;
}

export function requireIndexes(indexes: number[] | undefined, rowCount: number): void {
  const outside = indexes?.find((index) => !Number.isInteger(index) || index < 0 || index >= rowCount);
  if (outside !== undefined)
    throw new RowmillError("unknown_row", `No row has the index ${outside}; the last is ${rowCount - 1}.`);
}
