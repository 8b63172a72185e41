import { isJsonObject, type Json } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { ColumnNames } from "../column-names.ts";
import { compileTemplate } from "../liquid/compile-template.ts";
import { constantTag } from "../liquid/constants.ts";
import type { Span } from "../liquid/cursor.ts";
import { isTemplate, scanTemplate } from "../liquid/scan-template.ts";
import { excerpt, TemplateError } from "../template-error.ts";

const NAME = /^(?!(?:true|false|nil|null|empty|blank|not|forloop)$)[\p{L}_](?:[\p{L}\p{N}_-]{0,62}[\p{L}\p{N}_])?$/iu;
/** Each use of a var copies it, and a plan holds all the copies. */
const MAX_BOUND_CHARACTERS = 50_000_000;
const TRIMS = /^\{\{-|-\}\}\s*$/;
/** An output that looks a value up, with no filter. */
const ENTRY = /^\{\{-?([^|.[]+[.[][^|]*?)-?\}\}\s*$/;
const LITERAL_NAME = /-?\d+(?:\.\d+)?|true|false|nil|null|empty|blank/g;

/** A name in a template. One that a local of the same name starts from has no span. */
interface Use {
  name: string;
  span: Span | undefined;
}

interface Edit {
  span: Span;
  text: string;
}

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
  readonly #vars: ReadonlyMap<string, Json>;
  readonly #aliases: ReadonlyMap<string, Alias>;
  readonly #bindings: Bindings;
  readonly #names: ColumnNames;

  constructor(vars: ReadonlyMap<string, Json>, bindings: Bindings, aliases: ReadonlyMap<string, Alias> = new Map()) {
    this.#vars = vars;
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
    const { parts, references, constants } = scanTemplate(template, this.#names, () => {});
    if (references.length === 0 || constants.size > 0) return template;
    this.#bindings.templates.push({ source: template, names: this.#names });
    const edits: Edit[] = [];
    const all = references.map(({ column, span }): Use => ({ name: this.#names.columns[column] as string, span }));
    const written = new Set<Use>();
    const inOutputs = new Set(parts.flatMap((part) => (part.kind === "output" ? all.slice(...part.references) : [])));
    for (const part of parts) {
      if (part.kind !== "output") continue;
      const inside = all.slice(...part.references);
      const text = inside.length > 0 ? this.#outputAsText(template.slice(...part.span), inside) : undefined;
      if (text === undefined) {
        // A tag may be what asks whether the entry is there.
        const isGuarded = all.some((use) => !inOutputs.has(use) && inside.some(({ name }) => name === use.name));
        if (inside.length > 0 && !isGuarded) this.#requireEntry(template.slice(...part.span), inside);
        continue;
      }
      edits.push({ span: part.span, text: this.#bindings.count(text) });
      for (const use of inside) written.add(use);
    }
    const uses = all.filter((use) => !written.has(use));
    const renamed = uses.flatMap((use) => this.#aliasEdit(template, use) ?? []);

    let [body, at] = ["", 0];
    for (const { span, text } of edits.concat(renamed).sort((a, b) => a.span[0] - b.span[0]))
      [body, at] = [body + template.slice(at, span[0]) + text, span[1]];
    body += template.slice(at);
    const tags = this.#bindings.count(this.#tagsFor(uses));
    return tags === "" ? body : (constantText(tags, body) ?? tags + body);
  }

  /** Only text that means itself whatever stands beside it. A `{%-` would take the spaces at its end. */
  #outputAsText(output: string, uses: Use[]): string | undefined {
    const text = TRIMS.test(output) ? undefined : constantText(this.#tagsFor(uses), output);
    return text === text?.trim() && !text?.endsWith("{") ? text : undefined;
  }

  /** An entry that a var lacks would be blank in every row. */
  #requireEntry(output: string, uses: Use[]): void {
    const path = ENTRY.exec(output)?.[1];
    if (!path || !constantText(this.#tagsFor(uses), `{% if ${path} == nil %}missing{% endif %}`)) return;
    const key = uses.map(({ name }) => name).find((name) => typeof this.#vars.get(name) !== "object");
    const when = key === undefined ? "" : ` when ${key} is ${excerpt(String(this.#vars.get(key)))}`;
    const message = `${output} finds no entry${when}, so it would be blank in every row. Add the entry, or say what stands in for it with | default: "…".`;
    throw new RowmillError("invalid_var", message);
  }

  #aliasEdit(template: string, { name, span }: Use): Edit | undefined {
    // In another case it may be the input's: {{Title}} beside a step called title.
    const alias = span && !this.#vars.has(name) ? this.#aliases.get(template.slice(...span)) : undefined;
    if (!span || alias === undefined) return undefined;
    if (alias instanceof RowmillError) throw alias;
    this.#bindings.aliases.add(name);
    return { span, text: alias };
  }

  #tagsFor(uses: Use[]): string {
    const names = new Set(uses.map(({ name }) => name));
    return [...names]
      .flatMap((name) => (this.#vars.has(name) ? constantTag(name, this.#vars.get(name) as Json) : []))
      .join("");
  }
}

/** What a template renders, if it reads no column and text can stand for it. A loop over a table then runs once. */
function constantText(tags: string, body: string): string | undefined {
  // `{{2024}}` is a column if the input has one of that name.
  const columns = new ColumnNames([...new Set(body.match(LITERAL_NAME))]);
  const { references, constants } = scanTemplate(tags + body, columns, () => {});
  let isOpen = references.some(({ column }) => !constants.has(column));
  const compiled = compileTemplate(tags + body, columns, () => {
    isOpen = true;
  });
  if (isOpen || compiled.typed) return undefined;
  try {
    const text = compiled.text([]);
    // `params` and `images` leave out a blank only when a template made it.
    return text.trim() === "" || isTemplate(text) ? undefined : text;
  } catch (error) {
    if (error instanceof TemplateError) return undefined;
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
