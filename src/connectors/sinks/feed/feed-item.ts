import { type Cell, cellText } from "../../formats/table.ts";
import { renderOrWarn } from "../columns/chosen-rows.ts";
import type { ResultRow } from "../job-results.ts";
import { OutputTally } from "../output-tally.ts";
import { type Attribute, type Feed, originalText } from "./compile-feed.ts";
import { type FeedValue, type FileAt, feedValue, madeValue } from "./feed-value.ts";

/** One attribute of one product. */
export interface Entry {
  text: string;
  /** `own` is the row's original value, standing in for a result. `input` is that of an attribute which no step makes. In a structured attribute, only `own` is not by AI. */
  origin: "made" | "own" | "input";
}

export interface FeedRow {
  row: ResultRow;
  cells: Cell[];
  fileAt: FileAt;
  /** What the last feed said of this product, by attribute. */
  last(): Map<string, Entry> | undefined;
  /** See `JobResults.withdrawn`. Media is given by its name. */
  withdrawn?: Pick<FeedRow, "row" | "cells">[];
}

const BLANK: Entry = { text: "", origin: "input" };
/** In a supplemental feed, where a good result should be. */
const LACKING: Entry = { text: "", origin: "own" };

/** Whether any of the steps still owes the row a result. */
export function awaitsResult({ results }: ResultRow, steps: number[]): boolean {
  return steps.some((step) => results[step]?.status !== "done" && results[step]?.status !== "skipped");
}

/**
 * Decides what a feed says of one product: an entry for each attribute. It is `needless` if it has nothing
 * to add to a primary feed, and `incomplete` if the platform would refuse it.
 */
export function feedItem(feed: Feed, product: FeedRow, tally: OutputTally): Entry[] | "needless" | "incomplete" {
  const entries = feed.attributes.map((attribute, position) => {
    const isRequired = feed.required.some((choices) => choices.includes(position));
    return attribute.steps.length === 0
      ? inputEntry(attribute, product, isRequired, tally)
      : resultEntry(feed, attribute, product, isRequired, tally);
  });
  if (!feed.isPrimary && !supplements(feed, entries)) return "needless";

  for (const choices of feed.required) {
    if (choices.some((position) => entries[position]?.text)) continue;
    const names = choices.map((position) => (feed.attributes[position] as Attribute).name);
    choices.forEach((position, choice) => {
      entries[position] = product.last()?.get(names[choice] as string) ?? BLANK;
    });
    const isKept = choices.some((position) => entries[position]?.text);
    const outcome = isKept ? "It keeps the one in the last feed." : "It is left out of the feed.";
    tally.warn("feed_value_missing", `The product has no ${names[0]}. ${outcome}`, product.row, names[0]);
    if (!isKept) return "incomplete";
  }
  return entries;
}

function supplements({ attributes }: Feed, entries: Entry[]): boolean {
  if (entries.some(({ text, origin }) => text && origin === "made")) return true;
  if (entries.includes(LACKING)) return false;
  return attributes.length === 1 || attributes.some(({ name }, position) => name !== "id" && entries[position]?.text);
}

function inputEntry(attribute: Attribute, product: FeedRow, isRequired: boolean, tally: OutputTally): Entry {
  const rendered = renderOrWarn(attribute.template, product.cells, product.row, tally);
  const { text, fault, isByAi } = feedValue(attribute, cellText(rendered));
  if (rendered !== undefined && !fault) return { text, origin: isByAi === false ? "own" : "input" };
  // A product with a flaw is disapproved until that is mended. One that is left out is deleted.
  const flawed: Entry = isRequired && attribute.name !== "id" ? { text, origin: "input" } : BLANK;
  const last = product.last()?.get(attribute.name);
  const entry = last?.text ? last : flawed;
  if (fault) tally.warn(fault.code, `${fault.message} ${outcomeOf(entry, text)}`, product.row, attribute.name);
  return entry;
}

function resultEntry(
  feed: Feed,
  attribute: Attribute,
  product: FeedRow,
  isRequired: boolean,
  tally: OutputTally,
): Entry {
  const { name, steps } = attribute;
  const { row } = product;
  const own = (): Entry => ownEntry(attribute, product, isRequired, tally);
  let made: FeedValue | undefined;
  if (!awaitsResult(row, steps)) {
    if (steps.every((step) => row.results[step]?.status === "skipped")) return own();
    const rendered = renderOrWarn(attribute.template, product.cells, row, tally);
    if (rendered !== undefined) {
      made = madeValue(attribute, cellText(rendered), product.fileAt);
      if (made.doubt) tally.warn(made.doubt.code, made.doubt.message, row, name);
      if (made.text === "" || isFallback(attribute, made.text, product, tally)) return own();
      if (!made.fault) return { text: made.text, origin: "made" };
    }
  }
  const last = product.last()?.get(name);
  const isTakenOut = last?.origin === "made" && isWithdrawn(attribute, last.text, product);
  if (isTakenOut)
    tally.warn(
      "feed_value_withdrawn",
      "The value in the last feed now fails a check, or was taken back. It is taken out.",
      row,
      name,
    );
  const entry = last?.origin === "made" && !isTakenOut ? last : feed.isPrimary ? own() : LACKING;
  if (made?.fault)
    tally.warn(
      made.fault.code,
      { ...made.fault, message: `${made.fault.message} ${outcomeOf(entry, made.text)}` },
      row,
      name,
    );
  return entry;
}

function isWithdrawn(attribute: Attribute, text: string, { withdrawn = [], fileAt }: FeedRow): boolean {
  return withdrawn.some(({ row, cells }) => {
    if (attribute.steps.some((step) => row.results[step]?.media.some(({ name }) => text.includes(name)))) return true;
    const rendered = awaitsResult(row, attribute.steps)
      ? undefined
      : renderOrWarn(attribute.template, cells, row, new OutputTally());
    return rendered !== undefined && madeValue(attribute, cellText(rendered), fileAt).text === text;
  });
}

/** Whether the template passed over the result, which may be blank or unwanted, and took the row's own value. */
function isFallback(attribute: Attribute, text: string, product: FeedRow, tally: OutputTally): boolean {
  if (!attribute.hasFallback) return false;
  const isResult = attribute.madeColumns.some((column) => cellText(product.cells[column]).trim() === text);
  return !isResult && text === ownValue(attribute, product, tally).text;
}

function ownValue(attribute: Attribute, { cells, row }: FeedRow, tally: OutputTally): FeedValue {
  const original = { render: (all: Cell[]) => originalText(attribute, all) };
  return feedValue(attribute, renderOrWarn(original, cells, row, tally) ?? "");
}

function ownEntry(attribute: Attribute, product: FeedRow, isRequired: boolean, tally: OutputTally): Entry {
  const { text, fault, isByAi } = ownValue(attribute, product, tally);
  const entry: Entry = fault && !isRequired ? BLANK : { text, origin: isByAi ? "input" : "own" };
  if (fault) tally.warn(fault.code, `${fault.message} ${outcomeOf(entry, text)}`, product.row, attribute.name);
  return entry;
}

function outcomeOf({ text, origin }: Entry, faultyText: string): string {
  if (text === "") return "It is left out.";
  if (text === faultyText) return "It is the row's own value, and is written as it is.";
  return origin === "own" ? "The row's own value is used." : "The last good value is kept.";
}
