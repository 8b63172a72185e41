const NOT_ASCII = /[^ -~\s]/;
/** Soft hyphens and joiners, the vowel points of Hebrew and Arabic, and Arabic's stretching stroke. */
const UNREAD = /[\p{Default_Ignorable_Code_Point}\u0640]|(?=\p{Mn})[\u0591-\u05c7\u064b-\u065f\u0670]/gu;
/** Capitals drop Greek's accents, and Turkish has a capital I with a dot. */
const LOST_WITH_CASE = /(?<=\p{sc=Greek})\p{Mn}+|(?<=i)\u0307/gu;
const TRADE_MARKS = new Set("®™©℠");
/** In these scripts no space shows where a word ends, or in Korean where its particles begin. Each letter is a token. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Hangul"]
  .map((script) => `\\p{sc=${script}}`)
  .join("");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}ー]`, "u");
/** A letter of those scripts, a word of any other, or a sign. A hyphen parts words as a space does. */
const TOKEN = new RegExp(
  String.raw`[${UNSPACED}ー]\p{M}*|(?:(?![${UNSPACED}ー])[\p{L}\p{N}\p{M}]|(?<=\d)[.,](?=\d))+|[^\s\p{Pd}_]`,
  "gu",
);
const ASCII_TOKEN = /(?:[a-z\d]|(?<=\d)[.,](?=\d))+|[^\s_-]/g;
/** What `contains` passes over. */
const PUNCTUATION = /^(?![#%])[\p{P}®™©℠|]$/u;
const KOREAN_ENDING =
  /^(?:들?(?:[은는이가을를의에와과도만로]|으로|에서|에게|부터|까지|보다|처럼|입니다|이다|인|이며|예요|이에요|적인?|[한할함된됨]|[하되][는고며다여]|[합됩]니다)){0,2}(?!\p{sc=Hangul})/u;
/** Enough of a text on each side of a match for the dictionary to find its words. */
const CONTEXT_CHARACTERS = 40;

let segmenter: Intl.Segmenter | undefined;

/** What is left of a text without its case and its Unicode form. */
export function foldText(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  // Normalising would turn ™ into letters of the word before it.
  const plain = text
    .replace(UNREAD, "")
    .replace(/[‘’ʼ´`]/g, "'")
    .replace(/[^™℠]+/g, (part) => part.normalize("NFKD"));
  return plain.toLowerCase().replace(LOST_WITH_CASE, "").toUpperCase().toLowerCase().replaceAll("ς", "σ").normalize();
}

function tokenPattern(folded: string): RegExp {
  return NOT_ASCII.test(folded) ? TOKEN : ASCII_TOKEN;
}

function tokensOf(folded: string): string[] {
  return folded.match(tokenPattern(folded)) ?? [];
}

/** The phrases that none of the texts has as whole words. Spaces and punctuation do not count: "45 cm" is in "45cm". */
export function missingPhrases(phrases: string[], texts: string[]): string[] {
  const tokenized = texts.map((text) => tokensOf(foldText(text)));
  return phrases.filter((phrase) => {
    const all = tokensOf(foldText(phrase));
    const words = all.filter((token) => !PUNCTUATION.test(token)).join("");
    const wanted = words || all.join("");
    return wanted !== "" && !tokenized.some((tokens) => tokens.some((_, at) => spells(tokens, at, wanted)));
  });
}

function spells(tokens: string[], from: number, wanted: string): boolean {
  let length = 0;
  for (let at = from; at < tokens.length && length < wanted.length; at++) {
    const token = tokens[at] as string;
    if (wanted.startsWith(token, length)) length += token.length;
    else if (length === 0 || !PUNCTUATION.test(token)) return false;
  }
  return length === wanted.length;
}

interface Branch {
  /** The one that ends here, as it was written. */
  phrase?: string;
  next?: Map<string, Branch>;
}

/** Finds any of many phrases in one pass over a text. */
export class PhraseFinder {
  readonly #root: Branch = {};

  constructor(phrases: string[]) {
    for (const phrase of phrases) {
      let branch = this.#root;
      for (const token of tokensOf(foldText(phrase))) {
        branch.next ??= new Map();
        const next = branch.next.get(token) ?? {};
        branch.next.set(token, next);
        branch = next;
      }
      branch.phrase ??= phrase;
    }
  }

  /** Those that the text has as whole words, in its order. Punctuation counts: "free. Shipping" is no "free shipping". */
  foundIn(text: string): string[] {
    const folded = foldText(text);
    const tokens = tokensOf(folded);
    const found = new Set<string>();
    let starts: number[] | undefined;
    for (let first = 0; first < tokens.length; first++) {
      let branch = this.#root.next?.get(tokens[first] as string);
      for (let last = first; branch; last++) {
        const { phrase, next }: Branch = branch;
        if (phrase !== undefined && !found.has(phrase)) {
          const [opening, closing] = [tokens[first] as string, tokens[last] as string];
          if (IS_UNSPACED.test(opening) || IS_UNSPACED.test(closing)) {
            starts ??= Array.from(folded.matchAll(TOKEN), ({ index }) => index);
            if (isWhole(folded, starts[first] as number, (starts[last] as number) + closing.length)) found.add(phrase);
          } else found.add(phrase);
        }
        while (TRADE_MARKS.has(tokens[last + 1] ?? "") && !next?.has(tokens[last + 1] as string)) last++;
        branch = next?.get(tokens[last + 1] ?? "");
      }
    }
    return [...found];
  }
}

/** Whether a match in a script without spaces is more than a part of other words. */
function isWhole(text: string, start: number, end: number): boolean {
  const match = text.slice(start, end);
  if (/\p{sc=Hangul}/u.test(match))
    return !/\p{sc=Hangul}/u.test(text[start - 1] ?? "") && KOREAN_ENDING.test(text.slice(end));
  segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
  const from = Math.max(0, start - CONTEXT_CHARACTERS);
  const words = segmenter.segment(text.slice(from, end + CONTEXT_CHARACTERS));
  const isEdge = (at: number): boolean => at === text.length || words.containing(at - from)?.index === at - from;
  // The dictionary joins a Chinese word to what follows it, as in 最好的.
  return isEdge(start) && (isEdge(end) || /\p{sc=Han}{2}$/u.test(match));
}
