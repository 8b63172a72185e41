import { isObject } from "../http/fields.ts";

const LIST_START = /one of these (\d+) lines:\n/;

let last = { system: "", schemaJson: "", narrowed: "" };

/** A model heeds a list in its system text: the schema's `choice` is narrowed to those lines, as if they were its enum. */
export function withListedChoices(schemaJson: string, system: string): string {
  if (system === last.system && schemaJson === last.schemaJson) return last.narrowed;
  const start = LIST_START.exec(system);
  const schema = start && JSON.parse(schemaJson);
  if (!start || !isObject(schema.properties?.choice)) return schemaJson;
  schema.properties.choice.enum = system.slice(start.index + start[0].length).split("\n", Number(start[1]));
  last = { system, schemaJson, narrowed: JSON.stringify(schema) };
  return last.narrowed;
}
