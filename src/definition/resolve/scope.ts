import { isJsonObject, type Json } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { ColumnNames } from "../column-names.ts";
import { compileTemplate } from "../liquid/compile-template.ts";
import { constantTag } from "../liquid/constants.ts";
import { isTemplate, scanTemplate } from "../liquid/scan-template.ts";
import { textOf } from "../liquid/values.ts";
import { excerpt, TemplateError } from "../template-error.ts";

const NAME = /^(?!(?:true|false|nil|null|empty|blank|not|forloop)$)[\p{L}_](?:[\p{L}\p{N}_-]{0,62}[\p{L}\p{N}_])?$/iu;
/** Each use of a var copies it, and a plan holds all the copies. */
const MAX_BOUND_CHARACTERS = 50_000_000;
const NO_COLUMNS = new ColumnNames([]);

/** What the scopes of one job have been used for. */
export class Bindings {
  /** Each template as it was written, with the names that it was bound to. */
  readonly templates: { source: string; names: ColumnNames }[] = [];
  /** The names that were taken for a column of a `for_each` step. */
  readonly aliases = new Set<string>();
  #characters = 0;

  count(text: string): string {
    this.#characters += text.length;
    if (this.#characters <= MAX_BOUND_CHARACTERS) return text;
    const message = `With its vars and files filled in, the job has over ${MAX_BOUND_CHARACTERS} characters. Use a large var in fewer templates, or join its table to the input.`;
    throw new RowmillError("job_file_too_large", message);
  }
}

/** The column that an alias stands for, or why there is none. */
export type Alias = string | RowmillError;

export function requireVarName(name: string, place: string): void {
  if (NAME.test(name)) return;
  const message = `${place} has the name ${excerpt(name)}, which a template could not read. Use up to 64 letters, digits, _ and -, a letter first, and no word of Liquid's such as blank.`;
  throw new RowmillError("invalid_var", message);
}

/** The names that a step's or an output's templates may read besides columns. It makes those templates self-contained. */
export class Scope {
  readonly vars: ReadonlyMap<string, Json>;
  readonly #aliases: ReadonlyMap<string, Alias>;
  readonly #bindings: Bindings;
  readonly #names: ColumnNames;

  constructor(vars: ReadonlyMap<string, Json>, bindings: Bindings, aliases: ReadonlyMap<string, Alias> = new Map()) {
    this.vars = vars;
    this.#aliases = aliases;
    this.#bindings = bindings;
    this.#names = new ColumnNames([...new Set([...vars.keys(), ...aliases.keys()])]);
  }

  /** Binds every string of a value, at any depth. */
  value(json: unknown): unknown {
    return mapStrings(json, (text) => this.text(text));
  }

  /**
   * A template that renders as this one would. Wherever it can, that is the one that a person would have typed
   * without vars, so that moving text into a var changes no step. One that reads none comes back as it is.
   */
  text(template: string): string {
    if (this.#names.columns.length === 0 || !isTemplate(template)) return template;
    const { references, constants } = scanTemplate(template, this.#names, () => {});
    if (constants.size > 0) return template;
    // What stands in brackets is found before the name in front of it.
    references.sort((a, b) => (a.span?.[0] ?? 0) - (b.span?.[0] ?? 0));
    const carried = new Set<string>();
    let [body, at] = ["", 0];
    for (const { column, span } of references) {
      const name = this.#names.columns[column] as string;
      const edit = span && this.#edit(template, name, span);
      if (edit) [body, at] = [body + template.slice(at, edit.from) + this.#bindings.count(edit.text), edit.to];
      else if (this.vars.has(name)) carried.add(name);
    }
    if (at === 0 && carried.size === 0) return template;
    this.#bindings.templates.push({ source: template, names: this.#names });
    body += template.slice(at);
    if (carried.size === 0) return body;
    const tags = [...carried].map((name) => this.#bindings.count(constantTag(name, this.vars.get(name) ?? null)));
    return folded(tags.join("") + body);
  }

  #edit(template: string, name: string, [from, to]: [number, number]): Edit | undefined {
    if (!this.vars.has(name)) {
      // In another case it may be the input's: {{Title}} beside a step called title.
      const alias = this.#aliases.get(template.slice(from, to));
      if (alias instanceof RowmillError) throw alias;
      if (alias) this.#bindings.aliases.add(name);
      return alias ? { from, to, text: alias } : undefined;
    }
    const opening = template.lastIndexOf("{{", from);
    const closing = template.indexOf("}}", to);
    const isBare = opening >= 0 && !`${template.slice(opening + 2, from)}${template.slice(to, closing)}`.trim();
    const text = isBare ? textOf(this.vars.get(name)) : "";
    return closing >= 0 && isPlainText(text) ? { from: opening, to: closing + 2, text } : undefined;
  }
}

interface Edit {
  from: number;
  to: number;
  text: string;
}

/** Whether text means itself whatever stands beside it. A `{%-` would take the spaces at its end. */
function isPlainText(text: string): boolean {
  return text !== "" && text === text.trim() && !isTemplate(text) && !text.endsWith("{");
}

/** What a template renders, if it reads no column and that is plain text. A loop over a table then runs once. */
function folded(template: string): string {
  let isOpen = false;
  const compiled = compileTemplate(template, NO_COLUMNS, () => {
    isOpen = true;
  });
  if (isOpen || compiled.typed) return template;
  try {
    const text = compiled.text([]);
    // `params` and `images` leave out a blank only when a template made it.
    return text.trim() === "" || isTemplate(text) ? template : text;
  } catch (error) {
    if (error instanceof TemplateError) return template;
    throw error;
  }
}

/** The value whose strings, taken as templates, render those of `json`. */
export function asData(json: Json | undefined): Json | undefined {
  return mapStrings(json, (text) => (isTemplate(text) ? `${constantTag("__data", text)}{{__data}}` : text)) as Json;
}

function mapStrings(json: unknown, map: (text: string) => string): unknown {
  if (typeof json === "string") return map(json);
  if (Array.isArray(json)) return json.map((item) => mapStrings(item, map));
  if (!isJsonObject(json)) return json;
  return Object.fromEntries(Object.entries(json).map(([key, member]) => [key, mapStrings(member, map)]));
}
