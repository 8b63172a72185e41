import type { Problem } from "../../../problems/problem.ts";
import { columnLetters } from "../column-names.ts";
import type { GridChunk } from "../grid-table.ts";
import { MAX_COLUMNS, MAX_ROW_CHARACTERS, rowTooLarge, tooManyColumns } from "../limits.ts";
import type { OpenOptions } from "../table.ts";
import { isBlank } from "../table.ts";
import { warnOnce } from "../warn-once.ts";
import { type Attributes, decodeCellText, decodeEntities, isTrue, streamXml, type XmlListener } from "./read-xml.ts";
import type { Sheet, Workbook } from "./workbook.ts";

const MAX_SHEET_BYTES = 4e9;
const CHUNK_CHARACTERS = 1 << 18;
/** What a cell weighs in a chunk besides its text. */
const CELL_CHARACTERS = 8;
const PLAIN_CELL =
  /<c r="(\w+)"(?: s="(\d+)")?(?: t="(\w+)")?(?:\/>|>(?:<v>([^<\r]*)<\/v>|<is><t(?: xml:space="preserve")?>([^<\r]*)<\/t><\/is>)<\/c>)/g;

/** A sheet's rows, with each cell as a spreadsheet shows it. `place` names the sheet in messages. */
export async function* sheetRows(
  workbook: Workbook,
  sheet: Sheet,
  place: string,
  warnings: Problem[],
  { skipsHiddenRows = false }: OpenOptions,
): AsyncGenerator<GridChunk> {
  const reader = new SheetReader(workbook, place, warnings, skipsHiddenRows);
  for await (const _pause of streamXml(workbook.archive, sheet.part, MAX_SHEET_BYTES, reader)) {
    if (reader.characters >= CHUNK_CHARACTERS) yield reader.take();
  }
  yield reader.take();
}

class SheetReader implements XmlListener {
  readonly #workbook: Workbook;
  readonly #place: string;
  readonly #warnings: Problem[];
  readonly #skipsHiddenRows: boolean;
  #chunk: GridChunk = { rows: [], numbers: [], problems: [] };
  #row: string[] = [];
  #number = 0;
  #isHidden = false;
  #rowCharacters = 0;
  #uncalculated: string | undefined;
  #column = -1;
  #cell: Attributes = {};
  #stored = "";
  #hasFormula = false;
  #hasInlineText = false;
  #inPhonetic = false;
  wantsText = false;
  characters = 0;
  readonly plainElement = PLAIN_CELL;

  constructor(workbook: Workbook, place: string, warnings: Problem[], skipsHiddenRows: boolean) {
    this.#skipsHiddenRows = skipsHiddenRows;
    this.#workbook = workbook;
    this.#place = place;
    this.#warnings = warnings;
  }

  take(): GridChunk {
    const chunk = this.#chunk;
    this.#chunk = { rows: [], numbers: [], problems: [] };
    this.characters = 0;
    return chunk;
  }

  open(name: string, attributes: () => Attributes): void {
    if (name === "c") this.#openCell(attributes());
    else if (name === "v") this.wantsText = !this.#hasInlineText;
    else if (name === "t") this.#openText();
    else if (name === "row") this.#openRow(attributes());
    else if (name === "f") this.#hasFormula = true;
    else if (name === "rPh") this.#inPhonetic = true;
    else if (name === "mergeCell") this.#noteMerge(attributes().ref ?? "");
  }

  text(text: string): void {
    this.#stored += text;
    if (this.#stored.length > MAX_ROW_CHARACTERS) throw rowTooLarge(this.#rowPlace());
  }

  close(name: string): void {
    this.wantsText = false;
    if (name === "c") this.#closeCell();
    else if (name === "row") this.#closeRow();
    else if (name === "rPh") this.#inPhonetic = false;
  }

  readPlain(match: RegExpExecArray): void {
    this.#openCell({ r: match[1], s: match[2], t: match[3] });
    this.#stored = decodeEntities(match[4] ?? match[5]);
    this.#closeCell();
  }

  /** A row or cell without `r` follows the one before it. */
  #openRow({ r, hidden }: Attributes): void {
    const number = r === undefined ? this.#number + 1 : Number(r);
    if (!Number.isSafeInteger(number) || number <= this.#number) throw new Error(`row ${r} is out of order`);
    this.#number = number;
    this.#isHidden = isTrue(hidden);
    this.#column = -1;
  }

  #openCell(cell: Attributes): void {
    this.#column = cell.r === undefined ? this.#column + 1 : columnIndex(cell.r);
    if (this.#column < 0) throw new Error(`${cell.r} is not a cell`);
    if (this.#column >= MAX_COLUMNS) throw tooManyColumns(this.#rowPlace());
    this.#cell = cell;
    this.#stored = "";
    this.#hasFormula = false;
    this.#hasInlineText = false;
  }

  /** Some programs write a cell's value beside its text. The text is what a spreadsheet shows. */
  #openText(): void {
    if (!this.#hasInlineText) {
      this.#stored = "";
      this.#cell.t = "inlineStr";
    }
    this.#hasInlineText = true;
    this.wantsText = !this.#inPhonetic;
  }

  #closeCell(): void {
    // Programs that cannot calculate save a 0, and ask whatever opens the workbook to calculate it all.
    if (this.#hasFormula && this.#workbook.awaitsCalculation && this.#stored === "0" && this.#cell.t !== "s") {
      this.#stored = "";
      this.#uncalculated ??= this.#reference();
    }
    if (this.#stored === "") {
      // A formula whose result is empty text says so with t="str".
      if (this.#hasFormula && this.#cell.t !== "str") this.#uncalculated ??= this.#reference();
      return;
    }
    const shown = this.#shown(this.#stored);
    while (this.#row.length < this.#column) this.#row.push("");
    this.#row[this.#column] = shown;
    this.#rowCharacters += shown.length;
    if (this.#rowCharacters > MAX_ROW_CHARACTERS) throw rowTooLarge(this.#rowPlace());
  }

  #shown(stored: string): string {
    const { strings, numbers } = this.#workbook;
    switch (this.#cell.t) {
      case "s": {
        const text = strings.at(Number(stored));
        if (text === undefined) throw new Error(`the text of cell ${this.#reference()} is missing`);
        return text;
      }
      case "str":
      case "inlineStr":
        return decodeCellText(stored);
      case "b":
        return isTrue(stored) ? "TRUE" : "FALSE";
      case "e":
        this.#warn("error_cells", `Cell ${this.#reference()} shows ${stored}. Such cells are read as that text.`);
        return stored;
      case "d":
        return numbers.showDate(stored, Number(this.#cell.s ?? 0));
      default:
        return stored.trim() && numbers.show(stored, Number(this.#cell.s ?? 0));
    }
  }

  #closeRow(): void {
    if (this.#uncalculated !== undefined) {
      this.#chunk.problems.push({
        code: "formula_not_calculated",
        message: `Cell ${this.#uncalculated} has a formula with no saved result. Open the file in a spreadsheet program and save it again.`,
        row: this.#number,
      });
    }
    if ((this.#uncalculated !== undefined || !this.#row.every(isBlank)) && !(this.#isHidden && this.#skipsHiddenRows)) {
      if (this.#isHidden) {
        this.#warn("hidden_rows", "Hidden and filtered-out rows are read too. Delete those that should not run.");
      }
      this.#chunk.rows.push(this.#row);
      this.#chunk.numbers.push(this.#number);
      this.characters += this.#rowCharacters + (this.#row.length + 1) * CELL_CHARACTERS;
    }
    this.#row = [];
    this.#rowCharacters = 0;
    this.#uncalculated = undefined;
  }

  /** Merges are listed after the last row, too late to fill them in. */
  #noteMerge(range: string): void {
    const [top, bottom] = range.match(/\d+/g) ?? [];
    if (bottom === undefined || top === bottom) return;
    const message = `Cells ${range} are merged. Only the first row has the value: unmerge and fill down if all need it.`;
    warnOnce(this.#warnings, { code: "merged_cells", message, row: Number(top) });
  }

  #warn(code: string, message: string): void {
    warnOnce(this.#warnings, { code, message, row: this.#number });
  }

  #reference(): string {
    return `${columnLetters(this.#column)}${this.#number}`;
  }

  #rowPlace(): string {
    return `${this.#place} row ${this.#number}`;
  }
}

/** 2 for "C7", and -1 for a reference without letters. */
function columnIndex(reference: string): number {
  let column = 0;
  for (let at = 0; at < reference.length; at++) {
    const letter = (reference.charCodeAt(at) | 32) - 96;
    if (letter < 1 || letter > 26) break;
    column = column * 26 + letter;
  }
  return column - 1;
}
