import { formatCount } from "../../problems/format-amounts.ts";
import { excerpt } from "../template-error.ts";

export const PATH_SEPARATOR = " > ";
const MAX_LINES = 50_000;
const MAX_LINE_CHARACTERS = 500;

/** The lines that a `choose_from` offers: trimmed, each once, and without the blank ones or a taxonomy's heading. */
export function choiceLines(list: string[]): string[] {
  const lines = [...new Set(list.map((line) => line.trim()))].filter((line) => line !== "");
  // Google's file opens with "# Google_Product_Taxonomy_Version: …". In a flat list, "# 2 pencils" is a line.
  const first = lines.findIndex((line) => !line.startsWith("# "));
  return first > 0 && lines.some((line) => line.includes(PATH_SEPARATOR)) ? lines.slice(first) : lines;
}

/** Says why nothing can be chosen from these lines, or nothing if it can. */
export function faultOfLines(lines: string[]): string | undefined {
  if (lines.length === 0) return "choose_from has no lines. List what the result may be.";
  if (lines.length > MAX_LINES) {
    const [count, limit] = [lines.length, MAX_LINES].map(formatCount);
    return `choose_from has ${count} lines, and the limit is ${limit}. Leave out those that no row needs.`;
  }
  const broken = lines.find((line) => /[\r\n]/.test(line));
  if (broken) return `In choose_from, ${excerpt(broken)} holds a line break. Make each line an item of the list.`;
  const long = lines.find((line) => line.length > MAX_LINE_CHARACTERS);
  if (!long) return undefined;
  const fact = `has ${formatCount(long.length)} characters, and the limit is ${MAX_LINE_CHARACTERS}`;
  return `In choose_from, ${excerpt(long)} ${fact}. Shorten it, and explain it in the prompt.`;
}
