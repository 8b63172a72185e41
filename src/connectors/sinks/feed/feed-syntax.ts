import type { Feed } from "./compile-feed.ts";
import type { Entry } from "./feed-item.ts";
import { ruleOf } from "./feed-rules.ts";
import { parseList, quoted } from "./value-lists.ts";

type Rule = ReturnType<typeof ruleOf>;

/** Entries are on one line already. None gets a formula guard or a byte order mark: no spreadsheet reads a feed. */
interface FeedWriter {
  start: string;
  product(entries: Entry[]): string;
  end: string;
}

const XML_ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

export function feedWriter({ syntax, platform }: Feed, attributes: string[], shopUrl: string): FeedWriter {
  const rules = attributes.map((name) => ruleOf(platform, name));
  if (syntax === "xml") {
    const channel = `<title>Products</title>\n<link>${escapeXml(shopUrl)}</link>\n<description>Product feed</description>`;
    const element = (entry: Entry, at: number): string => elements(rules[at] as Rule, entry);
    return {
      start: `<?xml version="1.0" encoding="UTF-8"?>\n<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">\n<channel>\n${channel}\n`,
      product: (entries) => `<item>\n${entries.map(element).join("")}</item>\n`,
      end: "</channel>\n</rss>\n",
    };
  }
  if (syntax === "merchant-tsv") {
    const cell = (entry: Entry, at: number): string => merchantCell(rules[at] as Rule, entry);
    return { start: `${attributes.join("\t")}\n`, product: (entries) => `${entries.map(cell).join("\t")}\n`, end: "" };
  }
  const line = (texts: string[]): string =>
    `${texts.map((text) => (/[",]/.test(text) ? quoted(text) : text)).join(syntax === "csv" ? "," : "\t")}\n`;
  return { start: line(attributes), product: (entries) => line(entries.map(({ text }) => text)), end: "" };
}

/** Merchant Center reads quoted fields by default, so a bare quote could run on into the next product. */
function merchantCell(rule: Rule, entry: Entry): string {
  const { text } = entry;
  // Quotes belong to the sub-attribute or the list's item. Quoting the whole cell as well, as in CSV, is refused.
  if (text && rule.structures) return `${sourceType(entry)}:${quoted(text)}`;
  return text.includes('"') && !rule.repeats && !rule.parts ? quoted(text) : text;
}

/** An input column is put in a structured attribute because AI wrote it, in an earlier job. */
function sourceType({ origin }: Entry): string {
  return origin === "own" ? "default" : "trained_algorithmic_media";
}

function elements(rule: Rule, entry: Entry): string {
  if (entry.text === "") return "";
  return contentsOf(rule, entry)
    .map((content) => `  ${tagged(rule.element, content)}\n`)
    .join("");
}

function contentsOf({ structures, parts, repeats, minSidePixels }: Rule, entry: Entry): string[] {
  const { text } = entry;
  if (structures) return [tagged("digital_source_type", sourceType(entry)) + tagged("content", escapeXml(text))];
  if (!parts) return (repeats || minSidePixels ? parseList(text, false).flat() : [text]).map(escapeXml);
  return parseList(text, true).map((values) =>
    parts.map((part, at) => (values[at] ? tagged(part, escapeXml(values[at])) : "")).join(""),
  );
}

function tagged(tag: string, xml: string): string {
  return `<g:${tag}>${xml}</g:${tag}>`;
}

function escapeXml(text: string): string {
  return text.replace(/[&<>]/g, (character) => XML_ESCAPES[character] as string);
}
