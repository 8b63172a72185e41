import { isAscii, isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import iconv from "iconv-lite";

const SAMPLE_WORDS = 1000;
/** A byte order mark, or the zero bytes of UTF-16 without one. */
const TELLING_STARTS: [start: RegExp, encoding: string][] = [
  [/^\xef\xbb\xbf/, "UTF-8"],
  [/^\xff\xfe\0\0/, "UTF-32LE"],
  [/^\0\0\xfe\xff/, "UTF-32BE"],
  [/^(?:\xff\xfe|[^\0]\0)/, "UTF-16LE"],
  [/^(?:\xfe\xff|\0[^\0])/, "UTF-16BE"],
];
/** A word, from its first byte that is not ASCII. The second byte of an Asian character can be any of these. */
const REST_OF_WORD = /[\x80-\xff][\d\x40-\xff]*/g;
const START_OF_WORD = /[a-z]{0,20}$/i;
const NON_ASCII = /[^\0-\x7f]/;

const WESTERN = "windows-1252";
/** What spreadsheet programs save in. */
const USUAL = [
  ...[1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257].map((page) => `windows-${page}`),
  ...["cp874", "cp932", "gb18030", "cp949", "big5"],
];
/** Excel's "Macintosh" and "MS-DOS" CSV. They score close to the usual ones on any text, so they are only suggested. */
const RARE = ["macroman", "cp850", "cp866"];
/** How many times the score of the next reading a reading needs, unless it is an ordinary Western one. */
const SURE_LEAD = 1.5;
/** What Windows-1252 makes of the commonest Polish, Turkish and Baltic letters. */
const SELDOM_WESTERN = /[ðþýÐÞÝ³¹]/;
const SHOWN_READINGS = 3;

/** Signs, and words of one letter, which give the library nothing to judge. */
const SIGNS = /[€®©™°–—‘’“”„…•·×±«»\xa0]|[£²³¼½¾](?!\p{L})|(?<![^ ])[àèé] /gu;
/** No text holds a byte without a character, a loose accent, or a capital or another alphabet's letter within a Latin word. */
const OTHER_ALPHABET = String.raw`[\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Thai}]`;
const NONSENSE = new RegExp(
  `[\\ufffd\\x80-\\x9f˘-˝ˇ]|[a-z][À-ÖØ-ÞŠŽŒŸ]|[a-z]${OTHER_ALPHABET}|${OTHER_ALPHABET}[a-z]`,
  "u",
);

/** A file's encoding or, where that cannot be told, a sentence that shows the likely readings. */
type Detection = { encoding: string } | { doubt: string };

interface Reading {
  encoding: string;
  confidence: number;
  words: string[];
}

export async function detectEncoding(path: string): Promise<Detection> {
  const sample = await sampleOf(path);
  if (typeof sample === "string") return { encoding: sample };
  // Bytes are seldom UTF-8 by chance. Where only a few words are not, their rows are named as they are read.
  const foreign = sample.filter((word) => !isUtf8(word));
  if (foreign.length * 2 <= sample.length) return { encoding: "UTF-8" };
  const bytes = Buffer.concat(foreign.flatMap((word) => [word, Buffer.from(" ")]));
  if (!NON_ASCII.test(iconv.decode(bytes, WESTERN).replace(SIGNS, ""))) return { encoding: WESTERN };

  const readings = await readingsOf(bytes);
  const [best] = readings;
  const rival = readings.slice(1).find(({ encoding }) => USUAL.includes(encoding));
  if (best && USUAL.includes(best.encoding)) {
    const lead = best.encoding === WESTERN && !SELDOM_WESTERN.test(best.words.join()) ? 1 : SURE_LEAD;
    if (best.confidence >= lead * (rival?.confidence ?? 0)) return { encoding: best.encoding };
  }
  // Italian's few accents score about the same as Czech or Lithuanian, but only Italian has this word.
  const italian = readings.find(({ encoding, words }) => encoding === WESTERN && words.includes("è"));
  if (best && italian && italian.confidence * SURE_LEAD >= best.confidence) return { encoding: WESTERN };
  return { doubt: `its encoding cannot be told${likely(readings.slice(0, SHOWN_READINGS))}.` };
}

/** The different texts that the bytes can be, the likeliest first. */
async function readingsOf(bytes: Buffer): Promise<Reading[]> {
  const { detectAll } = await import("jschardet");
  const byText = new Map<string, Reading>();
  for (const match of detectAll(bytes, { detectEncodings: [...USUAL, ...RARE], minimumThreshold: 0 })) {
    const name = match.encoding?.toLowerCase() ?? "";
    if (!iconv.encodingExists(name)) continue;
    const text = iconv.decode(bytes, name);
    const encoding = text === iconv.decode(bytes, WESTERN) ? WESTERN : name;
    const words = text.trimEnd().split(" ");
    // A real file may have a mistyped word or two, but not many.
    const makesSense = words.filter((word) => NONSENSE.test(word)).length * 4 <= words.length;
    if (makesSense && !byText.has(text)) byText.set(text, { encoding, confidence: match.confidence, words });
  }
  return [...byText.values()];
}

/** Shows each reading at the first word in which the two likeliest differ. */
function likely(readings: Reading[]): string {
  const [first, second] = readings;
  if (!first) return "";
  const at = Math.max(
    0,
    first.words.findIndex((word, nth) => word !== second?.words[nth]),
  );
  const shown = readings.map(({ encoding, words }) => {
    const phrase = words.slice(at, at + 3).join(" ");
    return `"${phrase.slice(0, 40).toWellFormed()}" in ${encoding}`;
  });
  return `. It reads ${shown.join(", or ")}`;
}

/**
 * The encoding that the file's start names, or else its first words that are not ASCII, wherever they are. Given
 * whole lines, the library judges their English, and takes "Oak stool from Łódź" for Western European.
 */
async function sampleOf(path: string): Promise<string | Buffer[]> {
  const words: string[] = [];
  let unfinished: string | undefined;
  for await (const bytes of createReadStream(path, { highWaterMark: 1 << 20 })) {
    const named =
      unfinished === undefined && TELLING_STARTS.find(([start]) => start.test(bytes.toString("latin1", 0, 4)));
    if (named) return named[1];
    const text: string = unfinished || !isAscii(bytes) ? (unfinished ?? "") + bytes.toString("latin1") : "";
    unfinished = "";
    for (const { 0: rest, index } of text.matchAll(REST_OF_WORD)) {
      const word = START_OF_WORD.exec(text.slice(Math.max(0, index - 20), index)) + rest;
      if (index + rest.length === text.length) unfinished = word;
      else if (words.push(word) === SAMPLE_WORDS) break;
    }
    if (words.length === SAMPLE_WORDS) break;
  }
  return [...new Set(unfinished ? [...words, unfinished] : words)].map((word) => Buffer.from(word, "latin1"));
}
