import { hash } from "node:crypto";
import type { Cell } from "../../connectors/formats/table.ts";
import { TemplateError } from "../../definition/template-error.ts";
import type { SharedPrefix, StepValues } from "../../providers/adapter.ts";
import { sampleTokens } from "./sample-tokens.ts";

type Texts = Pick<StepValues, "system" | "examples" | "prompt">;

/** What a step's requests have in common, in tokens. */
export interface StepCaching {
  /** At their start, if that is enough to be cached. */
  sharedTokens: number;
  /** After the row's own part, if that is worth moving to the start. */
  strandedTokens: number;
}

/** Our count of tokens is rough, and a mark on a prefix that proves too short costs nothing. */
const ROUGH_SHARE = 0.75;

/** The texts of a step for a few made-up rows. What they share is taken to be the same for every row, and each is checked. */
export function madeUpTexts(width: number, render: (cells: Cell[]) => Texts): Texts[] {
  // Filters for text, and those for numbers and dates, all take digits. The blank row shows what an `if` leaves out.
  return ["1", "2000", ""].flatMap((value) => {
    try {
      return render(new Array(width).fill(value));
    } catch (error) {
      if (error instanceof TemplateError) return [];
      throw error;
    }
  });
}

/**
 * The longest prefix that all of `rows` have, in the order in which a model reads them. `mayEndInPrompt` is false
 * where attachments come before the prompt.
 */
export function sharedPrefixOf(
  rows: Texts[],
  leastTokens: number,
  mayEndInPrompt: boolean,
): StepCaching & { prefix: SharedPrefix | undefined } {
  const [first] = rows;
  if (!first || rows.length < 2) return { prefix: undefined, sharedTokens: 0, strandedTokens: 0 };
  const examplesOf = ({ examples = [] }: Texts): string =>
    examples.flatMap(({ prompt, answer }) => [prompt, answer]).join("\n");
  const system = commonStart(rows.map((row) => row.system ?? ""));
  const hasSystem = system === (first.system ?? "");
  const hasExamples = hasSystem && rows.every((row) => examplesOf(row) === examplesOf(first));
  const examples = hasExamples ? examplesOf(first) : "";
  const prompt = hasExamples && mayEndInPrompt ? commonStart(rows.map((row) => row.prompt ?? "")) : "";

  const shared = [system, examples, prompt].join("\n");
  const isLong = (tokens: number): boolean => tokens >= ROUGH_SHARE * leastTokens;
  const sharedTokens = isLong(sampleTokens(shared)) ? sampleTokens(shared) : 0;
  const [lines = [], ...others] = rows.map((row) =>
    [row.system, examplesOf(row), row.prompt].join("\n").split(/(?<=\n|\. )/),
  );
  const otherLines = others.map((each) => new Set(each));
  const fixedTokens = sampleTokens(lines.filter((line) => otherLines.every((each) => each.has(line))).join(""));
  const isStranded = fixedTokens >= leastTokens && fixedTokens > 1.25 * sharedTokens;
  // A cut inside the prompt is made only for much text.
  const part = prompt.length > shared.length / 10 && prompt.trim() ? "prompt" : examples ? "examples" : "system";
  const text = { system, examples: "", prompt }[part];
  return {
    prefix: sharedTokens > 0 ? { part, text, key: keyOf(shared) } : undefined,
    sharedTokens,
    strandedTokens: isStranded ? fixedTokens - sharedTokens : 0,
  };
}

/** For a system text that is known to be shared. */
export function systemPrefix(text: string, leastTokens: number): SharedPrefix | undefined {
  return sampleTokens(text) >= ROUGH_SHARE * leastTokens ? { part: "system", text, key: keyOf(text) } : undefined;
}

/** Whether a row starts as the made-up ones did. */
export function startsWith(values: Texts, { part, text }: SharedPrefix): boolean {
  return part === "examples" || (values[part]?.startsWith(text) ?? false);
}

/** Texts that differ are cut after a line, or else a sentence, so that no word or token is split. */
function commonStart([first = "", ...others]: string[]): string {
  if (others.every((other) => other === first)) return first;
  let length = 0;
  while (length < first.length && others.every((other) => other[length] === first[length])) length++;
  const common = first.slice(0, length);
  const lineEnd = common.lastIndexOf("\n") + 1;
  return common.slice(0, lineEnd > length / 2 ? lineEnd : Math.max(lineEnd, common.lastIndexOf(". ") + 1));
}

function keyOf(text: string): string {
  return hash("sha256", text).slice(0, 16);
}
