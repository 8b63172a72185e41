import { extname } from "node:path";
import type { Output } from "../../../definition/job-schema.ts";
import type { Problem } from "../../../problems/problem.ts";
import { type Cell, cellText } from "../../formats/table.ts";
import { withoutGzip } from "../../formats/table-format.ts";
import { compileOutput, type OutputTemplate, type OutputTemplates } from "../columns/output-templates.ts";
import type { ResultLayout } from "../job-results.ts";
import type { FeedFormat } from "../output-format.ts";
import { type ShopExport, shopExportOf } from "../shops/shop-export.ts";
import { attributeName, type Platform, platformOf, ruleOf } from "./feed-rules.ts";
import type { RuledAttribute } from "./feed-value.ts";

export type FeedSyntax = "merchant-tsv" | "xml" | "csv" | "tsv";

export interface Attribute extends RuledAttribute {
  template: OutputTemplate<Cell>;
  /** The columns of results that it reads, and their steps. Both are empty if it comes from the input alone. */
  madeColumns: number[];
  steps: number[];
  /** The template says what to use when there is no result. Without that, `{{copy}} by {{Brand}}` would give " by Acme". */
  hasFallback: boolean;
  /** In a primary feed, the input column of the attribute's own name. */
  ownColumn?: number;
}

export interface Feed {
  path: string;
  platform: Platform;
  syntax: FeedSyntax;
  isPrimary: boolean;
  attributes: Attribute[];
  /** For each thing that a product must have, the positions of the attributes that can give it. */
  required: number[][];
  when: OutputTemplates["when"];
  /** If the input is a shop's export. */
  shop: ShopExport | undefined;
  /** The columns that the feed reads and that a variant has from its product. */
  inherited: number[];
  /** The feed cannot be written while there are any. */
  problems: Problem[];
}

const TAGS = /\{\{.*?\}\}|\{%.*?%\}/gs;
const CONDITION = /^\{%-?\s*(if|elsif|unless|case)\b/;

export function compileFeed(layout: ResultLayout, output: Output, format: FeedFormat): Feed {
  const templates = compileOutput(layout, output);
  const platform = platformOf(format);
  const isPrimary = output.mode === "primary";
  const syntax = syntaxOf(format, output.path);
  const names = templates.columns.map(({ name }) => attributeName(name));

  const attributes = templates.columns.map((template, position): Attribute => {
    const name = names[position] as string;
    const rule = ruleOf(platform, name);
    const { madeColumns, madeBy: steps } = template;
    const tags = (template.source.match(TAGS) ?? []).filter((tag) => templates.stepsIn(tag).length > 0);
    const hasFallback =
      rule.minSidePixels !== undefined ||
      tags.some((tag) => CONDITION.test(tag)) ||
      tags.every((tag) => /\|\s*default\b/.test(tag));
    const own = layout.columns.findIndex((column) => attributeName(column) === (rule.structures ?? name));
    const ownColumn = isPrimary && own >= 0 && !names.includes(rule.structures ?? "") ? own : undefined;
    return { name, rule, platform, isXml: syntax === "xml", template, madeColumns, steps, hasFallback, ownColumn };
  });

  const needs = isPrimary ? platform.required : [["id"]];
  const required = needs.map((choices) => names.flatMap((name, position) => (choices.includes(name) ? position : [])));
  const feed = { path: output.path, platform, syntax, isPrimary, attributes, required };
  const missing = needs.filter((_, need) => required[need]?.length === 0).map((choices) => choices.join(" or "));
  const problems = [
    ...templates.problems,
    ...attributes.flatMap((attribute) => attributeProblems(layout, feed, attribute)),
  ];
  if (missing.length > 0) {
    const message = `The feed ${output.path} has no ${missing.join(", ")}, which ${platform.name} requires${isPrimary ? " of a primary feed" : ""}. Add to its "columns".`;
    problems.push({ code: "feed_attribute_missing", message });
  }
  const read = attributes.flatMap(({ template, ownColumn }) => [
    ...template.columns,
    ...(ownColumn === undefined ? [] : [ownColumn]),
  ]);
  const shop = shopExportOf(layout.columns);
  const inherited =
    shop?.inherited.filter((column) => read.includes(column) || templates.when?.columns.includes(column)) ?? [];
  return { ...feed, when: templates.when, shop, inherited, problems };
}

/** The text of an attribute for a row that has no result: its template's fallback, or else the row's own column. */
export function originalText({ template, madeColumns, hasFallback, ownColumn }: Attribute, cells: Cell[]): string {
  const unmade = hasFallback && cells.map((cell, column) => (madeColumns.includes(column) ? "" : cell));
  const fallback = unmade ? cellText(template.render(unmade)) : "";
  return fallback.trim() || ownColumn === undefined ? fallback : cellText(cells[ownColumn]);
}

function syntaxOf(format: FeedFormat, path: string): FeedSyntax {
  if (format !== "meta") return format === "merchant" ? "merchant-tsv" : "xml";
  const extension = extname(withoutGzip(path)).toLowerCase();
  return extension === ".xml" ? "xml" : extension === ".tsv" ? "tsv" : "csv";
}

function attributeProblems(
  { job, steps }: ResultLayout,
  { path, platform, syntax, attributes }: Pick<Feed, "path" | "platform" | "syntax" | "attributes">,
  attribute: Attribute,
): Problem[] {
  const { name, rule } = attribute;
  const problem = (code: string, fact: string): Problem[] => [
    { code, message: `In the feed ${path}, ${name} ${fact}` },
  ];
  if (attributes.find((other) => other.name === name) !== attribute) {
    return problem("feed_attribute_invalid", "is given twice. Remove one.");
  }
  if (name === "id" && attribute.template.steps.length > 0) {
    return problem("feed_attribute_invalid", "comes from a step. An id must never change: take it from the input.");
  }
  if (name.startsWith("structured_") && !rule.structures) {
    return problem(
      "feed_attribute_invalid",
      `is not an attribute that ${platform.name} has. Use title or description.`,
    );
  }
  const elements = [ruleOf(platform, name).element, ...(rule.parts ?? [])];
  if (syntax === "xml" && !elements.every((element) => /^[a-z_][\w.-]*$/.test(element))) {
    return problem("feed_attribute_invalid", "is no name for an XML element. Write a text feed, or leave it out.");
  }
  const yieldsMedia = attribute.steps.some(
    (step) => steps[step]?.yields === "image" || (steps[step]?.yields === "files" && name.includes("link")),
  );
  if (yieldsMedia && !job.media?.public_url) {
    const remedy = 'Set "media.public_url" to the address at which "media.dir" is served.';
    return problem(
      "feed_needs_public_url",
      `holds a step's files, which ${platform.name} must be able to fetch. ${remedy}`,
    );
  }
  return [];
}
