import type { ColumnNames, TemplateProblem } from "../column-names.ts";
import type { Cursor, Span } from "./cursor.ts";

/** A column that a template reads: as it is written, or as a value to test, filter or reach into. */
export interface Reference {
  column: number;
  as: "text" | "value";
  /** Where the template names it, if it does. */
  span?: Span;
}

export interface Expression {
  /** Liquid, in which each column has become a `variableName`. */
  source: string;
  filters: string[];
}

export function variableName(reference: number): string {
  return `__column${reference}`;
}

/** Thrown with the cursor at the place where the text stops making sense. */
export class Unreadable extends Error {}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const LITERAL = String.raw`${QUOTED}|-?\d+(?:\.\d+)?|true|false|nil|null|empty|blank`;
const OPERATOR = String.raw`\s*(?:[=!<>]=|[<>])|\s+(?:and|or|contains)(?=\s)`;
const LOOP_OPTION = String.raw`\s+(?:limit|offset)\s*:`;
const PROPERTY = String.raw`\.[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_?]|-(?![}%]))*`;
const END = String.raw`\s*(?:\||-?[}%]\})|${OPERATOR}|${LOOP_OPTION}|\s+reversed\b`;

function sticky(source: string): RegExp {
  return new RegExp(source, "ysu");
}

/** What may follow an operand, by where the operand stands. */
const FOLLOWERS = {
  alone: sticky(END),
  list: sticky(String.raw`${END}|\s*,`),
  range: sticky(String.raw`\s*(?:\.\.|\))`),
  index: sticky(String.raw`\s*\]`),
};
type Place = keyof typeof FOLLOWERS;

const NEXT = {
  literal: sticky(LITERAL),
  wholeLiteral: sticky(`(?:${LITERAL})$`),
  bracketedName: sticky(String.raw`\[\s*(${QUOTED})\s*\]`),
  property: sticky(PROPERTY),
  step: sticky(String.raw`${PROPERTY}|\[`),
  joiner: sticky(`${OPERATOR}|${LOOP_OPTION}`),
};

/**
 * Liquid's names cannot hold spaces, brackets or pipes, and headers do. So wherever an operand
 * may stand, this takes the longest text that names a column, and gives Liquid a plain variable.
 */
export class ExpressionReader {
  readonly references: Reference[] = [];
  /** The names that `assign`, `capture` and the open loops have made. */
  readonly locals: string[] = [];
  readonly #cursor: Cursor;
  readonly #names: ColumnNames;
  readonly #report: (problem: TemplateProblem) => void;

  constructor(cursor: Cursor, names: ColumnNames, report: (problem: TemplateProblem) => void) {
    this.#cursor = cursor;
    this.#names = names;
    this.#report = report;
  }

  /** Reads operands and filters for as long as they go on. */
  expression(place: "alone" | "list"): Expression {
    const cursor = this.#cursor;
    const filters: string[] = [];
    let source = this.#operand(place, true);
    for (;;) {
      const inList = place === "list" || filters.length > 0;
      const joiner = cursor.take(NEXT.joiner) ?? (inList ? cursor.take(/\s*,/y) : null);
      const filter = joiner ? null : cursor.take(/\s*\|\s*(\w+)(\s*:)?/y);
      const next = joiner ?? filter ?? cursor.take(/\s+reversed\b/y);
      if (!next) return { source, filters };
      source += ` ${next[0].trim()}`;
      if (filter?.[1]) filters.push(filter[1]);
      if (joiner || filter?.[2]) source += ` ${this.#operand(inList || filter ? "list" : "alone", false)}`;
    }
  }

  /** The longest name of a column or a local that stands at the cursor. */
  knownName(place: Place, leads: boolean, at: number = this.#cursor.at): string | undefined {
    const { text } = this.#cursor;
    const longest = Math.max(this.#names.maxTypedLength, ...this.locals.map((local) => local.length));
    for (let end = Math.min(text.length, at + longest); end > at; end--) {
      if (/\s/.test(text.charAt(end - 1))) continue;
      if (!this.#cursor.peek(FOLLOWERS[place], end) && !this.#cursor.peek(NEXT.step, end)) continue;
      const name = text.slice(at, end);
      NEXT.wholeLiteral.lastIndex = 0;
      // `{{2024}}` is the column of that name, but `truncate: 2024` is a number.
      if (NEXT.wholeLiteral.test(name)) {
        if (leads && this.#names.matches(name).length > 0 && !this.#cursor.peek(/\.\d/y, end)) return name;
        return undefined;
      }
      if (this.locals.includes(name) || this.#names.matches(name).length > 0) return name;
    }
    return undefined;
  }

  refer(column: number, as: Reference["as"], span?: Span): string {
    return variableName(this.references.push({ column, as, span }) - 1);
  }

  #operand(place: Place, leads: boolean): string {
    const cursor = this.#cursor;
    cursor.take(/\s*/y);
    const start = cursor.at;
    const name = this.knownName(place, leads);
    if (name !== undefined) {
      cursor.at += name.length;
      return this.locals.includes(name) ? name + this.#path() : this.#column(name, start);
    }
    const quoted = cursor.take(NEXT.bracketedName)?.[1];
    if (quoted) return this.#column(unquote(quoted), start);
    if (cursor.take(/not\s/y)) return `not ${this.#operand(place, leads)}`;
    const literal = cursor.peek(NEXT.literal)?.[0];
    if (literal && (/^["']/.test(literal) || cursor.peek(FOLLOWERS[place], cursor.at + literal.length))) {
      cursor.at += literal.length;
      // Liquid ends a tag at the first %}, even in quotes.
      return literal.replaceAll("%}", String.raw`%\}`);
    }
    if (place !== "range" && cursor.take(/\((?=[^}]*?\.\.)/y)) {
      const from = this.#operand("range", false) + this.#expect(/\s*\.\./y);
      return `(${from}${this.#operand("range", false)}${this.#expect(/\s*\)/y)}`;
    }
    return this.#column(this.#unknownName(place), start);
  }

  #unknownName(place: Place): string {
    const cursor = this.#cursor;
    const start = cursor.at;
    for (; !cursor.peek(FOLLOWERS[place]); cursor.at++) {
      if (cursor.peek(/$|\{[{%]|\}\}/y)) throw new Unreadable();
      // Vars are found before the columns are known, and `lang` in `Titles[lang]` may be one.
      if (cursor.at > start && cursor.peek(/\[/y) && this.knownName("index", false, cursor.at + 1)) break;
    }
    if (cursor.at === start) throw new Unreadable();
    return cursor.text.slice(start, cursor.at);
  }

  #column(name: string, start: number): string {
    const column = this.#names.resolve(name, this.#report);
    const span: Span = [start, this.#cursor.at];
    const path = this.#path();
    return column === undefined ? "nil" : this.refer(column, "value", span) + path;
  }

  #path(): string {
    let path = "";
    for (;;) {
      const property = this.#cursor.take(NEXT.property);
      if (property) path += property[0];
      else if (this.#cursor.take(/\[/y)) path += `[${this.#operand("index", false)}${this.#expect(/\s*\]/y)}`;
      else return path;
    }
  }

  #expect(pattern: RegExp): string {
    const match = this.#cursor.take(pattern);
    if (!match) throw new Unreadable();
    return match[0].trim();
  }
}

function unquote(quoted: string): string {
  const escapes: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
  return quoted
    .slice(1, -1)
    .replace(/\\(?:u([\da-f]{4})|(.))/gis, (_escape, hex: string | undefined, character: string) =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (escapes[character] ?? character),
    );
}
