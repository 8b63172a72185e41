import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Output } from "../../../definition/job-schema.ts";
import { normalText } from "../../../definition/normal-text.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import { encodeDelimitedRows } from "../../formats/encode-rows.ts";
import { type Cell, cellText } from "../../formats/table.ts";
import { isChosen, refuseProblems } from "../columns/chosen-rows.ts";
import { withOptionalColumns } from "../columns/optional-columns.ts";
import { Replacer } from "../columns/replacer.ts";
import type { JobResults, ResultRow } from "../job-results.ts";
import { MediaLocations, mediaOf } from "../media-locations.ts";
import type { OutputContext } from "../output-context.ts";
import { isShop, type ShopFormat } from "../output-format.ts";
import { OutputTally } from "../output-tally.ts";
import { type GroupedProductGuard, groupedProductGuard } from "./grouped-products.ts";
import { type OutputPart, partPath } from "./import-parts.ts";
import { IMPORT_RULES, importFault, importProblems } from "./import-rules.ts";
import { productRows } from "./product-rows.ts";
import { columnLike, columnsLike, type ShopExport, WOOCOMMERCE } from "./shop-export.ts";

const ROWS_AT_ONCE = 1024;
const CSV = { delimiter: ",", rawCells: true, lineEnd: "\n" };

interface Selected {
  file: ImportFile;
  /** The rows of each part, in the order in which they are written. There is at least one. */
  parts: number[][];
  tally: OutputTally;
}

/** All the parts of one export are cut from one pass over its rows. */
const selections = new WeakMap<JobResults, Map<string, Promise<Selected>>>();

/**
 * The outputs, with an import file's later parts after it. A part that an earlier export left is among them, and is
 * emptied: importing it again would bring old values back.
 */
export async function withParts(results: JobResults, outputs: Output[], context: OutputContext): Promise<OutputPart[]> {
  const all: OutputPart[] = [];
  for (const output of outputs) {
    if (!isShop(output.format)) {
      all.push(output);
      continue;
    }
    // What goes wrong is met again, and reported, when the first part is rendered.
    const selected = await select(results, output, output.format, context).catch(() => undefined);
    all.push({ ...output, part: 1 });
    for (let part = 2; selected && (part <= selected.parts.length || existsSync(partPath(output.path, part))); part++)
      all.push({ ...output, path: partPath(output.path, part), part });
  }
  return all;
}

/** A file for a shop's import: the products that change, in as few columns as leave the rest of them alone. */
export async function* renderImport(
  stored: JobResults,
  output: OutputPart,
  shop: ShopFormat,
  context: OutputContext,
  tally: OutputTally,
): AsyncGenerator<string> {
  const results = withOptionalColumns(stored, output);
  const { file, parts, tally: noticed } = await select(stored, output, shop, context);
  const { part = 1 } = output;
  if (output.part === undefined && parts.length > 1) {
    const [first, last] = [1, parts.length].map((nth) => basename(partPath(output.path, nth)));
    const message = `${basename(output.path)} is larger than the shop takes at once. Fetch it in parts, from ${first} to ${last}.`;
    throw new RowmillError("shop_file_in_parts", message);
  }
  if (part === 1) tally.takeWarnings(noticed);
  yield file.header();
  const indexes = parts[part - 1] ?? [];
  for (let from = 0; from < indexes.length; from += ROWS_AT_ONCE) {
    const wanted = indexes.slice(from, from + ROWS_AT_ONCE);
    const rows = await file.rowsOf(await results.rowsAt(wanted.toSorted((a, b) => a - b)), new OutputTally());
    const byIndex = new Map(rows.map(({ index, cells }) => [index, cells]));
    tally.rows += wanted.length;
    yield wanted.map((index) => file.line(byIndex.get(index) as Cell[])).join("");
  }
}

function select(results: JobResults, output: Output, shop: ShopFormat, context: OutputContext): Promise<Selected> {
  const known = selections.get(results) ?? new Map<string, Promise<Selected>>();
  const key = JSON.stringify([shop, output.replace, output.when, output.columns]);
  const selected = known.get(key) ?? selectChanged(withOptionalColumns(results, output), output, shop, context);
  selections.set(results, known.set(key, selected));
  return selected;
}

async function selectChanged(
  results: JobResults,
  output: Output,
  shop: ShopFormat,
  context: OutputContext,
): Promise<Selected> {
  const { rowCount, input } = results;
  if (rowCount < input.count) {
    const message = "A sample gives no import file, since it lacks its products' other rows. Run the whole job.";
    throw new RowmillError("feed_not_ready", message);
  }
  const file = new ImportFile(results, output, shop, context, await groupedProductGuard(results, output));
  // Shopify takes a product whole, and may delete a variant or an image that is left out. WooCommerce takes rows.
  const units = shop === "shopify" ? await productRows(file.shop, input) : new Uint32Array(rowCount).map((_, at) => at);
  const { maxFileBytes } = IMPORT_RULES[shop];
  const isChanged = new Uint8Array(rowCount);
  const bytes = new Float64Array(rowCount);
  const tally = new OutputTally();
  for await (const chunk of results.chunks()) {
    for (const row of await file.rowsOf(chunk, tally)) {
      const unit = units[row.index] as number;
      if (row.isChanged && file.identify(row.cells)) isChanged[unit] = 1;
      if (Number.isFinite(maxFileBytes)) (bytes[unit] as number) += Buffer.byteLength(file.line(row.cells));
    }
  }

  const unitOf = (index: number): number => units[index] as number;
  const indexes: number[] = [];
  for (let index = 0; index < rowCount; index++) if (isChanged[unitOf(index)]) indexes.push(index);
  // Even if the export was sorted, a product's rows go together and its own row first.
  indexes.sort((a, b) => unitOf(a) - unitOf(b) || Number(b === unitOf(b)) - Number(a === unitOf(a)) || a - b);
  const room = maxFileBytes - Buffer.byteLength(file.header());
  const parts: number[][] = [[]];
  let used = 0;
  for (const index of indexes) {
    const size = bytes[index] as number;
    if (index === unitOf(index) && used > 0 && used + size > room) {
      parts.push([]);
      used = 0;
    }
    used += size;
    parts.at(-1)?.push(index);
  }
  return { file, parts, tally };
}

/** The columns and cells of an import file. */
class ImportFile {
  readonly shop: ShopExport;
  readonly #results: JobResults;
  readonly #replacer: Replacer;
  readonly #locations: MediaLocations;
  readonly #context: OutputContext;
  readonly #sharesAnswer: GroupedProductGuard;
  /** In the input's order. */
  #columns: number[];
  readonly #id: number;
  readonly #sku: number;

  constructor(
    results: JobResults,
    output: Output,
    shop: ShopFormat,
    context: OutputContext,
    sharesAnswer: GroupedProductGuard,
  ) {
    const replacer = new Replacer(results, output);
    refuseProblems({ problems: [...replacer.problems, ...importProblems(results, output, shop, replacer)] });
    this.shop = replacer.shop as ShopExport;
    this.#results = results;
    this.#replacer = replacer;
    this.#locations = new MediaLocations(results.job, output.path, context);
    this.#context = context;
    this.#sharesAnswer = sharesAnswer;
    this.#id = columnLike(results.columns, WOOCOMMERCE.id);
    this.#sku = columnLike(results.columns, WOOCOMMERCE.sku);
    const replaced = replacer.replacements.map(({ column }) => column);
    this.#columns = ascending([...columnsLike(results.columns, IMPORT_RULES[shop].carried), ...replaced]);
  }

  /** Whether the import can find the row's product. WooCommerce needs the SKU column only for a row with no ID. */
  identify(cells: Cell[]): boolean {
    if (this.shop.name === "shopify") return this.shop.productOf(cells) !== "";
    if (cellText(cells[this.#id]).trim()) return true;
    if (!cellText(cells[this.#sku]).trim()) return false;
    this.#columns = ascending([...this.#columns, this.#sku]);
    return true;
  }

  header(): string {
    return encodeDelimitedRows([this.#columns.map((column) => this.#results.columns[column])], CSV);
  }

  line(cells: Cell[]): string {
    const { shop } = this;
    return encodeDelimitedRows([this.#columns.map((column) => shop.escaped(column, cellText(cells[column])))], CSV);
  }

  /** Each row's cells as the shop is to have them, and whether it has others now. */
  async rowsOf(rows: ResultRow[], tally: OutputTally): Promise<{ index: number; cells: Cell[]; isChanged: boolean }[]> {
    this.#context.signal?.throwIfAborted();
    const [results, replacer] = [this.#results, this.#replacer];
    const locate = await this.#locations.publish(mediaOf(rows, replacer.steps), false);
    const originals = await replacer.originalsOf(rows, results.input);
    return rows.map((row, at) => {
      const cells = [...row.cells];
      const isWanted = isChosen(results, replacer.templates, row, tally) && !this.#sharesAnswer(row, tally);
      const made = isWanted ? replacer.changesOf(row, originals[at] as ResultRow, locate, tally) : [];
      let isChanged = false;
      for (const { column, value } of made) {
        const [name, text, own] = [results.columns[column] as string, cellText(value), cellText(cells[column])];
        if (asStored(text) === asStored(own)) continue;
        const fault = importFault(this.shop.name, name, text, own);
        if (fault) tally.warn("shop_value_refused", `${fault} The product keeps its own.`, row, name);
        else [cells[column], isChanged] = [text, true];
      }
      return { index: row.index, cells, isChanged };
    });
  }
}

function ascending(columns: number[]): number[] {
  return [...new Set(columns)].sort((a, b) => a - b);
}

/** A shop trims what it stores, and puts line breaks between tags. That is no reason to import a product again. */
function asStored(text: string): string {
  return normalText(text)
    .replace(/>\s*\n\s*</g, "><")
    .trim();
}
