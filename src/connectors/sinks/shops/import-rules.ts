import { foldName } from "../../../definition/column-names.ts";
import type { Output } from "../../../definition/job-schema.ts";
import { formatCount } from "../../../problems/format-amounts.ts";
import type { Problem } from "../../../problems/problem.ts";
import type { Replacer } from "../columns/replacer.ts";
import type { ResultLayout } from "../job-results.ts";
import type { OutputCheck } from "../output-check.ts";
import type { ShopFormat } from "../output-format.ts";
import { columnLike, SHOPIFY, type ShopExport, shopExportOf, WOOCOMMERCE } from "./shop-export.ts";

/** What a shop's import takes. Headers are matched folded. */
interface ImportRules {
  title: string;
  /** The import cannot find a product without each of these. */
  needs: [header: RegExp, name: string][];
  /** Written with the product's own values, because the import would change something if they were missing. */
  carried: RegExp;
  /** A new value there would make another product or variant of the row. */
  identity: RegExp;
  html: RegExp;
  maxCharacters: Record<string, number>;
  maxFileBytes: number;
}

const STOCK_OR_PRICE = /price|^cost per item$|inventory (qty|quantity)|^(in )?stock\??$/;
const SCRIPT = /<script\b|<[a-z][^<>]*[\s"'/]on[a-z]+\s*=|=\s*["']?\s*javascript:/gi;

export const IMPORT_RULES: Record<ShopFormat, ImportRules> = {
  /** help.shopify.com/en/manual/products/import-export/using-csv. A missing Status is documented as `active`. */
  shopify: {
    title: "Shopify",
    needs: [
      [SHOPIFY.handle, '"Handle" or "URL handle"'],
      [SHOPIFY.title, '"Title"'],
    ],
    carried:
      /^((url )?handle|title|status|option\d (name|value|linked to)|image (src|position|alt text)|product image url|variant image( url)?)$/,
    identity: /^((url )?handle|option\d (name|value|linked to))$/,
    html: SHOPIFY.description,
    maxCharacters: { title: 255, "seo title": 70, "seo description": 320, "image alt text": 512 },
    maxFileBytes: 15_000_000,
  },
  /** github.com/woocommerce/woocommerce, includes/import. The largest upload is a setting of each site. */
  woocommerce: {
    title: "WooCommerce",
    needs: [[/^(id|sku)$/, '"ID" or "SKU"']],
    carried: WOOCOMMERCE.id,
    identity: /^(id|sku|type|parent|attribute \d+ .*)$/,
    html: WOOCOMMERCE.descriptions,
    maxCharacters: {},
    maxFileBytes: Number.POSITIVE_INFINITY,
  },
};

/** What keeps an import file from being written, whatever the row. */
export function importProblems(layout: ResultLayout, output: Output, shop: ShopFormat, replacer: Replacer): Problem[] {
  const { title, needs, identity } = IMPORT_RULES[shop];
  const { columns, steps, job } = layout;
  const problems: Problem[] = [];
  const add = (code: string, fact: string, column?: string): void =>
    void problems.push({ code, message: `The import file ${output.path} ${fact}`, column });

  if (Object.keys(output.replace ?? {}).length === 0)
    add("output_setting_invalid", 'has nothing to change. Name the columns to write back under "replace".');
  for (const [header, name] of needs) {
    if (columnLike(columns, header) < 0)
      add("shop_column_missing", `needs the column ${name}. Use the shop's own export as the input.`);
  }
  for (const { column, template } of replacer.replacements) {
    const name = columns[column] as string;
    const folded = foldName(name);
    const refuse = (why: string): void =>
      add("shop_column_refused", `cannot replace "${name}": ${why}. Remove it from "replace".`, name);
    if (identity.test(folded)) refuse(`${title} knows its products and variants by it`);
    else if (STOCK_OR_PRICE.test(folded)) refuse("the export's stock and prices may be out of date by then");
    else if (shop === "shopify" && isOfVariant(folded) && columnLike(columns, SHOPIFY.firstOption) < 0)
      refuse("the input has no Option1 columns, and without them Shopify deletes the variants");
    if (template.madeBy.some((step) => steps[step]?.yields === "image") && !job.media?.public_url) {
      const fact = `holds a step's images, which ${title} must be able to fetch. Set "media.public_url" to the address at which "media.dir" is served.`;
      add("feed_needs_public_url", fact, name);
    }
  }
  return problems;
}

/** Shopify tells a product's variants apart by their options, each of which is a pair of columns. */
export function variantCheck({ columns }: ResultLayout, { path }: Output): OutputCheck["row"] {
  const has = (option: number, part: string): boolean =>
    columnLike(columns, new RegExp(`^option${option} ${part}$`)) >= 0;
  const option = [1, 2, 3].find((nth) => (nth === 1 ? !has(1, "value") : has(nth, "name") && !has(nth, "value")));
  const shop = shopExportOf(columns, "shopify") as ShopExport;
  if (option === undefined) return undefined;
  const message = `This row is a variant, so the import file ${path} needs the column "Option${option} Value". Use the shop's own export as the input.`;
  return (cells, report) => {
    if (shop.kindOf(cells) === "variant") report.problem("shop_column_missing", message);
    return [];
  };
}

/** For a folded header of Shopify's. */
function isOfVariant(header: string): boolean {
  return ![SHOPIFY.handle, SHOPIFY.ofProduct, SHOPIFY.image, SHOPIFY.ofImage].some((other) => other.test(header));
}

/** Why a shop must not be given `text` in place of the product's `own`. */
export function importFault(shop: ShopFormat, column: string, text: string, own: string): string | undefined {
  const { title, html, maxCharacters } = IMPORT_RULES[shop];
  const header = foldName(column);
  const most = Object.hasOwn(maxCharacters, header) ? (maxCharacters[header] as number) : Number.POSITIVE_INFINITY;
  const characters = text.length > most ? [...text].length : 0;
  if (characters > most) return `The ${column} has ${formatCount(characters)} characters and ${title} allows ${most}.`;
  // A description goes into the shop's pages as it is.
  if (html.test(header) && (text.match(SCRIPT)?.length ?? 0) > (own.match(SCRIPT)?.length ?? 0))
    return `The ${column} holds a script that the product's own does not.`;
  return undefined;
}
