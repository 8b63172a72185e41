import { didYouMean } from "../../problems/did-you-mean.ts";
import { ColumnNames, type TemplateProblem } from "../column-names.ts";
import { excerpt } from "../template-error.ts";
import { type Constant, splitConstants } from "./constants.ts";
import { Cursor, type Span } from "./cursor.ts";
import { type Expression, ExpressionReader, type Reference, Unreadable, variableName } from "./read-expression.ts";

export type Part =
  | { kind: "text"; text: string }
  /** `column` is set for an output that is a column and nothing more. `references` are the numbers of its own. */
  | ({ kind: "output"; column?: number; span: Span; references: Span } & Expression)
  | ({ kind: "tag" } & Expression);

export interface ScannedTemplate {
  parts: Part[];
  references: Reference[];
  /** By the numbers that references have for them, which follow those of the columns. */
  constants: Map<number, Constant>;
}

const MAX_TEMPLATE_CHARACTERS = 1_000_000;

const TEST_TAGS = ["if", "elsif", "unless", "case"];
const BARE_TAGS = ["else", "endif", "endunless", "endcase", "endfor", "endcapture", "break", "continue"];
const TAGS = [...TEST_TAGS, ...BARE_TAGS, "when", "for", "assign", "capture", "raw", "comment"];
const RAW_ADVICE = "Text that only looks like a template goes between {% raw %} and {% endraw %}.";

export function isTemplate(text: string): boolean {
  return text.includes("{{") || text.includes("{%");
}

/** Splits a template into text, outputs and tags, and finds its columns. It does not load Liquid. */
export function scanTemplate(
  template: string,
  names: ColumnNames,
  report: (problem: TemplateProblem) => void,
): ScannedTemplate {
  const { constants: carried, body } = splitConstants(template);
  const constants = new Map(carried.map((constant, at) => [names.columns.length + at, constant]));
  const all = carried.length > 0 ? new ColumnNames([...names.columns, ...carried.map(({ name }) => name)]) : names;
  if (body.length <= MAX_TEMPLATE_CHARACTERS) return { ...new Scanner(body, all, report).scan(), constants };
  const message = `A template has ${body.length} characters, and the limit is ${MAX_TEMPLATE_CHARACTERS}.`;
  report({ code: "template_too_large", message });
  return { parts: [], references: [], constants };
}

class Scanner {
  readonly #parts: Part[] = [];
  readonly #loopVariables: string[] = [];
  readonly #cursor: Cursor;
  readonly #reader: ExpressionReader;
  readonly #names: ColumnNames;
  readonly #report: (problem: TemplateProblem) => void;

  constructor(template: string, names: ColumnNames, report: (problem: TemplateProblem) => void) {
    this.#cursor = new Cursor(template);
    this.#reader = new ExpressionReader(this.#cursor, names, report);
    this.#names = names;
    this.#report = report;
  }

  scan(): Omit<ScannedTemplate, "constants"> {
    const cursor = this.#cursor;
    for (;;) {
      const text = cursor.take(/.*?(?=\{[{%]|$)/sy)?.[0] ?? "";
      const start = cursor.at;
      const opener = cursor.take(/\{[{%]/y)?.[0];
      const trims = cursor.peek(/-/y) && !this.#reader.knownName("alone", true) && cursor.take(/-/y);
      this.#addText(trims ? text.trimEnd() : text);
      if (!opener) return { parts: this.#parts, references: this.#reader.references };
      try {
        if (opener === "{{") this.#output(start);
        else this.#tag();
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        cursor.at = start + opener.length;
        cursor.take(/.*?(?:[}%]\}|(?=\{[{%])|$)/sy);
        const markup = cursor.text.slice(start, cursor.at);
        const fact = markup.endsWith(opener === "{{" ? "}}" : "%}") ? "is not valid Liquid" : "is not closed";
        this.#report({ code: "invalid_template", message: `${excerpt(markup)} ${fact}. ${RAW_ADVICE}` });
      }
    }
  }

  #addText(text: string): void {
    if (text !== "") this.#parts.push({ kind: "text", text });
  }

  #expect(pattern: RegExp): string {
    const match = this.#cursor.take(pattern);
    if (!match) throw new Unreadable();
    return match[1] ?? "";
  }

  #output(start: number): void {
    const first = this.#reader.references.length;
    const expression = this.#reader.expression("alone");
    this.#expect(/\s*(?:-\}\}\s*|\}\})/y);
    const { references } = this.#reader;
    const bare = expression.source === variableName(references.length - 1) ? references.at(-1) : undefined;
    if (bare) bare.as = "text";
    this.#parts.push({
      kind: "output",
      column: bare?.column,
      span: [start, this.#cursor.at],
      references: [first, references.length],
      ...expression,
    });
  }

  #tag(): void {
    const name = this.#expect(/\s*(\w+|#)/y);
    if (name === "raw") this.#addText(this.#expect(/\s*-?%\}(.*?)\{%-?\s*endraw\s*(?:-%\}\s*|%\})/sy));
    else if (name === "comment") this.#expect(/.*?\{%-?\s*endcomment\s*(?:-%\}\s*|%\})/sy);
    else if (name === "#") this.#expect(/.*?(?:-%\}\s*|%\})/sy);
    else if (TAGS.includes(name)) {
      const { source, filters } = this.#tagArguments(name);
      this.#expect(/\s*(?:-%\}\s*|%\})/y);
      this.#parts.push({ kind: "tag", source: `${name} ${source}`, filters });
    } else {
      this.#expect(/.*?%\}/sy);
      this.#report({ code: "unknown_tag", message: `Templates have no {% ${name} %}.${didYouMean(name, TAGS)}` });
    }
  }

  #tagArguments(tag: string): Expression {
    const reader = this.#reader;
    if (TEST_TAGS.includes(tag)) return reader.expression("alone");
    if (tag === "when") {
      // A cell is text, so `when 1` must also match "1".
      const { source, filters } = reader.expression("list");
      const numbers = source.match(/(?<=^|, |or )-?[\d.]+(?= ,| or|$)/g) ?? [];
      return { source: [source, ...numbers.map((number) => `"${number}"`)].join(", "), filters };
    }
    if (tag === "endfor" && this.#loopVariables.length > 0) {
      for (const local of this.#loopVariables.splice(-2)) reader.locals.splice(reader.locals.lastIndexOf(local), 1);
    }
    if (BARE_TAGS.includes(tag)) return { source: "", filters: [] };

    const local = this.#expect(/\s+([\p{L}_][\p{L}\p{N}_]*)/uy);
    if (tag === "for") {
      this.#expect(/\s+in\s/y);
      const { source, filters } = reader.expression("alone");
      // Liquid would pass over the filters in silence.
      if (filters.length > 0) {
        const message = "{% for %} takes no filters. Make the list first: {% assign list = Tags | split: ',' %}.";
        this.#report({ code: "invalid_template", message });
      }
      reader.locals.push(local, "forloop");
      this.#loopVariables.push(local, "forloop");
      return { source: `${local} in ${source}`, filters };
    }
    if (tag === "assign") this.#expect(/\s*=/y);
    const value = tag === "assign" ? reader.expression("alone") : undefined;
    this.#declare(local);
    return value ? { source: `${local} = ${value.source}`, filters: value.filters } : { source: local, filters: [] };
  }

  /** A local with a column's name starts as that cell, since a row may skip the branch that assigns it. */
  #declare(local: string): void {
    const column = this.#reader.locals.includes(local) ? undefined : this.#names.exact(local);
    this.#reader.locals.push(local);
    if (column === undefined) return;
    this.#parts.unshift({
      kind: "tag",
      source: `assign ${local} = ${this.#reader.refer(column, "value")}`,
      filters: [],
    });
  }
}
