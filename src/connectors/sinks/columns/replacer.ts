import { ColumnNames, foldName } from "../../../definition/column-names.ts";
import type { Output } from "../../../definition/job-schema.ts";
import type { Problem } from "../../../problems/problem.ts";
import { type Cell, cellText, isBlank } from "../../formats/table.ts";
import type { InputRows, ResultLayout, ResultRow } from "../job-results.ts";
import { isShop } from "../output-format.ts";
import type { OutputTally } from "../output-tally.ts";
import { columnLike, SHOPIFY, type ShopExport, shopExportOf } from "../shops/shop-export.ts";
import { renderOrWarn } from "./chosen-rows.ts";
import { joinedCells } from "./joined-rows.ts";
import { compileOutput, type OutputTemplate, type OutputTemplates } from "./output-templates.ts";
import { replacementText, showsNothing } from "./replacement-text.ts";
import type { LocateMedia } from "./result-columns.ts";
import { isUnorderedList, listItems, listWording, wording } from "./wording.ts";

export interface Replacement {
  /** Among the input's. */
  column: number;
  template: OutputTemplate<Cell>;
  /** Whether the column means anything in this row. */
  appliesTo(cells: Cell[]): boolean;
  /** See `replacementText`. */
  shaped(rendered: string, cells: Cell[]): string;
  isUnordered: boolean;
}

export type NewValue = Replacement & { value: Cell };

/** An output's `replace`: new values for some of the input's columns. */
export class Replacer {
  readonly templates: OutputTemplates;
  readonly replacements: Replacement[];
  readonly problems: Problem[];
  readonly shop: ShopExport | undefined;
  /** The steps whose results are written. */
  readonly steps: number[];
  readonly #layout: ResultLayout;

  /** See `compileOutput` for `typed`. */
  constructor(layout: ResultLayout, output: Output, typed = false) {
    const stated = isShop(output.format) ? output.format : undefined;
    const names = new ColumnNames(layout.columns);
    this.#layout = layout;

    this.shop = shopExportOf(layout.columns, stated);
    this.templates = compileOutput(layout, output, typed);
    this.problems = this.templates.problems;
    this.replacements = this.templates.replace.flatMap((template) => {
      const column = names.resolve(template.name, (problem) => this.problems.push(problem));
      if (column === undefined) return [];
      const name = layout.columns[column] as string;
      return {
        column,
        template,
        appliesTo: this.#rowsFor(column, template),
        shaped: replacementText(name, template, this.shop, typed),
        isUnordered: isUnorderedList(name),
      };
    });
    if (output.replace && output.columns) {
      const message = `The output ${output.path} has both "columns" and "replace". Keep one: "replace" writes the input's own columns.`;
      this.problems.push({ code: "output_setting_invalid", message });
    }
    this.steps = this.replacements.flatMap(({ template }) => template.madeBy);
  }

  /** Ascending rows, as `valuesOf` must be given them. Read as it comes back, `{{Tags}}, {{tag}}` would grow each week. */
  async originalsOf(rows: ResultRow[], input: InputRows): Promise<ResultRow[]> {
    if (!input.hasOriginals) return rows;
    const originals: ResultRow[] = [];
    for await (const read of input.readOriginals(rows.map(({ index }) => index)))
      for (const cells of read.rows) originals.push({ ...(rows[originals.length] as ResultRow), cells });
    return originals;
  }

  /** The row's new values. There is none for a cell that is not done, or is blank, since a blank erases the row's own. */
  valuesOf(row: ResultRow, locate: LocateMedia, tally: OutputTally): NewValue[] {
    let joined: Cell[] | undefined;
    return this.replacements.flatMap((replacement) => {
      const { template, appliesTo, shaped } = replacement;
      if (template.madeBy.some((step) => row.results[step]?.status !== "done") || !appliesTo(row.cells)) return [];
      joined ??= joinedCells(this.#layout, row, locate);
      const cells = joined;
      if (template.madeBy.length > 0 && template.madeColumns.every((column) => showsNothing(cells[column]))) return [];
      const rendered = renderOrWarn(template, cells, row, tally);
      const value = typeof rendered === "string" ? shaped(rendered, cells) : rendered;
      return showsNothing(value) ? [] : { ...replacement, value };
    });
  }

  /** The same, without those that the row has already. `original` is the row as `originalsOf` gives it. */
  changesOf(row: ResultRow, original: ResultRow, locate: LocateMedia, tally: OutputTally): NewValue[] {
    return this.valuesOf(original, locate, tally).filter((made) => !holdsAlready(row, original, made));
  }

  /** A group's result is in all its rows, but a product's title belongs in one. */
  #rowsFor(column: number, { madeBy }: OutputTemplate<Cell>): Replacement["appliesTo"] {
    const { shop } = this;
    const { columns, steps, job } = this.#layout;
    if (!shop) return () => true;
    const isProduct = (cells: Cell[]): boolean => shop.kindOf(cells) === "product";
    const isGrouped = madeBy.some((step) => job.steps[steps[step]?.name ?? ""]?.group_by !== undefined);
    if (shop.name === "woocommerce") return isGrouped && shop.inherited.includes(column) ? isProduct : () => true;

    const header = foldName(columns[column] as string);
    const image = columnLike(columns, SHOPIFY.image);
    if (SHOPIFY.ofImage.test(header)) return (cells) => !isBlank(cells[image]);
    if (column === image) return isGrouped ? isProduct : () => true;
    return shop.inherited.includes(column) ? isProduct : (cells) => shop.kindOf(cells) !== "image";
  }
}

/**
 * A cell that holds the job's own output in the same words stays as the shop has it: its markup may have been tidied,
 * or given a link or an image, since. Any other cell takes a value that differs from it in markup alone.
 */
function holdsAlready({ cells, results }: ResultRow, original: ResultRow, made: NewValue): boolean {
  const { column, value, isUnordered } = made;
  const [text, held] = [cellText(value), cellText(cells[column])];
  // The value may still be of another JSON type.
  if (text === held) return false;
  if (held === cellText(original.cells[column]))
    return isUnordered && listItems(text).sort().join() === listItems(held).sort().join();
  // A new image of the job's is markup too. A shop may serve one under another extension.
  const stems = results.flatMap(({ media }) => media.map(({ name }) => name.slice(0, name.lastIndexOf("."))));
  if (stems.some((stem) => text.includes(stem) && !held.includes(stem))) return false;
  const [ours, theirs] = [wording(text), wording(held)];
  return isUnordered ? listWording(ours) === listWording(theirs) : ours === theirs;
}
