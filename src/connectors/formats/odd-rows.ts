import type { Problem } from "../../problems/problem.ts";
import { countFilled, isNumber } from "./find-header.ts";
import { isBlank } from "./table.ts";

// Rows that are probably not data. Leaving one out on a guess could lose a product, so all but a total only get a warning.

const TOTAL_WORDS = [
  ...["(?:grand |sub-?)?totals?", "total général", "total general", "sum", "summe", "gesamt(?:summe)?", "totaal"],
  ...["totale", "totalt", "razem", "suma", "celkem", "toplam", "итого", "всего", "разом", "[ув]сього"],
  ...["合計", "合计", "总计", "總計", "합계"],
];
/** It may go on to count the rows: "Total (3 items):". */
const TOTAL = new RegExp(String.raw`^\s*(?:${TOTAL_WORDS.join("|")})\s*(?:\(\d[^)]*\)\s*)?(?::\s*)?$`, "i");
/** A sum with its unit or currency, if it has one. */
const AMOUNT = /^[^\d\s]{0,4}\s?\d[\d.,'\s]*[^\d\s]{0,4}$/;
/** What a total's cells say in place of a result. */
export const TOTAL_ROW = "total_row: The last row is labelled as a total, so it is not sent.";
/** An amount that reads the same in every locale. */
const PLAIN_AMOUNT = /^[$€£]?(\d+)(?:[.,](\d\d?))?$/;
/** A sum may be of amounts that are shown rounded. */
const ROUNDING_SHARE = 0.01;
const UNIT = /^\s*[^\d\s]{1,8}\s*$/;

function oddRow(code: string, looksLike: string, row: number | undefined): Problem {
  return {
    code,
    message: `The row looks like ${looksLike}, but is read as data. Delete it if it should not run.`,
    row,
  };
}

/** `body` is the first rows under the header. */
export function unitsRowWarning(body: string[][], row: number | undefined): Problem | undefined {
  const [first = [], ...others] = body;
  const filled = [...first.entries()].filter(([, cell]) => !isBlank(cell));
  const isAboveNumbers = ([index, cell]: [number, string]) =>
    UNIT.test(cell) && others.some((other) => isNumber(other[index]));
  if (others.length < 2 || filled.length === 0 || !filled.every(isAboveNumbers)) return undefined;
  return oddRow("units_row", "a row of units", row);
}

/** A label and sums. A product of the brand Total has other words in its row. */
export function isTotal(row: string[]): boolean {
  const [label = "", ...others] = row.filter((cell) => !isBlank(cell));
  if (!TOTAL.test(label)) return false;
  // One of our own outputs has more in that row, and says what it is.
  return others.includes(TOTAL_ROW) || (others.length > 0 && others.every((cell) => AMOUNT.test(cell.trim())));
}

/**
 * Whether a row that `isTotal` is a product all the same: it has no more blanks than the rows above it, and none of
 * its amounts can be their sum. `above` is the first rows under the header, and `isAll` says that there are no others.
 */
export function isProductNamedTotal(row: string[], above: string[][], isAll: boolean): boolean {
  if (row.includes(TOTAL_ROW) || above.some((other) => countFilled(other) > countFilled(row))) return false;
  const amounts = [...row.entries()].filter(([, cell]) => !isBlank(cell)).slice(1);
  return amounts.every(([column, cell]) => {
    const sum = above.reduce((total, other) => total + plainAmount(other[column]), 0);
    // NaN, for a column that cannot be added up, makes both false.
    const excess = plainAmount(cell) - sum;
    return excess < -sum * ROUNDING_SHARE || (isAll && excess > sum * ROUNDING_SHARE);
  });
}

function plainAmount(cell = ""): number {
  if (isBlank(cell)) return 0;
  const [, whole, fraction = "0"] = PLAIN_AMOUNT.exec(cell.trim()) ?? [];
  return Number(`${whole}.${fraction}`);
}

export function totalWarning(row: number): Problem {
  const message = "The last row is labelled as a total, so it is skipped. If it is a product, move it up.";
  return { code: "total_row", message, row };
}

export function footerWarning(last: string[], body: string[][], row: number): Problem | undefined {
  const others = body.slice(0, -1);
  const isNote = countFilled(last) === 1 && others.length > 1 && others.every((other) => countFilled(other) > 2);
  const isLabelled = TOTAL.test(last.find((cell) => !isBlank(cell)) ?? "");
  return isNote || isLabelled ? oddRow("footer_row", "a total or a note", row) : undefined;
}

/** As when two exports are joined. */
export function repeatedHeaderWarning(cells: string[], header: string[], row: number): Problem | undefined {
  // The second export's BOM stays in front of its header.
  if (cells.at(-1) !== header.at(-1) || !header.every((name, at) => name.trim() === cells[at]?.trim()))
    return undefined;
  return oddRow("repeated_header_row", "a second copy of the header", row);
}
