import type { Check } from "../job-schema.ts";

export const CHECK_KINDS = ["contains", "numbers_from", "banned", "max_length", "that", "judge", "function"] as const;
export type CheckKind = (typeof CHECK_KINDS)[number];

/** A sound check has one. */
export function kindsOf(check: Check): CheckKind[] {
  return CHECK_KINDS.filter((kind) => check[kind] !== undefined);
}

/** What failures are counted under: `banned`, `max_length(title)`, and `that#2` for the second of one name. */
export function checkNames(checks: Check[]): string[] {
  const names = checks.map((check) => `${kindsOf(check)[0]}${check.field === undefined ? "" : `(${check.field})`}`);
  return names.map((name, at) => {
    const earlier = names.slice(0, at).filter((other) => other === name).length;
    return earlier === 0 ? name : `${name}#${earlier + 1}`;
  });
}
