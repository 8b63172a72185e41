import { foldText } from "./words.ts";

/** Each from one upwards. */
const COUNTING = [
  "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
  "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
  "single double triple quadruple",
  "once twice",
  "solo duo trio quad",
  "i ii iii iv v vi vii viii ix x xi xii",
  "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
  "un deux trois quatre cinq six sept huit neuf dix onze douze",
  "uno dos tres cuatro cinco seis siete ocho nueve diez once doce",
  "una due tre quattro cinque sei sette otto nove dieci undici dodici",
  "um dois três quatro cinco seis sete oito nove dez onze doze",
  "een twee drie vier vijf zes zeven acht negen tien elf twaalf",
  "один два три четыре пять шесть семь восемь девять десять",
];
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const OTHERS = { zero: 0, half: 0.5, quarter: 0.25, pair: 2, twin: 2, dual: 2, dozen: 12 };
/** What multiplies the number before it. */
export const SCALES: Record<string, number> = {
  ...{ hundred: 100, thousand: 1e3, million: 1e6, billion: 1e9, k: 1e3 },
  ...{ 十: 10, 百: 100, 千: 1e3, 万: 1e4, 萬: 1e4, 만: 1e4, 億: 1e8, 亿: 1e8 },
};
const HAN_DIGITS = "零一二三四五六七八九";

const VALUES = new Map<string, number[]>();
for (const [word, value] of [
  ...COUNTING.flatMap((line) => line.split(" ").map((word, at) => [word, at + 1] as const)),
  ...TENS.map((word, at) => [word, 20 + 10 * at] as const),
  ...[...HAN_DIGITS].map((word, at) => [word, at] as const),
  ...Object.entries({ ...OTHERS, 两: 2, 兩: 2 }),
])
  VALUES.set(word, [...(VALUES.get(word) ?? []), value]);

const WORDS = [...VALUES.keys(), ...Object.keys(SCALES).filter((word) => word !== "k")];
const IS_HAN = /\p{sc=Han}/u;
const WORD = String.raw`[${WORDS.filter((word) => IS_HAN.test(word)).join("")}]|(?<!\p{L})(?:${WORDS.filter((word) => !IS_HAN.test(word)).join("|")})(?!\p{L})`;
const ONE_WORD = new RegExp(WORD, "gu");
const WORD_RUN = new RegExp(`(?:${WORD})(?:(?:[ -]| and )?(?:${WORD})){0,20}`, "gu");

/** The numbers that a text may mean by its words, such as "seven", "twenty-four" and 二十四, and their parts. */
export function numbersInWords(text: string): number[] {
  return (foldText(text).match(WORD_RUN) ?? []).flatMap(numbersOfRun);
}

function numbersOfRun(run: string): number[] {
  const found: number[] = [];
  /** Of the number so far: its thousands and more, its hundreds or Han tens, and the rest. */
  let [large, middle, small] = [0, 0, 0];
  for (const word of run.match(ONE_WORD) ?? []) {
    const values = VALUES.get(word);
    const scale = SCALES[word] as number;
    if (values) {
      const [value] = values as [number];
      found.push(...values);
      if (word === "dozen") small = (small || 1) * value;
      else small = small >= 20 && small % 10 === 0 && value < 10 ? small + value : value;
    } else if (scale < 1e3 || word === "千") [middle, small] = [middle + (small || 1) * scale, 0];
    else [large, middle, small] = [large + (middle + small || 1) * scale, 0, 0];
    found.push(large + middle + small);
  }
  return found;
}
