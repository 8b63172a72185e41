import { hash } from "node:crypto";
import { cellText, type Table } from "../connectors/formats/table.ts";
import { foldName } from "../definition/column-names.ts";

export interface ColumnSurvey {
  name: string;
  /** In the first rows. */
  filled: number;
  longest: number;
  holdsHtml: boolean;
  holdsUrls: boolean;
}

interface Survey {
  rows: number;
  columns: ColumnSurvey[];
  /** The columns that are named like an id, and in the whole file are never blank and never repeat. Best first. */
  keys: string[];
}

const SAMPLED_ROWS = 1000;
const MAX_KEY_CANDIDATES = 5;
/** Best first. A product's own id outlives its SKU, and either is better than some other record's id. */
const KEY_NAMES = [
  /^(g:)?id$/,
  /^(variant )?sku$/,
  /^(url )?handle$/,
  /^(key|uuid|slug|code|ref|reference|gtin|ean|upc|isbn|asin|barcode)$/,
  /[ _-](id|sku|key|code|no\.?|number)$/,
];

export async function surveyTable(table: Table): Promise<Survey> {
  const columns: ColumnSurvey[] = [];
  let candidates: { column: number; hashes: number[] }[] | undefined;
  let rows = 0;
  for await (const chunk of table.chunks) {
    for (const name of table.columns.slice(columns.length)) {
      columns.push({ name, filled: 0, longest: 0, holdsHtml: false, holdsUrls: false });
    }
    for (const cells of chunk.rows.slice(0, Math.max(0, SAMPLED_ROWS - rows))) {
      for (const [index, column] of columns.entries()) note(column, cellText(cells[index]).trim());
    }
    if (chunk.rows.length > 0) candidates ??= keyCandidates(table.columns).map((column) => ({ column, hashes: [] }));
    candidates = candidates?.filter(({ column, hashes }) =>
      chunk.rows.every((cells) => {
        const text = cellText(cells[column]).trim();
        return text !== "" && hashes.push(shortHash(text));
      }),
    );
    rows += chunk.rows.length;
  }
  const keys = (candidates ?? []).filter(({ hashes }) => areDistinct(hashes));
  return { rows, columns, keys: keys.flatMap(({ column }) => table.columns[column] ?? []) };
}

function note(column: ColumnSurvey, text: string): void {
  if (text === "") return;
  column.filled++;
  column.longest = Math.max(column.longest, text.length);
  column.holdsHtml ||= /<\/[a-z]\w*>|<br\s*\/?>/i.test(text);
  column.holdsUrls ||= /^(?:https?:\/\/|data:\w+\/)/i.test(text);
}

/** The columns that are named like an id, best first. */
export function keyCandidates(columns: string[]): number[] {
  const names = columns.map(foldName);
  const matches = KEY_NAMES.flatMap((pattern) => names.flatMap((name, index) => (pattern.test(name) ? [index] : [])));
  return [...new Set(matches)].slice(0, MAX_KEY_CANDIDATES);
}

/** Eight bytes a row, whatever the cell. A collision only means that no key is chosen. */
function shortHash(text: string): number {
  return Number.parseInt(hash("sha256", text).slice(0, 13), 16);
}

function areDistinct(hashes: number[]): boolean {
  return Float64Array.from(hashes)
    .sort()
    .every((each, index, sorted) => each !== sorted[index - 1]);
}
