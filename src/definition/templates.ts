import type { Cell } from "../connectors/formats/table.ts";
import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";
import { ColumnNames, type TemplateProblem } from "./column-names.ts";
import { compileTemplate } from "./liquid/compile-template.ts";
import { isTemplate, scanTemplate } from "./liquid/scan-template.ts";

type RenderValue = (cells: Cell[]) => Json | undefined;

/**
 * Compiles templates against one header. A template with a problem is reported and renders blank.
 * Rendering throws `TemplateError`. What is rendered is fingerprinted, so it is a stored format.
 */
export interface Templates {
  /** How many cells a row has. */
  width: number;
  text(template: string): (cells: Cell[]) => string;
  /** False when the text is blank or `false`, in any case. */
  condition(template: string): (cells: Cell[]) => boolean;
  /**
   * Renders every string, at any depth. A typed output that is blank is left out. With `dropBlank`, so is
   * a template that renders blank, and an inner list or object that this empties. A part with no template
   * in it is kept as written, and is the same object for every row.
   */
  value(json: Json, options: { dropBlank: boolean }): RenderValue;
  /** Reports a name that is no column's. */
  column(name: string): number | undefined;
  /** The columns that the templates in a value read, as the header spells them. Reports nothing. */
  columnsIn(json: Json | undefined): string[];
}

export function createTemplates(columns: string[], report: (problem: TemplateProblem) => void): Templates {
  const names = new ColumnNames(columns);

  function text(template: string): (cells: Cell[]) => string {
    return isTemplate(template) ? compileTemplate(template, names, report).text : () => template;
  }

  function value(json: Json | undefined, dropBlank: boolean, dropEmptied: boolean): RenderValue {
    if (!holdsTemplate(json)) return () => json;
    if (typeof json === "string") {
      const compiled = compileTemplate(json, names, report);
      const render = compiled.typed ?? compiled.text;
      if (!dropBlank) return render;
      return (cells) => {
        const rendered = render(cells);
        return typeof rendered === "string" && rendered.trim() === "" ? undefined : rendered;
      };
    }
    const members = Object.entries(json as JsonObject).map(([key, member]) => ({
      key,
      render: value(member, dropBlank, dropBlank),
    }));
    return (cells) => {
      const rendered: Json[] | JsonObject = Array.isArray(json) ? [] : {};
      let emptied = true;
      for (const { key, render } of members) {
        const member = render(cells);
        if (member === undefined) continue;
        emptied = false;
        if (Array.isArray(rendered)) rendered.push(member);
        else rendered[key] = member;
      }
      return emptied && dropEmptied ? undefined : rendered;
    };
  }

  return {
    width: columns.length,
    text,
    condition(template: string): (cells: Cell[]) => boolean {
      const render = text(template);
      return (cells) => !/^\s*(?:false\s*)?$/i.test(render(cells));
    },
    value: (json, { dropBlank }) => value(json, dropBlank, false),
    column: (name) => names.resolve(name, report),
    columnsIn(json: Json | undefined): string[] {
      const references = templatesIn(json).flatMap((template) => scanTemplate(template, names, () => {}).references);
      return [...new Set(references.flatMap(({ column }) => names.columns[column] ?? []))];
    },
  };
}

/** The names that the templates in a value seem to use, for when the header is yet to be found. */
export function namesIn(json: unknown): string[] {
  const found = new Set<string>();
  const none = new ColumnNames([]);
  for (const template of templatesIn(json)) {
    scanTemplate(template, none, ({ column }) => column !== undefined && found.add(column));
  }
  return [...found];
}

export function holdsTemplate(json: unknown): boolean {
  return templatesIn(json).length > 0;
}

function templatesIn(json: unknown): string[] {
  if (typeof json === "string") return isTemplate(json) ? [json] : [];
  return Array.isArray(json) || isJsonObject(json) ? Object.values(json).flatMap(templatesIn) : [];
}
