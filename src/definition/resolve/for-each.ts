import { z } from "zod";
import { isJsonObject, JsonText } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { textOf } from "../liquid/values.ts";
import { topFields } from "../schema-forms.ts";
import { excerpt } from "../template-error.ts";
import { isFileRef } from "../written-job.ts";
import type { FileReader } from "./file-reader.ts";
import { type Alias, requireVarName } from "./scope.ts";

/** That the `for_each`s of one job make. Each is a request for every row. */
export const MAX_MADE_STEPS = 100;
const MAX_VALUE_CHARACTERS = 100;
const TEXTS = { listOf: z.string() };
/** The endings of a step's columns, other than its fields. */
const OWN_COLUMNS = ["", "_status", "_error", "_media", "_run_id"];

/** One of the steps that a written step makes. A step with no `for_each` makes itself. */
export interface Member {
  name: string;
  /** The written step's name. */
  base: string;
  /** By `for_each`'s variables. */
  values: Map<string, string>;
  step: unknown;
}

/** `room` is how many more steps `for_each` may make. */
export async function membersOf(base: string, written: unknown, files: FileReader, room: number): Promise<Member[]> {
  if (!isJsonObject(written)) return [{ name: base, base, values: new Map(), step: written }];
  const { for_each: lists = null, ...step } = written;
  let members: Member[] = [{ name: base, base, values: new Map(), step }];
  if (lists === null) return members;
  if (!isJsonObject(lists) || isFileRef(lists) || Object.keys(lists).length === 0)
    throw invalid("for_each must give each list a name, as in for_each: { lang: [de, fr] }.");
  for (const [variable, list] of Object.entries(lists)) {
    requireVarName(variable, "for_each");
    const place = `for_each.${variable}`;
    const values = valuesOf(isFileRef(list) ? await files.read(list, TEXTS, place) : list, place);
    if (members.length * values.length > room) {
      const message = `for_each makes over ${MAX_MADE_STEPS} steps in this job, and each is a request for every row. Shorten its lists, or split the job.`;
      throw new RowmillError("too_many_steps", message);
    }
    members = members.flatMap((member) =>
      values.map((value) => ({
        ...member,
        name: `${member.name}_${namePart(value)}`,
        values: new Map(member.values).set(variable, value),
      })),
    );
  }
  return members;
}

function valuesOf(list: unknown, place: string): string[] {
  if (!Array.isArray(list) || list.length === 0)
    throw invalid(`${place} must be a list of one value or more, such as [de, fr], or { file: NAME }.`);
  return list.map((value, index) => {
    if (typeof value === "object" && value !== null && !(value instanceof JsonText)) {
      const remedy = "Give a word here, and keep the rest in vars under that word, as in {{languages[lang]}}.";
      throw invalid(`${place}[${index}] must be text or a number, since it is part of a step's name. ${remedy}`);
    }
    const text = textOf(value);
    if (namePart(text) !== "" && text.length <= MAX_VALUE_CHARACTERS) return text;
    const rule = `needs a letter or a digit, and may have ${MAX_VALUE_CHARACTERS} characters`;
    throw invalid(`${place}[${index}] is ${excerpt(text)}. A value is part of a step's name, so it ${rule}.`);
  });
}

function invalid(message: string): RowmillError {
  return new RowmillError("invalid_for_each", message);
}

/** Steps' names are stored, so this must not change. With no dot or space in it, `--set` and templates can name it. */
function namePart(value: string): string {
  return (value.normalize().match(/[\p{L}\p{M}\p{N}]+(?:-[\p{L}\p{M}\p{N}]+)*/gu) ?? []).join("_");
}

/** In `reader`, the names that stand for the columns of other `for_each` steps' members which have its values. */
export function aliasesFor(reader: Member, all: Member[]): Map<string, Alias> {
  const aliases = new Map<string, Alias>();
  for (const { name, base, values, step } of all) {
    const variables = [...values.keys()];
    if (base === reader.base || values.size === 0 || !variables.every((each) => reader.values.has(each))) continue;
    const isMatch = variables.every((each) => reader.values.get(each) === values.get(each));
    const wanted = variables.map((each) => `${each} ${excerpt(reader.values.get(each) ?? "")}`).join(" and ");
    const fields = isJsonObject(step) && isJsonObject(step.schema) ? topFields(step.schema) : [];
    for (const ending of [...OWN_COLUMNS, ...fields.flatMap((field) => [`_${field}`, `_${field}_value`])]) {
      const alias = base + ending;
      if (isMatch) aliases.set(alias, name + ending);
      else if (!aliases.has(alias))
        aliases.set(alias, invalid(`{{${alias}}} has no result for ${wanted}. Add that to the for_each of "${base}".`));
    }
  }
  // A step that has the very name is what the name means.
  for (const { name } of all) aliases.delete(name);
  return aliases;
}
