import { didYouMean } from "../problems/did-you-mean.ts";
import { RowmillError } from "../problems/rowmill-error.ts";

const TYPES = {
  "true or false": (value: unknown): boolean => typeof value === "boolean",
  "a number": (value: unknown): boolean => typeof value === "number",
  text: (value: unknown): boolean => typeof value === "string",
  "a list": (value: unknown): boolean =>
    typeof value === "object" && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value),
  "a function": (value: unknown): boolean => typeof value === "function",
  "an AbortSignal": (value: unknown): boolean => value instanceof AbortSignal,
  // The job's own flags, such as `prompt` and `key`, are judged with its definition.
  anything: (): boolean => true,
};

/** Those of every call, since callers share one object between calls. */
const OPTIONS: Record<keyof typeof TYPES, string[]> = {
  "true or false": [
    ...["yes", "live", "pilot", "wait", "urls", "keepDone", "skipInvalid", "rawCells", "allowShrink"],
    ...["resendUnknown", "retryFailed", "oneBody", "all", "stale", "undo", "dryRun", "asIs", "json", "csv"],
  ],
  "a number": ["budgetUsd", "pollMs", "settleMs", "sample", "headerRow"],
  text: ["state", "name", "input", "deadline", "step", "note", "model", "page", "row", "since"],
  "a list": ["rows", "indexes", "set", "out", "models", "prompts", "systems"],
  "a function": ["confirm", "onProgress", "onFound"],
  "an AbortSignal": ["signal"],
  anything: [
    ...["environment", "folder", "clock", "by", "encoding", "delimiter", "sheet"],
    ...["provider", "kind", "format", "prompt", "system", "schema", "images", "key"],
  ],
};
const TYPE_OF = new Map(
  Object.entries(OPTIONS).flatMap(([type, names]) => names.map((name) => [name, type as keyof typeof TYPES])),
);

/** The same for `budget` and `budgetUsd`, `keep_done` and `keepDone`, or `noWait` and `wait`. */
const stem = (name: string): string => name.toLowerCase().replace(/^-*no(?!te)|[-_]|(usd|ms)$/g, "");
const BY_STEM = new Map([...TYPE_OF.keys()].map((name) => [stem(name), name]));

/**
 * Refuses what a program without types has got wrong, and would pay for: `yes: "false"` would spend, `rows: "23"` would
 * redo rows 2 and 3, and `budget: 5` would guard nothing. A call that has a dry run takes that option out first.
 */
export function checkOptions(options: object): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    if (["dryrun", "planonly"].includes(stem(name)) && value !== false)
      throw new RowmillError(
        "invalid_option",
        "Only importEdits and restore have a dry run, as dryRun. To see what a run would send and cost, call check.",
      );
    const type = TYPE_OF.get(name);
    if (!type) throw new RowmillError("invalid_option", `There is no option ${name}.${hintFor(name)}`);
    if (!TYPES[type](value)) throw new RowmillError("invalid_option", `The option ${name} must be ${type}.`);
  }
}

function hintFor(name: string): string {
  if (stem(name) === "monthlybudget") return " A job has monthly_budget_usd.";
  const meant = BY_STEM.get(stem(name));
  return meant ? ` Did you mean ${meant}?` : didYouMean(name, [...TYPE_OF.keys()]);
}
