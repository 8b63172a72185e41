import { numbersInWords, SCALES } from "./number-words.ts";

/** One number as it is written. It is any one of its `values`, or else all of its `parts`: "38/40" may be two sizes. */
interface Written {
  text: string;
  values: string[];
  parts: Written[];
}

const FRACTION = String.raw`(?:(?<whole>\d+)[ -])?(?<above>\d+)/(?<below>\d+)(?![.,]?\d)`;
const SPACED = String.raw`[1-9]\d{0,2}(?:[ ']\d{3})+(?!\d)(?:[.,]\d+)?`;
const PLAIN = String.raw`(?:(?<![\p{L}\d.)])\.)?\d+(?:[.,]\d+)*`;
const NUMBER = new RegExp(`${FRACTION}|(?<spaced>${SPACED})|${PLAIN}`, "gu");
const SCALE = new RegExp(` ?(${Object.keys(SCALES).join("|")})(?![a-z])`, "iy");
const WHOLE = /^[1-9]\d*$/;
/** India groups by two above the thousands. */
const WITH_POINT = /^(\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.(\d+))?$/;
const WITH_COMMA = /^(\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$/;
const VULGAR_FRACTION = /[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]+[⁄/][₀-₉]+/g;
const HAS_DIGIT = /\p{N}/u;
const DIGIT = /\p{Nd}/u;

/** The numbers that the texts give in digits, and that `source` has in no form. It is read only if there are any. */
export function numbersNotIn(texts: string[], source: () => string): string[] {
  // The ² of m² and the ① of a list claim nothing.
  let missing = texts.flatMap((text) => (HAS_DIGIT.test(text) ? numbersIn(withPlainDigits(text, () => " ")) : []));
  if (missing.length === 0) return [];
  const text = source();
  const known = new Set<string>();
  const learn = ({ values, parts }: Written): void => {
    for (const value of values) known.add(value);
    parts.forEach(learn);
  };
  const isKnown = ({ values, parts }: Written): boolean =>
    values.some((value) => known.has(value)) || (parts.length > 0 && parts.every(isKnown));
  numbersIn(withPlainDigits(text, (sign) => ` ${sign.normalize("NFKC")} `)).forEach(learn);
  missing = missing.filter((number) => !isKnown(number));
  if (missing.length > 0) for (const value of numbersInWords(text.normalize("NFKC"))) known.add(String(value));
  return [...new Set(missing.flatMap((number) => (isKnown(number) ? [] : number.text)))];
}

function withPlainDigits(text: string, ofOtherNumerals: (signs: string) => string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text
    .replace(VULGAR_FRACTION, (fraction) => ` ${fraction.normalize("NFKC")}`)
    .replace(/\p{No}+/gu, ofOtherNumerals)
    .replace(/(?![0-9])\p{Nd}/gu, digitOf)
    .replace(/[⁄∕／]/g, "/")
    .replace(/[٫．]/g, ".")
    .replace(/٬|(?<=\d)，(?=\d{3}(?!\d))/g, ",")
    .replaceAll("’", "'")
    .replace(/\p{Zs}+/gu, " ");
}

/** Unicode keeps each script's digits in a run from 0 to 9, and some runs follow one another. */
function digitOf(digit: string): string {
  const code = digit.codePointAt(0) as number;
  let zero = code;
  while (DIGIT.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}

function numbersIn(text: string): Written[] {
  const found: Written[] = [];
  for (let match = NUMBER.exec(text); match; match = NUMBER.exec(text)) {
    const number = written(match[0], match.groups ?? {});
    SCALE.lastIndex = NUMBER.lastIndex;
    const scale = SCALES[SCALE.exec(text)?.[1]?.toLowerCase() ?? ""];
    if (scale) number.values.push(...number.values.map((value) => rounded(Number(value) * scale, 6)));
    found.push(number);
  }
  return found;
}

function written(text: string, { whole, above, below, spaced }: Record<string, string | undefined>): Written {
  if (spaced) return { text, values: valuesOf(text.replace(/[ ']/g, "")), parts: text.split(/[ ']/).map(plain) };
  if (above === undefined || below === undefined) return plain(text);
  const parts = whole ? [plain(whole), written(`${above}/${below}`, { above, below })] : [plain(above), plain(below)];
  const value = Number(whole ?? 0) + Number(above) / Number(below);
  // 24/7 is no fraction. A third is written 0.33 or 0.333.
  const values = Number(above) < Number(below) ? [2, 3, 6].map((places) => rounded(value, places)) : [];
  return { text, values, parts };
}

/** Digits that make no one number, as a date's do, are several. So may be "38,40". */
function plain(text: string): Written {
  const values = valuesOf(text);
  const isList = values.length === 0 || /^[1-9]\d,[1-9]\d$/.test(text);
  const separator = text.includes(",") ? "," : ".";
  return { text, values, parts: isList ? text.split(separator).filter(Boolean).map(plain) : [] };
}

/** As text, so that a long code keeps its digits. "1,299" has two. */
function valuesOf(text: string): string[] {
  if (WHOLE.test(text)) return [text];
  return [WITH_POINT, WITH_COMMA].flatMap((form) => {
    const [, integer, decimals = ""] = form.exec(text) ?? [];
    if (integer === undefined) return [];
    const fraction = decimals.replace(/(?<!0)0+$/, "");
    return (integer.replace(/\D/g, "").replace(/^0+/, "") || "0") + (fraction && `.${fraction}`);
  });
}

function rounded(value: number, places: number): string {
  return String(Number(value.toFixed(places)));
}
