import type { Problem } from "../problems/problem.ts";
import { ColumnNames } from "./column-names.ts";
import type { Step } from "./job-schema.ts";
import { splitConstants } from "./liquid/constants.ts";
import { holdsTemplate } from "./templates.ts";

const SINGLE_BRACES = /(?<!\{)\{ *([^{}%\n]{1,100}?) *\}(?!\})/g;

/** What is likely a slip in a step whose templates are valid. */
export function promptDoubts(step: Step, columns: string[]): Problem[] {
  const { system = "", prompt, images, files, input, params, examples, schema } = step;
  const names = new ColumnNames(columns);
  const text = [system, prompt ?? ""].map((each) => splitConstants(each).body).join("\n");
  const [typed, name] =
    [...text.matchAll(SINGLE_BRACES)].find(([, inner = ""]) => names.matches(inner).length > 0) ?? [];
  if (typed)
    return [
      { code: "single_braces", message: `${typed} is sent as it is. For the column's value, write {{${name}}}.` },
    ];
  if (!prompt?.trim() || holdsTemplate([system, prompt, images, files, input, params, examples, schema])) return [];
  const example = columns[0] ? `, such as {{${columns[0]}}}` : "";
  return [{ code: "constant_prompt", message: `The prompt names no column${example}, so every row asks the same.` }];
}

/** For the prompt of an image, as one row renders it. */
export function pictureAddressDoubt(prompt: string): Problem | undefined {
  if (!/https?:\/\//i.test(prompt)) return undefined;
  const message =
    "The prompt holds a web address, which the model reads as text. To show it that picture, give the column in the step's images.";
  return { code: "address_in_prompt", message };
}
