import { basename, extname } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { bubbleTypeOf, isBubble, isPath, isUrl } from "../../definition/places.ts";
import { formatOfPath } from "../formats/table-format.ts";

/** File systems allow 255 bytes, and a character takes up to four. */
const MAX_NAME_CHARACTERS = 60;

/** A Google Sheets link to edit, share or publish. */
const SHEET_PATH = /^\/spreadsheets(?:\/u\/\d+)?\/d\/(e\/)?([\w-]+)(?:\/(?:edit|view|htmlview|preview|pubhtml))?\/?$/;

export function sheetOf(url: URL): { isPublished: boolean; key: string; tab: string | undefined } | undefined {
  const [, published, key] = (url.hostname === "docs.google.com" && SHEET_PATH.exec(url.pathname)) || [];
  const tab = /[#&]gid=(\d+)/.exec(url.hash)?.[1] ?? url.searchParams.get("gid") ?? undefined;
  return key ? { isPublished: Boolean(published), key, tab } : undefined;
}

/** What an input is called, in messages and as a job's name. A URL's query is left out, since it may hold a secret. */
export function sourceName(place: string): string {
  if (isPath(place)) return basename(place);
  if (isBubble(place)) return fileName(bubbleTypeOf(place));
  if (!isUrl(place)) return "stdin";
  const url = URL.parse(place);
  const sheet = url && sheetOf(url);
  if (sheet) return `sheet-${sheet.key.slice(-8)}${sheet.tab ? `-${sheet.tab}` : ""}.csv`;
  return fileName(percentDecoded(url?.pathname ?? ""));
}

/** Someone's name for a file, made safe to use as one. Its extension picks the format, else `mediaType` does. */
export function fileName(given: string, mediaType = ""): string {
  const last = [...(given.split(/[/\\]/).at(-1) ?? "")].slice(-MAX_NAME_CHARACTERS).join("");
  const name = last.replace(/[\p{C}<>:"|?*]/gu, "_").replace(/^\.+/, "") || "input";
  if (formatOfPath(name) || !/json/i.test(mediaType)) return name;
  return `${name.slice(0, name.length - extname(name).length)}.json`;
}
