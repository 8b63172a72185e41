import { RowmillError } from "../problems/rowmill-error.ts";

const TYPES = {
  "true or false": (value: unknown): boolean => typeof value === "boolean",
  "a number": (value: unknown): boolean => typeof value === "number",
  text: (value: unknown): boolean => typeof value === "string",
  "a list": (value: unknown): boolean => typeof value === "object",
  "a function": (value: unknown): boolean => typeof value === "function",
};

/** The job's own flags, such as `prompt` and `key`, are judged with its definition. */
const OPTIONS: Record<keyof typeof TYPES, string[]> = {
  "true or false": [
    ...["yes", "live", "pilot", "wait", "urls", "keepDone", "skipInvalid", "rawCells", "allowShrink"],
    ...["resendUnknown", "oneBody", "all", "stale", "undo", "dryRun", "asIs"],
  ],
  "a number": ["budgetUsd", "pollMs", "settleMs", "sample", "headerRow"],
  text: ["state", "name", "input", "deadline", "step", "note", "model", "page"],
  "a list": ["rows", "indexes", "set", "out", "models"],
  "a function": ["confirm", "onProgress", "onFound"],
};
const TYPE_OF = new Map(
  Object.entries(OPTIONS).flatMap(([type, names]) => names.map((name) => [name, type as keyof typeof TYPES])),
);

/** The same for `budget` and `budgetUsd`, `keep_done` and `keepDone`, or `noWait` and `wait`. */
const stem = (name: string): string => name.toLowerCase().replace(/^-*no(?!te)|[-_]|(usd|ms)$/g, "");
const BY_STEM = new Map([...TYPE_OF.keys()].map((name) => [stem(name), name]));

/**
 * Refuses what a program without types has got wrong, and would pay for: `yes: "false"` would spend, `rows: "23"` would
 * redo rows 2 and 3, and `budget: 5` would guard nothing. Other names are let be, since callers share their options.
 */
export function checkOptions(options: object): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    const type = TYPE_OF.get(name);
    if (type && !TYPES[type](value)) throw new RowmillError("invalid_option", `The option ${name} must be ${type}.`);
    const meant = !type && BY_STEM.get(stem(name));
    if (meant) throw new RowmillError("invalid_option", `There is no option ${name}. Did you mean ${meant}?`);
  }
}
