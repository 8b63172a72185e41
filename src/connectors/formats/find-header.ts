import { isBlank } from "./table.ts";

/** How many rows with content are looked at to find the header and the delimiter. */
export const SAMPLE_ROWS = 100;

interface HeaderChoice {
  /** The header's position among the rows given. */
  position: number;
  /** How many of the expected names it has. */
  matches: number;
}

export function isNumber(cell = ""): boolean {
  return /^[-+]?\d[\d.,\s]*$/.test(cell.trim());
}

export function countFilled(row: string[]): number {
  return row.filter((cell) => !isBlank(cell)).length;
}

/** The row's width without its trailing blank cells. */
export function extentOf(row: string[]): number {
  return row.findLastIndex((cell) => !isBlank(cell)) + 1;
}

/** The row that has most of the expected names or, if none has any, the first that is not shaped like a title. */
export function findHeader(rows: string[][], expectedColumns: string[] = []): HeaderChoice {
  const expected = new Set(expectedColumns.map(fold));
  const byShape = firstBelowTitles(rows);
  // A data cell can spell a name too, as "Color" does under Shopify's "Option1 Name".
  const matches = rows.map((row, position) =>
    position > byShape && !isBetterHeader(row, rows[byShape] ?? [])
      ? 0
      : new Set(row.map(fold).filter((name) => expected.has(name))).size,
  );
  const most = Math.max(0, ...matches);
  const below = matches.indexOf(most, byShape);
  const above = matches.indexOf(most);
  return { position: Math.max(0, below === -1 ? above : below), matches: most };
}

function isBetterHeader(row: string[], above: string[]): boolean {
  const surplus = countFilled(row) - countFilled(above);
  return surplus > 0 || (surplus === 0 && !row.some(isNumber));
}

function fold(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** A title or a "Date: ..." line ends before most rows do, and fills at most half as many cells as the fullest. */
function firstBelowTitles(rows: string[][]): number {
  const filled = rows.map(countFilled);
  const fullest = Math.max(0, ...filled);
  const extents = rows.map(extentOf);
  const usualExtent = extents.toSorted((a, b) => a - b)[extents.length >> 1] ?? 0;
  return extents.findIndex((extent, position) => extent >= usualExtent || (filled[position] ?? 0) * 2 > fullest);
}
