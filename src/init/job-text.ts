import type { ReadOptions } from "../connectors/formats/table.ts";
import { isShop } from "../connectors/sinks/output-format.ts";
import { foldName } from "../definition/column-names.ts";
import type { Step } from "../definition/job-schema.ts";
import { nameInTemplate, oneLine, output, scalar } from "./quoting.ts";
import type { Shop } from "./recognise-shop.ts";
import { FIRST_IMAGE, importOutput, shopFeeds } from "./shop-outputs.ts";
import type { ColumnSurvey } from "./survey-table.ts";

interface JobDraft {
  /** Paths are relative to the job file. */
  input: string;
  output: string;
  feed: string;
  metaFeed: string;
  importFile: string;
  reading: ReadOptions;
  model: string;
  key?: string;
  columns: string[];
  shop: Shop;
}

export const USUAL_MODEL = "gpt-6-luna";

const MAX_FACT_CHARACTERS = 1500;
const OUTPUT_TOKENS = 2000;
const MAX_OUTPUT_TOKENS = 16_000;
const CHARACTERS_PER_HTML_TOKEN = 3;
const MAX_LISTED_COLUMNS = 100;
const COMMENT_WIDTH = 100;
const NO_NEW_NUMBERS = "description: Use no number that the facts lack.";
/** Merchant Center allows no promotional text in a title. These are hardly ever part of a product's name. */
const PROMOTIONS = ["free shipping", "free delivery", "best price", "lowest price", "buy now", "on sale"];
const SHOP_TITLES = { shopify: "Shopify export", woocommerce: "WooCommerce export", merchant: "Merchant Center feed" };

/** A job file that runs as it is, and also with the settings after a single "# " switched on. Notes start with "##". */
export function jobText(draft: JobDraft): string {
  const { shop, key, reading } = draft;
  const { encoding, delimiter, sheet, headerRow } = reading;
  const overrides = Object.entries({ encoding, delimiter, sheet, header_row: headerRow });
  const step = freeName(shop.name ? "copy" : "result", draft.columns);
  const lines = [
    `## A rowmill job${shop.name && ` for a ${SHOP_TITLES[shop.name]}`}.`,
    "## `rowmill check` on this file shows problems and cost, and `rowmill run --sample 20` tries it on 20 rows.",
    "##",
    ...columnList(draft.columns),
    "",
    `input: ${scalar(draft.input)}`,
    ...overrides.flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${scalar(value)}`)),
    key === undefined
      ? "## No id column is filled and unique in every row, so there is no key, and rows are known by their group or their content."
      : `key: ${scalar(key)}`,
    "## The most that this job may spend, over all its runs.",
    "# budget_usd: 20",
    "",
    "steps:",
    `  ${step}:`,
    ...indent(4, stepLines(draft)),
    ...indent(2, photoStep(draft)),
    "",
    "outputs:",
    `  - path: ${scalar(draft.output)}`,
    ...indent(2, otherOutputs(draft, step)),
  ];
  return `${lines.join("\n")}\n`;
}

function stepLines({ model, shop }: JobDraft): string[] {
  const opening = [`model: ${scalar(model)}`, ...rowChoice(shop)];
  const html = kindOf(model) === "text" ? shop.description : undefined;
  const facts = shop.facts.map((column) => factLine(column, column === html));
  const prompt = (...task: string[]): string[] => ["prompt: |", ...indent(2, [...task, ...facts])];
  if (kindOf(model) === "embedding") return ["kind: embedding", ...opening, ...prompt()];
  if (kindOf(model) === "image") return ["kind: image", ...opening, ...prompt("A clear photograph of this:")];
  const cap = [
    "## The cap bounds what a row can cost. Reasoning counts towards it.",
    `max_output_tokens: ${outputCap(html)}`,
  ];
  if (!shop.name) return [...opening, ...prompt("Summarise this record in one sentence.", ""), ...cap];
  return [
    ...opening,
    "system: You write plain, accurate shop copy. Use only the facts that you are given.",
    ...prompt(
      "Write a title and a description for this product, in the language that it is written in.",
      ...(html ? ["Write the description as HTML. Keep the lists, tables, links and images that it has now."] : []),
      "",
    ),
    "## Each field becomes a column of the output.",
    "schema:",
    "  type: object",
    "  properties:",
    `    title: { type: string, maxLength: 150, ${NO_NEW_NUMBERS} }`,
    `    description: { type: string${html ? "" : ", maxLength: 5000"}, ${NO_NEW_NUMBERS} }`,
    "  required: [title, description]",
    ...cap,
    "## An answer that breaks a check is not used. Checking costs nothing. A repair is a request.",
    "checks:",
    `  - numbers_from: ${scalar(shop.facts.map((column) => output(column)).join(" | "))}`,
    `  - banned: [${PROMOTIONS.join(", ")}]`,
    "    field: title",
    "## Such an answer is sent back once, with what is wrong with it. That is one more request for its row.",
    "repair: { rounds: 1 }",
  ];
}

function kindOf(model: string): Step["kind"] {
  if (model.includes("embed")) return "embedding";
  return model.includes("image") ? "image" : "text";
}

/** The longest description must be able to come back whole, with room for reasoning. */
function outputCap(html: ColumnSurvey | undefined): number {
  const needed = 1000 + Math.ceil((html?.longest ?? 0) / CHARACTERS_PER_HTML_TOKEN / 1000) * 1000;
  return Math.min(Math.max(OUTPUT_TOKENS, needed), MAX_OUTPUT_TOKENS);
}

function rowChoice(shop: Shop): string[] {
  const { title, group, type } = shop;
  if (!title) return [];
  const hasTitle = `when: ${scalar(output(title))}`;
  if (group) {
    const note = "## One request for each product. Its variant and image rows have no title, and cost nothing.";
    return [note, `group_by: ${scalar(group.name)}`, hasTitle];
  }
  if (!type) return ["## Rows with no title are skipped, at no cost.", hasTitle];
  const isProduct = `{% unless ${nameInTemplate(type)} contains "variation" %}${output(title)}{% endunless %}`;
  const family = familyOf(shop, type);
  const choice = family
    ? [
        "## One request for each product. Its variations share the result, and cost nothing.",
        `group_by: ${scalar(family)}`,
      ]
    : ["## Variations are skipped, at no cost."];
  return [...choice, `when: ${scalar(isProduct)}`];
}

/**
 * WooCommerce's export calls a variation's parent by its SKU or, if it has none, by `id:` and its ID. Other products
 * are in no group, since translations share a SKU.
 */
function familyOf({ find }: Shop, type: ColumnSurvey): string | undefined {
  const [parent, sku, id] = [find("parent"), find("sku"), find("id")];
  if (!parent || !(sku || id)) return undefined;
  const own = [sku && `${nameInTemplate(sku)} %}${output(sku)}`, id && `${nameInTemplate(id)} %}id:${output(id)}`];
  const is = (kind: string): string => `${nameInTemplate(type)} contains "${kind}"`;
  const ofParent = `{% if ${own.filter(Boolean).join("{% elsif ")}{% endif %}`;
  return `{% if ${is("variation")} %}${output(parent)}{% elsif ${is("variable")} %}${ofParent}{% endif %}`;
}

function photoStep({ shop, columns }: JobDraft): string[] {
  if (!shop.title || !shop.image) return [];
  const firstImage = shop.name === "woocommerce" ? FIRST_IMAGE : "";
  const settings = [
    "kind: image",
    "model: gpt-image-2.5-flare",
    ...(shop.group ? [`group_by: ${scalar(shop.group.name)}`] : []),
    `when: ${scalar(`{% if ${nameInTemplate(shop.title)} %}${output(shop.image)}{% endif %}`)}`,
    `prompt: ${scalar(`${output(shop.title)} in use, in a bright and natural setting`)}`,
    `images: ${scalar(output(shop.image, firstImage))}`,
    "params: { size: 1024x1024, output_format: jpeg }",
  ];
  const lines = [`${freeName("photo", columns)}:`, ...indent(2, settings)];
  return ["", "## A lifestyle image from each product's own photo.", ...lines.map((line) => `# ${line}`)];
}

function otherOutputs({ shop, feed, metaFeed, importFile, key, model }: JobDraft, step: string): string[] {
  if (kindOf(model) !== "text") return [];
  if (isShop(shop.name || undefined))
    return [...importOutput(shop, importFile, step), ...shopFeeds(shop, feed, metaFeed, step)];
  if (!shop.feedId || shop.feedId.name !== key) return [];
  const lines = [
    `- path: ${scalar(feed)}`,
    "  format: merchant",
    "  mode: supplemental",
    "  columns:",
    `    id: ${scalar(output(shop.feedId))}`,
    `    structured_title: '{{${step}_title}}'`,
    `    structured_description: '{{${step}_description}}'`,
  ];
  return ["## The new text as a supplemental feed.", ...lines.map((line) => `# ${line}`)];
}

/** A step's columns start with its name, and must not collide with the file's own. */
function freeName(wanted: string, columns: string[]): string {
  const isTaken = (name: string): boolean => columns.some((column) => `${foldName(column)}_`.startsWith(`${name}_`));
  let name = wanted;
  for (let copy = 2; isTaken(name); copy++) name = `${wanted}${copy}`;
  return name;
}

/** A description that is rewritten goes in whole, since what the model does not see would be lost from the shop. */
function factLine(column: ColumnSurvey, isRewritten: boolean): string {
  const html = column.holdsHtml || /html/i.test(column.name);
  const long = html || column.longest > MAX_FACT_CHARACTERS;
  const shortened = `${html ? " | strip_html" : ""}${long ? ` | truncate: ${MAX_FACT_CHARACTERS}` : ""}`;
  const filters = isRewritten ? "" : shortened;
  const label = oneLine(column.name).replaceAll("{", "(").replaceAll("}", ")");
  return `${label || "Value"}: ${output(column, filters)}`;
}

function columnList(columns: string[]): string[] {
  const lines = ["## A template names a column as it is typed in the header:", "##  "];
  const more = columns.length - MAX_LISTED_COLUMNS;
  const names = columns.slice(0, MAX_LISTED_COLUMNS).map((name) => `{{${oneLine(name)}}}`);
  for (const name of more > 0 ? [...names, `and ${more} more`] : names) {
    const line = lines.pop() ?? "";
    lines.push(...(line.length + name.length < COMMENT_WIDTH ? [`${line} ${name}`] : [line, `##   ${name}`]));
  }
  return lines;
}

function indent(spaces: number, lines: string[]): string[] {
  return lines.map((line) => line && " ".repeat(spaces) + line);
}
