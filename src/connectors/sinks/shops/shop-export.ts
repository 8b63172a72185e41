import { foldName } from "../../../definition/column-names.ts";
import { columnsWithEscapedBreaks, withoutFalseBreaks } from "../../formats/export-escapes.ts";
import { type Cell, cellText } from "../../formats/table.ts";
import type { ShopFormat } from "../output-format.ts";

/** A Shopify product's first row is its first variant too. An `image` row holds nothing but one more image. */
type RowKind = "product" | "variant" | "image";

/** How a shop's CSV lays its products out in rows. Columns are positions in the input. */
export interface ShopExport {
  name: ShopFormat;
  /** The columns in which a variant's blank cell means "as the product". */
  inherited: number[];
  /** -1 if the export has none. */
  title: number;
  /** The column in which a variant says 1 though it is not for sale, because its product is not published. Or -1. */
  published: number;
  kindOf(cells: Cell[]): RowKind;
  /** What the other rows of a product may call it. Empty unless this is the product's row. */
  namesOf(cells: Cell[]): string[];
  /** What this row calls its product, or blank. */
  productOf(cells: Cell[]): string;
  /** A cell's text as the shop's import must be given it. */
  escaped(column: number, text: string): string;
}

/** Each matches a folded header, in its current and its older spelling. help.shopify.com/en/manual/products/import-export/using-csv */
export const SHOPIFY = {
  handle: /^(url )?handle$/,
  title: /^title$/,
  description: /^(body \(html\)|description)$/,
  firstOption: /^option1 value$/,
  sku: /^(variant )?sku$/,
  price: /^(variant )?price$/,
  image: /^(image src|product image url)$/,
  ofImage: /^image (position|alt text)$/,
  ofProduct:
    /^(title|body \(html\)|description|vendor|product category|type|tags|published( on online store)?|status|collection|gift card|option\d name|seo .*|google shopping \/ (?!mpn).*)$|product\.metafields\./,
  telltale: /^(body \(html\)|vendor|option1 name|variant sku|image src|product image url)$/,
};

/** The headers of an English site. github.com/woocommerce/woocommerce, includes/export */
export const WOOCOMMERCE = {
  id: /^id$/,
  sku: /^sku$/,
  type: /^type$/,
  name: /^name$/,
  parent: /^parent$/,
  published: /^published$/,
  descriptions: /^(short )?description$/,
  ofProduct:
    /^(name|(short )?description|categories|tags|brands|images|published|shipping class|(weight|length|width|height) \(.*\))$/,
  telltale: /^(regular price|in stock\?|visibility in catalog|is featured\?)$/,
};

export function columnsLike(columns: string[], header: RegExp): number[] {
  return columns.flatMap((name, column) => (header.test(foldName(name)) ? column : []));
}

/** -1 if there is none. */
export function columnLike(columns: string[], header: RegExp): number {
  return columnsLike(columns, header)[0] ?? -1;
}

/** The export that a table is, going by its headers, or by `stated`. */
export function shopExportOf(columns: string[], stated?: ShopFormat): ShopExport | undefined {
  const has = (...headers: RegExp[]): boolean => headers.every((header) => columnLike(columns, header) >= 0);
  if (stated) return stated === "shopify" ? shopifyExport(columns) : wooCommerceExport(columns);
  if (has(SHOPIFY.handle, SHOPIFY.title, SHOPIFY.telltale)) return shopifyExport(columns);
  return has(WOOCOMMERCE.name, WOOCOMMERCE.type, WOOCOMMERCE.telltale) ? wooCommerceExport(columns) : undefined;
}

function reader(columns: string[], header: RegExp): (cells: Cell[]) => string {
  const column = columnLike(columns, header);
  return (cells) => cellText(cells[column]).trim();
}

function shopifyExport(columns: string[]): ShopExport {
  const handle = reader(columns, SHOPIFY.handle);
  const title = reader(columns, SHOPIFY.title);
  const image = reader(columns, SHOPIFY.image);
  const ofVariant = [SHOPIFY.firstOption, SHOPIFY.sku, SHOPIFY.price].map((header) => reader(columns, header));
  return {
    name: "shopify",
    inherited: [...columnsLike(columns, SHOPIFY.ofProduct), ...columnsLike(columns, SHOPIFY.image)],
    title: columnLike(columns, SHOPIFY.title),
    published: -1,
    kindOf(cells: Cell[]): RowKind {
      if (title(cells)) return "product";
      return image(cells) && !ofVariant.some((read) => read(cells)) ? "image" : "variant";
    },
    namesOf: (cells) => (title(cells) && handle(cells) ? [handle(cells)] : []),
    productOf: handle,

    escaped: (_column, text) => text,
  };
}

function wooCommerceExport(columns: string[]): ShopExport {
  const id = reader(columns, WOOCOMMERCE.id);
  const sku = reader(columns, WOOCOMMERCE.sku);
  const type = reader(columns, WOOCOMMERCE.type);
  const parent = reader(columns, WOOCOMMERCE.parent);
  const descriptions = columnsWithEscapedBreaks(columns);
  const isVariation = (cells: Cell[]): boolean => type(cells).includes("variation");
  return {
    name: "woocommerce",
    inherited: columnsLike(columns, WOOCOMMERCE.ofProduct),
    title: columnLike(columns, WOOCOMMERCE.name),
    published: columnLike(columns, WOOCOMMERCE.published),
    kindOf: (cells) => (isVariation(cells) ? "variant" : "product"),
    namesOf: (cells) => (isVariation(cells) ? [] : [sku(cells), id(cells) && `id:${id(cells)}`].filter(Boolean)),
    productOf: (cells) => (isVariation(cells) ? parent(cells) : ""),

    escaped: (column, text) => (descriptions.includes(column) ? withoutFalseBreaks(text) : text),
  };
}
