import { isObject } from "../http/fields.ts";

/** By the check that it is to break, what becomes of a text. */
const FLAWS = {
  banned: (answer: string, text = "best") => `${answer} ${text}`,
  numbers_from: (answer: string, text = "987654") => `${answer} ${text}`,
  max_length: (answer: string, text = "and so on ".repeat(20).trim()) => `${answer} ${text}`,
  contains: (_answer: string, text = "Something else") => text,
  that: (_answer: string, text = "Something else") => text,
};

export const BREAKABLE_CHECKS = Object.keys(FLAWS) as (keyof typeof FLAWS)[];

/** The options of `breaks_check`. */
export interface Flaw {
  /** Default: `banned`. */
  check?: keyof typeof FLAWS;
  /** What is added to the answer or, for `contains` and `that`, takes its place. */
  text?: string;
  /** The field of a schema's answer. Default: each one that is text. */
  field?: string;
}

export function withFlaw(answer: unknown, flaw: Flaw): unknown {
  const { check = "banned", text, field } = flaw;
  if (typeof answer === "string") return FLAWS[check](answer, text);
  if (Array.isArray(answer)) return answer.map((item) => withFlaw(item, flaw));
  if (!isObject(answer)) return answer;
  const flawed = (key: string): unknown =>
    (field ?? key) === key ? withFlaw(answer[key], { check, text }) : answer[key];
  return Object.fromEntries(Object.keys(answer).map((key) => [key, flawed(key)]));
}
