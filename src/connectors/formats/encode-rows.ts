import { quoteJson } from "../../json/stringify-json.ts";
import { type Cell, cellText } from "./table.ts";

/** What Excel, LibreOffice or Sheets would run. Some locales take the full-width signs too. */
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
/** A signed number in any locale's spelling, or a lone dash: there is nothing in these to run. */
const HARMLESS = /^\s*[+-](?:[$€£]?[\d.,][\d.,' \u00a0\u202f]*(?:[eE][+-]?\d+)?[%$€£]?)?$/;
const PLUS = 43;
const MINUS = 45;
const EQUALS = 61;
const AT = 64;

interface DelimitedOptions {
  delimiter: string;
  /** Leaves formulas as they are, for a file that no spreadsheet will open. */
  rawCells?: boolean;
  /** Rows shorter than this are padded with empty cells. */
  width?: number;
  /** Default: CRLF, as RFC 4180 has it. */
  lineEnd?: string;
  /** Called at most once, with the number of cells in these rows that got an apostrophe. */
  onGuarded?(count: number): void;
}

/** CSV or TSV lines, each with its line end. */
export function encodeDelimitedRows(rows: Cell[][], options: DelimitedOptions): string {
  const { delimiter, rawCells = false, width = 0, lineEnd = "\r\n" } = options;
  // A spreadsheet may split on another delimiter than ours, and would run what follows it in a bare cell.
  const needsQuotes = new RegExp(`["\\r\\n\\u{${delimiter.codePointAt(0)?.toString(16)}}]|[,;\\t] *[=+\\-@]`, "u");
  let guarded = 0;
  let text = "";
  for (const row of rows) {
    const cells = Math.max(width, row.length);
    for (let index = 0; index < cells; index++) {
      let cell = cellText(row[index]);
      if (index > 0) text += delimiter;
      if (cell === "") {
        if (cells === 1) text += '""';
        continue;
      }
      if (!rawCells && isFormula(cell)) {
        cell = `'${cell}`;
        guarded++;
      }
      text += needsQuotes.test(cell) ? `"${cell.replace(/"/g, '""')}"` : cell;
    }
    text += lineEnd;
  }
  if (guarded > 0) options.onGuarded?.(guarded);
  return text;
}

function isFormula(cell: string): boolean {
  const first = cell.charCodeAt(0);
  if (first > 32 && first < 128 && first !== EQUALS && first !== PLUS && first !== MINUS && first !== AT) return false;
  return FORMULA.test(cell) && !HARMLESS.test(cell);
}

/** One compact object a row, with `separator` between them and none after the last. */
export function encodeJsonRows(rows: Cell[][], columns: string[], separator: string): string {
  const keys = columns.map((column) => `${quoteJson(column)}:`);
  let text = "";
  for (const row of rows) {
    let members = "";
    for (let index = 0; index < keys.length; index++) {
      const cell = row[index];
      if (cell === undefined) continue;
      members += `${members && ","}${keys[index]}${typeof cell === "string" ? quoteJson(cell) : cell.text}`;
    }
    text += `${text && separator}{${members}}`;
  }
  return text;
}
