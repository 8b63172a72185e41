import type { Problem } from "../problems/problem.ts";
import { ColumnNames } from "./column-names.ts";
import { splitConstants } from "./liquid/constants.ts";
import { isTemplate } from "./liquid/scan-template.ts";
import { excerpt } from "./template-error.ts";

const OUTPUT_TAG = /\{\{[^{}]*\}\}/g;
const COMPARISON = /[=<>]|\b(?:and|or|not|contains)\b/;

/** The column that a text with no tag was meant to read: it is that name alone, or has it in single braces. */
export function columnMeantBy(text: string, columns: string[]): string | undefined {
  const names = new ColumnNames(columns);
  const written = [...text.matchAll(/\{([^{}]{1,100})\}/g)].map(([, inner = ""]) => inner.trim());
  const [column] = isTemplate(text) ? [] : [text.trim(), ...written].flatMap((name) => names.matches(name));
  return column === undefined ? undefined : columns[column];
}

/** A `when` is true whenever it renders any text, so one that is written as a bare condition lets every row through. */
export function whenProblem(when: string | undefined, columns: string[]): Problem | undefined {
  const { body } = splitConstants(when ?? "");
  const column = columnMeantBy(body, columns);
  if (!column && (body.includes("{%") || !COMPARISON.test(body.replace(OUTPUT_TAG, "")))) return undefined;
  const remedy = column ? `Write {{${column}}}.` : 'Write a condition as {% if Status == "draft" %}yes{% endif %}.';
  return {
    code: "missing_braces",
    message: `The when ${excerpt(body)} is text, and so is true for every row. ${remedy}`,
  };
}
