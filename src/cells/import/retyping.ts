import iconv, { type Encoding } from "iconv-lite";
import { EXCEL_CELL_CHARACTERS } from "../../connectors/formats/limits.ts";
import type { Table } from "../../connectors/formats/table.ts";
import { normalText } from "../../definition/normal-text.ts";

/** What Excel writes for TRUE and FALSE in its European languages. */
const TRUE_WORDS =
  /^(?:true|wahr|vrai|verdadero|verdadeiro|vero|waar|prawda|pravda|sant|sand|sann|tosi|igaz|doğru|истина)$/iu;
const FALSE_WORDS =
  /^(?:false|falsch|faux|falso|onwaar|fałsz|nepravda|falskt|falsk|usann|epätosi|hamis|yanl[ıi]ş|ложь)$/iu;
/** `#NAME?` and its like, in any language. */
const FORMULA_ERROR = /^(?:#[\p{Lu}¿¡][\p{Lu}/0]*[?!]|#N\/A|Err:\d{3})$/u;
const FORMULA_START = /^[=+\-@]/;
const NUMBER = /^([+-]?)[$€£¥]?\s?(\d[\d.,'’\s]*|[.,]\d+)(?:e([+-]?\d+))?\s?([%$€£¥]?)$/i;
const SCIENTIFIC = /^-?\d(?:[.,](\d+))?E[+-]\d+$/i;
const GROUPED = /^[1-9]\d{0,2}(?:[.,'’\s]\d{3})+$/;
/** A spreadsheet keeps 15 digits of a number, and its General format shows about 10 of a fraction. */
const [KEPT_DIGITS, SHOWN_DIGITS] = [15, 9];
const MAX_DATE_CHARACTERS = 32;
const LOCALES = ["en", "de", "fr", "es", "it", "nl", "pt", "pl", "sv", "da", "nb", "fi", "cs", "hu", "tr", "ru"];
/** As a spreadsheet shows a date or a time: with a word, a colon, or all three numbers. */
const SHOWN_DATE = /\p{L}|:|\d([./-]) ?\d+\1 ?\d/u;
/** Words that a date or time may have besides a month's name. */
const DATE_WORDS = /^(?:am|pm|t|z|[年月日년월일])$/;
const NOT_ASCII = /\P{ASCII}/gu;

let months: Map<string, number> | undefined;

/** A cell's text without what saving adds or drops: line ends, outer spaces, and an apostrophe in front. */
export function bareText(text: string): string {
  const bare = normalText(text).trim().replace(/^'\s*/, "");
  return bare.includes("\n") ? bare.replace(/[^\S\n]*\n/g, "\n") : bare;
}

/** Whether `theirs` is what a spreadsheet may make of `ours` by opening and saving it, with no one typing in the cell. */
export type IsRetyped = (ours: string, theirs: string) => boolean;

export function retypingIn({ detected: { encoding } }: Pick<Table, "detected">): IsRetyped {
  const isNarrow = encoding !== undefined && !/^utf/i.test(encoding);
  const lacks = (character: string): boolean =>
    isNarrow && iconv.decode(iconv.encode(character, encoding as Encoding), encoding as Encoding) !== character;
  return (ours, theirs) => isRetyped(ours, theirs, lacks);
}

function isRetyped(ours: string, theirs: string, lacks: (character: string) => boolean): boolean {
  if (ours === theirs) return true;
  const [was, now] = [bareText(ours), bareText(theirs)];
  if (was === now) return true;
  if (FORMULA_START.test(was) && (FORMULA_ERROR.test(now) || now === `=${was}`)) return true;
  if (theirs.length >= EXCEL_CELL_CHARACTERS - 1 && was.startsWith(now)) return true;
  if (/^(?:true|false)$/i.test(was) && truthOf(was) === truthOf(now)) return true;
  return hasOnlyLostCharacters(was, now, lacks) || isSameNumber(was, now) || isSameDate(was, now);
}

/** Whether a changed cell has "?" where ours had characters that its file's encoding could not hold. */
export function hasLostCharacters(ours: string, theirs: string): boolean {
  const marks = (text: string): number => text.split("?").length;
  const hasStrayMark = /\?[\p{L}?]|(?:^|\s)\?/u.test(theirs) && marks(theirs) > marks(ours);
  return hasStrayMark && (ours.match(NOT_ASCII) ?? []).some((character) => !theirs.includes(character));
}

export function truthOf(text: string): boolean | undefined {
  return TRUE_WORDS.test(text) ? true : FALSE_WORDS.test(text) ? false : undefined;
}

/** Equal for a key and for what a spreadsheet makes of it, where that loses nothing but zeros. */
export function looseKey(text: string): string {
  const bare = bareText(text);
  return /^[+-]?\d{1,15}(?:[.,]\d+)?$/.test(bare) ? String(Number(bare.replace(",", "."))) : bare;
}

/** Whether a spreadsheet may have made this of any of several numbers. */
export function mayBeRounded(text: string): boolean {
  return SCIENTIFIC.test(text.trim()) || /^\d{15,}0$/.test(text.trim());
}

/** What no spreadsheet changes in a cell: its letters and digits, unless it looks like a number, a date or a truth value. */
export function skeletonOf(text: string): string {
  const bare = bareText(text);
  const mayChange = NUMBER.test(bare) || truthOf(bare) !== undefined || partsOfDate(bare) !== undefined;
  return mayChange || FORMULA_START.test(bare) || FORMULA_ERROR.test(bare) ? "" : bare.replace(/[^\p{L}\p{N}]+/gu, "");
}

/** The same, less all that an encoding may lack. */
export function asciiSkeletonOf(text: string): string {
  return skeletonOf(text.replace(NOT_ASCII, "").replaceAll("?", ""));
}

/**
 * A character that the file's encoding lacks comes back as "?", or on Windows as one that looks like it. One beyond
 * 16 bits may come back as two. The encoding is not known for a file that was left with nothing but ASCII.
 */
function hasOnlyLostCharacters(was: string, now: string, lacks: (character: string) => boolean): boolean {
  if (now.length > was.length) return false;
  const width = (character: string): number => (was.length === now.length ? character.length : 1);
  let at = 0;
  for (const character of was) {
    if (now.startsWith(character, at)) at += character.length;
    else if (character > "\x7f" && at < now.length && (now[at] === "?" || lacks(character))) at += width(character);
    else return false;
  }
  return at === now.length;
}

function isSameNumber(was: string, now: string): boolean {
  // A spreadsheet drops leading zeros and signs of currency, but adds none. Whoever did has made a change.
  if (/^0\d/.test(now) || unitOf(was) !== unitOf(now)) return false;
  const shownDigits = SCIENTIFIC.test(now) ? 1 + (SCIENTIFIC.exec(now)?.[1]?.length ?? 0) : undefined;
  const digits = now.replace(/\D/g, "").replace(/^0+/, "").length;
  return readingsOf(was).some((ours) =>
    readingsOf(now).some((theirs) => {
      if (shownDigits) return Number(ours.toPrecision(Math.min(shownDigits, KEPT_DIGITS))) === theirs;
      if (Math.abs(ours - theirs) <= Math.abs(ours) * 10 ** (1 - KEPT_DIGITS) && !Number.isSafeInteger(ours))
        return true;
      const isShortened = !Number.isInteger(ours) && digits >= SHOWN_DIGITS && digits <= KEPT_DIGITS;
      const isCut = digits > KEPT_DIGITS && now.endsWith("0") && was.startsWith(now.slice(0, KEPT_DIGITS));
      return (isShortened ? Number(ours.toPrecision(digits)) : ours) === theirs || (isCut && was.length === now.length);
    }),
  );
}

function unitOf(number: string): string {
  return /[%$€£¥]/.exec(number)?.[0] ?? "";
}

/** The numbers that a text may be, in one locale or another. */
function readingsOf(text: string): number[] {
  const [, sign, digits, exponent = "0"] = (text.length < 400 && NUMBER.exec(text)) || [];
  if (digits === undefined) return [];
  const [, whole = "", fraction = ""] = /^(.*?)(?:[.,](\d*))?$/s.exec(digits.trim()) ?? [];
  const spellings = [
    (/^\d*$/.test(whole) || GROUPED.test(whole)) && `${whole.replace(/\D/g, "")}.${fraction}`,
    GROUPED.test(digits.trim()) && digits.replace(/\D/g, ""),
  ];
  return spellings.flatMap((each) => (each ? Number(`${sign}${each}e${exponent}`) : []));
}

/** A date comes back with its parts in the locale's order. It may gain a year, a first day or zeros, and lose seconds. */
function isSameDate(was: string, now: string): boolean {
  const [ours, theirs] = [partsOfDate(was), partsOfDate(now)];
  const shapeOf = (text: string): string => text.replace(/\d+/g, (digits) => (digits.length > 2 ? "yyyy" : "n"));
  if (!ours || !theirs || !SHOWN_DATE.test(now)) return false;
  // In the same shape, other parts or another order are a person's doing.
  if (shapeOf(was) === shapeOf(now)) return `${ours}` === `${theirs}`;
  const hasClock = was.includes(":");
  const isSame = (one: number, other: number): boolean =>
    one === other ||
    (Math.max(one, other) > 1900 && Math.min(one, other) === Math.max(one, other) % 100) ||
    (hasClock && /[ap]m/i.test(was + now) && Math.abs(one - other) === 12);
  const gained = [...theirs];
  const lost = ours.filter((part) => {
    const at = gained.findIndex((other) => isSame(part, other));
    return at < 0 || void gained.splice(at, 1);
  });
  const isSeconds = lost.length === 1 && /:\d\d:\d\d/.test(was) && !/:\d\d:\d\d/.test(now);
  const mayGain = (part: number): boolean =>
    (part === 0 && now.includes(":")) || (ours.length === 2 && (part === 1 || part > 1900));
  return (lost.every((part) => part === 0) || isSeconds) && gained.every(mayGain);
}

/** The numbers of a short text that has nothing else but a month's name, which counts as its number. */
function partsOfDate(text: string): number[] | undefined {
  if (text.length > MAX_DATE_CHARACTERS || !/\d/.test(text) || /[^\p{L}\d\s.,/:-]/u.test(text)) return undefined;
  const words = (text.toLowerCase().match(/\d+|\p{L}+/gu) ?? []).filter((word) => !DATE_WORDS.test(word));
  const parts = words.map((word) => (/^\d{1,4}$/.test(word) ? Number(word) : monthOf(word)));
  return parts.length >= 2 && parts.every((part) => part !== undefined) ? parts : undefined;
}

function monthOf(word: string): number | undefined {
  // Excel's German March is not Intl's.
  months ??= new Map([["mrz", 3], ...LOCALES.toReversed().flatMap(monthNamesIn)]);
  return months.get(word);
}

function monthNamesIn(locale: string): [string, number][] {
  return (["short", "long"] as const).flatMap((month) => {
    const format = new Intl.DateTimeFormat(locale, { month, timeZone: "UTC" });
    return Array.from({ length: 12 }, (_, nth) =>
      format.format(Date.UTC(2000, nth)).toLowerCase().replace(".", ""),
    ).flatMap((name, nth): [string, number][] => [
      [name, nth + 1],
      [name.slice(0, 3), nth + 1],
    ]);
  });
}
