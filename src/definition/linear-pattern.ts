import { createRequire } from "node:module";

/** What Ajv needs of a pattern. It tells one from another by `toString`. */
interface Pattern {
  test(text: string): boolean;
  toString(): string;
}

/** An escape, a class or a single character. */
const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|./gs;
const LOOKAHEAD = /^\(\?([=!])/;

/**
 * A schema's `pattern`, matched in time that is linear in the text. JavaScript's own engine backtracks, and one
 * answer could keep it busy for years. Throws if the pattern cannot be matched so.
 */
export function linearPattern(source: string): Pattern {
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  try {
    const parts = partsOf(source).map(({ pattern, matches }) => {
      const translated = RE2JS.translateRegExp(pattern.replace(/(?<=\\[pP]\{)(?:Script|sc|General_Category|gc)=/g, ""));
      return { matches, compiled: RE2JS.compile(translated, /\(\?<[=!]/.test(pattern) ? RE2JS.LOOKBEHINDS : 0) };
    });
    return {
      test: (text) => parts.every(({ compiled, matches }) => compiled.test(text) === matches),
      toString: () => source,
    };
  } catch (error) {
    throw new Error(
      `the pattern ${source} cannot be used (${(error as Error).message}). A pattern may have no backreference, no count over 1000, and lookaheads only right after its opening ^`,
    );
  }
}

/** RE2 has no lookahead. Those at the start, where Zod and Pydantic put theirs, are each a pattern of their own. */
function partsOf(source: string): { pattern: string; matches: boolean }[] {
  const whole = [{ pattern: source, matches: true }];
  if (!source.startsWith("^")) return whole;
  const parts = [];
  let start = 1;
  let depth = 0;
  for (const { 0: token, index } of source.matchAll(TOKEN)) {
    // The lookaheads would belong to the first alternative alone.
    if (token === "|" && depth === 0) return whole;
    if (token === "(") depth++;
    const kind = token === ")" && --depth === 0 && LOOKAHEAD.exec(source.slice(start))?.[1];
    if (!kind) continue;
    parts.push({ pattern: `^(?:${source.slice(start + "(?=".length, index)})`, matches: kind === "=" });
    start = index + 1;
  }
  return [...parts, { pattern: `^${source.slice(start)}`, matches: true }];
}
