import type { Problem } from "../../problems/problem.ts";
import { foldName } from "../column-names.ts";
import { scanTemplate } from "../liquid/scan-template.ts";
import { excerpt } from "../template-error.ts";
import type { Bindings } from "./scope.ts";

/** Vars are bound before the input is opened. This finds, once its columns are known, each name that had two meanings. */
export function nameClashes(vars: string[], { templates, aliases }: Bindings, columns: string[]): Problem[] {
  const varsByName = new Map(vars.map((name) => [foldName(name), name]));
  const written = templates.map(({ source, names }) => ({ text: foldName(source), names }));

  /** With a var called size, `{{Size and fit}}` has been read as a test of it. */
  function varInside(column: string): string | undefined {
    const folded = foldName(column);
    for (const { text, names } of written) {
      if (!text.includes(folded)) continue;
      const { references } = scanTemplate(`{{${column}}}`, names, () => {});
      const found = references.map(({ column }) => names.columns[column] as string).find((name) => !aliases.has(name));
      if (found && vars.includes(found)) return found;
    }
    return undefined;
  }

  return columns.flatMap((column): Problem[] => {
    const name = varsByName.get(foldName(column)) ?? varInside(column);
    if (name === undefined && !aliases.has(column)) return [];
    const [what, remedy] = name === undefined ? ["a for_each step's result", "step"] : [`the var "${name}"`, "var"];
    const message = `In a template, ${excerpt(column)} could be the column or ${what}. Give the ${remedy} another name.`;
    return [{ code: "name_clash", column, message }];
  });
}
