import type { Problem } from "../../../problems/problem.ts";
import type { GridChunk } from "../grid-table.ts";
import { indexOrEnd } from "../index-or-end.ts";
import { MAX_COLUMNS, MAX_ROW_CHARACTERS, rowTooLarge, tooManyColumns } from "../limits.ts";
import { isBlank } from "../table.ts";
import type { Splitter } from "../text-file.ts";

const QUOTE = 34;
const SPACE = 32;
const ZERO = 48;
const NINE = 57;
const LF = 10;
const CR = 13;
const BACKSLASH = 92;
/** Adding pieces is quicker than joining them, but makes a chain with a link for each, so it serves only the first few. */
const MAX_LINKS = 16;
const LINE_BREAK = /[\r\n]/;
/** Excel's way to name the delimiter. It does not show the line, so the line is no row. */
export const SEP_LINE = /^"?sep=([^\r\n"])"?[,;\t ]*(?:\r\n|\n|\r(?!$))/i;

const UNCLOSED: Problem = {
  code: "unclosed_quote",
  message: 'A cell opens a double quote and does not close it. Close it, and write a quote inside a cell as "".',
};
const SPANS_ROWS: Problem = {
  code: "quote_spans_rows",
  message:
    "A quoted cell runs over lines that look like rows. Remove the stray double quote or, if it is one cell, put a space before its closing quote.",
};

const CUT_SHORT: Problem = {
  code: "row_cut_short",
  message:
    "The file ends in the middle of this row, which alone has too few cells. Export it again or, if the row is whole, end it with a line break.",
};
/** A file of fewer rows may well be typed, and shows too little of how it is written. */
const MIN_EVEN_ROWS = 10;

export interface Dialect {
  delimiter: string;
  /** Spaces at the start of a bare cell belong to the delimiter. */
  skipsSpaces?: boolean;
}

/**
 * Splits delimited text into rows, piece by piece. Beyond RFC 4180 it takes LF, CRLF and CR in
 * any mix, and quotes as people type them. A quote that is never closed spoils its own row only,
 * so the rows after it keep their numbers and are still checked.
 */
export class RowSplitter implements Splitter<GridChunk> {
  readonly #name: string;
  readonly #delimiter: string;
  readonly #skipsSpaces: boolean;
  #chunk: GridChunk = { rows: [], numbers: [], problems: [] };
  #rest = "";
  #lastWidth = 0;
  #hasShortRows = false;
  #number = 0;
  /** Where the cell last read by `#quotedCell` ends. */
  #cellEnd = 0;
  #unclosed = false;
  /** A quoted cell of this row has a digit before its closing quote. */
  #endsInInches = false;
  /** The file has doubled a quote, so it comes from a program that leaves no stray ones. */
  #doublesQuotes = false;

  constructor(name: string, { delimiter, skipsSpaces = false }: Dialect) {
    this.#name = name;
    this.#delimiter = delimiter;
    this.#skipsSpaces = skipsSpaces;
  }

  get heldCharacters(): number {
    return this.#rest.length;
  }

  take(): GridChunk {
    const chunk = this.#chunk;
    this.#chunk = { rows: [], numbers: [], problems: [] };
    return chunk;
  }

  feed(piece: string, isLast: boolean): void {
    const text = this.#number === 0 ? (this.#rest + piece).replace(SEP_LINE, "") : this.#rest + piece;
    const length = text.length;
    let nextDelimiter = -1;
    let nextLf = -1;
    let nextCr = -1;
    let rowStart = 0;
    while (rowStart < length) {
      const row: string[] = [];
      const mayGrow = !isLast && length - rowStart <= MAX_ROW_CHARACTERS;
      let end = rowStart - 1;
      if (nextLf < rowStart) nextLf = indexOrEnd(text, "\n", rowStart);
      if (nextCr < rowStart) nextCr = indexOrEnd(text, "\r", rowStart);
      const firstLineEnd = Math.min(nextLf, nextCr);
      this.#unclosed = false;
      this.#endsInInches = false;
      do {
        const start = end + 1;
        let first = start;
        while (first < length && text.charCodeAt(first) === SPACE) first++;
        let cell =
          first < length && text.charCodeAt(first) === QUOTE ? this.#quotedCell(text, first, mayGrow) : undefined;
        if (cell !== undefined) end = this.#cellEnd;
        else {
          if (nextDelimiter < start) nextDelimiter = indexOrEnd(text, this.#delimiter, start);
          if (nextLf < start) nextLf = indexOrEnd(text, "\n", start);
          if (nextCr < start) nextCr = indexOrEnd(text, "\r", start);
          end = Math.min(nextDelimiter, nextLf, nextCr);
          cell = text.slice(this.#skipsSpaces ? first : start, end);
        }
        if (row.push(cell) > MAX_COLUMNS) throw tooManyColumns(this.#place());
      } while (end < length && text[end] === this.#delimiter);

      if (end - rowStart > MAX_ROW_CHARACTERS) throw rowTooLarge(this.#place());
      // A CR at the edge of the piece may be half of a CRLF.
      if (!isLast && (end === length || (end === length - 1 && text.charCodeAt(end) === CR))) break;
      const lines = this.#mayHideRows(row, firstLineEnd < end)
        ? this.#linesAsRows(text.slice(rowStart, end))
        : undefined;
      rowStart = end + (text.startsWith("\r\n", end) ? 2 : 1);
      if (lines && this.#delimiter === "\t") for (const line of lines) this.#keep(line);
      else if (this.#unclosed) this.#keep(row, UNCLOSED);
      else this.#keep(row, lines ? SPANS_ROWS : end === length && this.#isCutShort(row) ? CUT_SHORT : undefined);
    }
    this.#rest = text.slice(rowStart);
  }

  /** For a last row with no line break. One cell alone is more likely a note under the table. */
  #isCutShort({ length }: string[]): boolean {
    return length > 1 && length < this.#lastWidth && !this.#hasShortRows && this.#number >= MIN_EVEN_ROWS;
  }

  #keep(row: string[], problem?: Problem): void {
    this.#number++;
    if (row.every(isBlank)) return;
    this.#hasShortRows ||= row.length < this.#lastWidth;
    this.#lastWidth = row.length;
    this.#chunk.rows.push(row);
    this.#chunk.numbers.push(this.#number);
    if (problem) this.#chunk.problems.push({ ...problem, row: this.#number });
  }

  /**
   * A stray quote and a later inch mark make one valid cell of all that is between them. Marketplaces' tab
   * reports never quote, and a real cell seldom holds a tab, so there such lines can be read for what they are.
   */
  #mayHideRows(row: string[], spansLines: boolean): boolean {
    if (this.#lastWidth < 2 || (this.#doublesQuotes && !this.#unclosed)) return false;
    if (this.#delimiter !== "\t") return this.#endsInInches && spansLines;
    return this.#unclosed || (this.#endsInInches && (spansLines || row.length < this.#lastWidth));
  }

  /** The lines of `source` with their quotes as text, if each is then as wide as the row before. */
  #linesAsRows(source: string): string[][] | undefined {
    const rows: string[][] = [];
    for (const line of source.split(/\r\n|\n|\r/)) {
      const row = line.split(this.#delimiter);
      if (line !== "" && row.length !== this.#lastWidth) return undefined;
      rows.push(row);
    }
    return rows;
  }

  #place(): string {
    return `${this.#name} row ${this.#number + 1}`;
  }

  /** The cell whose quote is at `open`, or `undefined` if that quote is only text. */
  #quotedCell(text: string, open: number, mayGrow: boolean): string | undefined {
    let hasDoubled = false;
    let quote = text.indexOf('"', open + 1);
    while (quote !== -1 && quote + 1 < text.length && text.charCodeAt(quote + 1) === QUOTE) {
      hasDoubled = true;
      quote = text.indexOf('"', quote + 2);
    }
    if (quote === -1) {
      this.#cellEnd = text.length;
      if (mayGrow) return "";
      const escaped = this.#escapedCell(text, open, text.length, false);
      this.#unclosed ||= escaped === undefined;
      return escaped;
    }
    let end = quote + 1;
    while (end < text.length && text.charCodeAt(end) === SPACE) end++;
    if (!this.#endsCell(text, end))
      return this.#escapedCell(text, open, quote, mayGrow) ?? this.#looseCell(text, open, quote);
    this.#cellEnd = end;
    const last = text.charCodeAt(quote - 1);
    if (last >= ZERO && last <= NINE) this.#endsInInches = true;
    const cell = text.slice(open + 1, quote);
    // A cell over several lines may itself be the work of a stray quote.
    if (hasDoubled && end < text.length && !this.#doublesQuotes)
      this.#doublesQuotes = !cell.includes("\n") && !cell.includes("\r");
    return hasDoubled ? withSingleQuotes(cell) : cell;
  }

  /** A cell as PHP and MySQL write it, with \" for a quote, if that explains why it did not end by `stray`. */
  #escapedCell(text: string, open: number, stray: number, mayGrow: boolean): string | undefined {
    if (!text.slice(open, stray + 1).includes('\\"')) return undefined;
    let quote = text.indexOf('"', open + 1);
    while (quote !== -1 && (text.charCodeAt(quote - 1) === BACKSLASH || text.charCodeAt(quote + 1) === QUOTE)) {
      quote = text.indexOf('"', quote + (text.charCodeAt(quote - 1) === BACKSLASH ? 1 : 2));
    }
    this.#cellEnd = quote === -1 ? text.length : quote + 1;
    if (quote === -1) return mayGrow ? "" : undefined;
    if (!this.#endsCell(text, quote + 1)) return undefined;
    const typed = text.slice(open + 1, quote);
    // PHP doubles every quote but one that its text already had a backslash before, as JSON has.
    const isPhp = /(?<![\\"])""/.test(typed);
    return typed.replace(/["\\]"/g, (pair) => (isPhp && pair !== '""' ? pair : '"'));
  }

  /** A cell in which the quote at `stray` neither ends it nor is doubled: `"Big" mug`, or `"a 12" pan"`. */
  #looseCell(text: string, open: number, stray: number): string | undefined {
    const before = text.slice(open, stray);
    // The stray quote is on a later line, or is the opening quote of a later cell.
    this.#unclosed ||= LINE_BREAK.test(before) || before.trimEnd().endsWith(this.#delimiter);
    if (this.#unclosed) return undefined;
    let end = stray;
    while (!this.#endsCell(text, end)) end++;
    this.#cellEnd = end;
    const typed = text.slice(open, end);
    const quotes = typed.split('"').length - 1;
    const isWrapped = typed.endsWith('"') && (quotes % 2 === 1 || /[\s=(\\]$/.test(before));
    if (isWrapped) return typed.slice(1, -1).replace(/["\\]"/g, '"');
    if (quotes % 2 === 1 || before.includes(this.#delimiter)) this.#unclosed = true;
    return typed;
  }

  #endsCell(text: string, at: number): boolean {
    if (at >= text.length) return true;
    const code = text.charCodeAt(at);
    return code === LF || code === CR || code === this.#delimiter.charCodeAt(0);
  }
}

/** Every quote in `cell` is doubled. */
function withSingleQuotes(cell: string): string {
  let text = "";
  let from = 0;
  for (let links = 0; links < MAX_LINKS; links++) {
    const quote = cell.indexOf('"', from);
    if (quote === -1) return text + cell.slice(from);
    text += cell.slice(from, quote + 1);
    from = quote + 2;
  }
  return text + cell.slice(from).split('""').join('"');
}
