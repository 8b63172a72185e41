import type { Json } from "../json/json.ts";
import { asJson } from "./liquid/values.ts";

const MAY_HOLD_SEVERAL = /[\s,|;[]/;
const JSON_LIST = /^\[\s*(?:\]$|")/;
/** A comma alone is no border: image hosts put their options in a URL's path with commas between. */
const BORDER = /[\r\n]|[\s,|;](?=https?:\/\/|\/\/|file:[^/]|asset:)|(?<=\.(?:png|jpe?g|webp|gif))[,|;]/i;
const FILE_BORDER = new RegExp(`${BORDER.source}|(?<=\\.pdf)[,|;]`, "i");
/** What stands between two sources, and is part of neither. */
const SEPARATOR = /[\s,|;]/;

/** The images that a step's rendered `images` name. A cell may hold several, with commas, bars or lines between, or as JSON. */
export function imageSources(rendered: Json | undefined): string[] {
  return sourcesIn(rendered, BORDER);
}

/** The same for its `files`. */
export function fileSources(rendered: Json | undefined): string[] {
  return sourcesIn(rendered, FILE_BORDER);
}

function sourcesIn(rendered: Json | undefined, border: RegExp): string[] {
  if (Array.isArray(rendered)) return rendered.flatMap((item) => sourcesIn(item, border));
  const text = String(rendered ?? "").trim();
  if (text === "") return [];
  if (text.startsWith("data:") || !MAY_HOLD_SEVERAL.test(text)) return [text];
  if (JSON_LIST.test(text)) return sourcesIn(asJson(text), border);
  // Python's str() of a list, which is what pandas saves.
  if (/^\['.*'\]$/s.test(text)) return sourcesIn(text.slice(2, -2).split(/',\s*'/), border);
  return text.split(border).flatMap((source) => withoutSeparators(source) || []);
}

function withoutSeparators(source: string): string {
  let [start, end] = [0, source.length];
  while (start < end && SEPARATOR.test(source.charAt(start))) start++;
  while (end > start && SEPARATOR.test(source.charAt(end - 1))) end--;
  return source.slice(start, end);
}
