import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { isJsonObject, type Json, JsonText } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { asJson, cellValue, textOf } from "./values.ts";

const OPENING = /\{% var ([\p{L}\p{N}_-]+) = /uy;
const CLOSING = " %}";
/** JSON has these only inside its strings. Escaped, they leave nothing that looks like a tag or a filter. */
const MARKUP = /[%|]|\{(?=\{)/g;

/** A var as a template carries it. It is read as a cell is, and is parsed once however many rows read it. */
export class Constant {
  readonly name: string;
  readonly json: string;
  #read: { text: string; value: Json | undefined } | undefined;

  constructor(name: string, json: string) {
    this.name = name;
    this.json = json;
  }

  read(): { text: string; value: Json | undefined } {
    if (this.#read) return this.#read;
    const json = asJson(this.json);
    const cell: Cell = typeof json === "string" ? json : new JsonText(stringifyJson(json));
    this.#read = { text: cellText(cell), value: cellValue(cell) };
    noteLists(this.#read.value);
    return this.#read;
  }
}

/** Tags of this form open a template whose vars cannot be written into its text. Plans store them. */
export function constantTag(name: string, value: Json): string {
  const escaped = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  return `{% var ${name} = ${stringifyJson(value).replace(MARKUP, escaped)}${CLOSING}`;
}

export function splitConstants(template: string): { constants: Constant[]; body: string } {
  const constants: Constant[] = [];
  for (let at = 0; ; ) {
    OPENING.lastIndex = at;
    const name = OPENING.exec(template)?.[1];
    const end = name === undefined ? -1 : template.indexOf(CLOSING, OPENING.lastIndex);
    if (name === undefined || end < 0) return { constants, body: template.slice(at) };
    constants.push(new Constant(name, template.slice(OPENING.lastIndex, end)));
    at = end + CLOSING.length;
  }
}

/** For each list in a constant: by a field's name, its rows by that field's text. */
const indexes = new WeakMap<object, Map<string, Map<string, Json[]> | undefined>>();

function noteLists(value: Json | undefined): void {
  if (Array.isArray(value)) indexes.set(value, new Map());
  else if (isJsonObject(value)) Object.values(value).forEach(noteLists);
}

/** The rows of a constant list whose `field` has the text of `wanted`. Nothing for any other list, or a field that it lacks. */
export function rowsWith(list: unknown, field: unknown, wanted: unknown): Json[] | undefined {
  const byField = Array.isArray(list) ? indexes.get(list) : undefined;
  if (!byField || typeof field !== "string") return undefined;
  if (!byField.has(field)) byField.set(field, indexBy(list as Json[], field));
  const index = byField.get(field);
  return index && (index.get(textOf(wanted)) ?? []);
}

function indexBy(rows: Json[], field: string): Map<string, Json[]> | undefined {
  const fieldOf = (row: Json): Json | undefined =>
    isJsonObject(row) && Object.hasOwn(row, field) ? row[field] : undefined;
  if (rows.every((row) => fieldOf(row) === undefined)) return undefined;
  const index = new Map<string, Json[]>();
  for (const row of rows) {
    const text = textOf(fieldOf(row));
    const found = index.get(text) ?? [];
    if (found.push(row) === 1) index.set(text, found);
  }
  return index;
}
