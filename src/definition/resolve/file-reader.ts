import { z } from "zod";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { adviceOf, advise, reworded } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { stepSchema } from "../job-schema.ts";
import { isTemplate } from "../liquid/scan-template.ts";
import { excerpt } from "../template-error.ts";
import { type FileRef, type FileUse, fileUseOf, isFileRef } from "../written-job.ts";
import { readFileValue } from "./read-file-value.ts";
import { asData, type Scope } from "./scope.ts";

/** Of each file that a `{ file }` names. Every plan holds what is read from it. */
export const MAX_NAMED_FILE_BYTES = 5_000_000;

/** The files that a job may name. */
export interface JobFiles {
  /** Throws for a file that is missing, too large, or not the job's to read. */
  find(name: string): Promise<InputFile>;
  has(name: string): boolean;
}

const PROSE_FILE = String.raw`\.(?:md|markdown|mdx|txt|text|prompt|liquid|j2|jinja2?|tmpl|tpl|rst|rtf|docx?|odt)`;
const ANY_FILE = String.raw`(?:${PROSE_FILE}|\.(?:json|ya?ml|csv|tsv|xlsx|xml|html?|pdf))`;
/** How other programs name a file, and how a job file does when that is typed as text. */
const FILE_WRAPPING = /^(?:@|<\s*|\{?\s*"?file"?\s*[:=]\s*["']?)(.*?)["']?\s*\}?$/i;
const FILE_NAME = new RegExp(String.raw`^(?:[\p{L}\p{N}_.~:/\\-]+|(?:\.{0,2}|~|[a-z]:)[/\\].*)${ANY_FILE}$`, "iu");
const PROSE_FILE_NAME = new RegExp(`${PROSE_FILE}$`, "i");
const MAX_NAME_CHARACTERS = 255;

/** Puts what files hold in the place of each `{ file }`. */
export class FileReader {
  readonly #files: JobFiles;
  /** So that the steps of one `for_each` see the same content. */
  readonly #values = new Map<FileUse | "var" | z.core.$ZodType, Map<string, Promise<Json>>>();

  constructor(files: JobFiles) {
    this.#files = files;
  }

  /** `place` is the key that names the file. */
  async read({ file: name }: FileRef, use: FileUse | "var", place: string): Promise<Json> {
    const kind = typeof use === "object" ? use.listOf : use;
    const known = this.#values.get(kind) ?? new Map<string, Promise<Json>>();
    const value = known.get(name) ?? this.#files.find(name).then((file) => readFileValue(file, use));
    this.#values.set(kind, known.set(name, value));
    return value.catch((error: unknown) => {
      if (!(error instanceof RowmillError)) throw error;
      // A table reader's remedy is a setting of the job's input, which would do nothing for this file.
      const told = /encoding|header_row|sheet/.test(error.remedy ?? "") ? withoutRemedy(error) : error;
      throw new RowmillError(error.code, adviceOf(told, `${place}: `));
    });
  }

  /** A var's value. Text ends as it would in a file, so that it can move to one. */
  async ofVar(value: unknown, place: string): Promise<Json> {
    if (isFileRef(value)) return this.read(value, "var", place);
    if (typeof value === "string") {
      if (PROSE_FILE_NAME.test(value) && this.#files.has(value)) throw nameAsText(place, value);
      return value.endsWith("\n") ? value.trimEnd() || value : value;
    }
    return (await mapMembers(value, (member, key) => this.ofVar(member, `${place}.${key}`))) as Json;
  }

  /** Some or all keys of a step. A file's name may read the scope's vars. */
  ofStep(step: object, scope: Scope): Promise<object> {
    const fill = async (value: unknown, schema: z.core.$ZodType, path: PropertyKey[]): Promise<unknown> => {
      const use = typeof path.at(-1) === "string" ? fileUseOf(schema) : undefined;
      if (use === "schema" && isJsonObject(value) && typeof value.file === "string" && !isFileRef(value))
        throw new RowmillError("invalid_file", "schema has other keys beside file. Put them in that file.");
      if (!use || !isFileRef(value)) {
        return mapMembers(value, async (member, key) => {
          const inner = memberSchema(schema, key, Array.isArray(value));
          return inner ? fill(member, inner, [...path, Array.isArray(value) ? Number(key) : key]) : member;
        });
      }
      const [file, place] = [scope.text(value.file), z.core.toDotPath(path)];
      if (!isTemplate(file)) {
        const content = await this.read({ file }, use, place);
        // A check's list holds templates where it is written in the job, and a file's lines are data.
        return path[0] === "checks" && path.length > 1 && typeof use === "object" ? asData(content) : content;
      }
      const message = `${place}: ${excerpt(value.file)} is read once for all rows, so its name may hold vars and no columns. Read each file into a var, and choose between those.`;
      throw new RowmillError("invalid_file", message);
    };
    return fill(step, stepSchema, []) as Promise<object>;
  }

  /** Throws if the model would be sent a file's name as all of its prompt, or of its system prompt, or a check would look for it. */
  refuseNameAsText(step: { system?: unknown; prompt?: unknown; checks?: unknown }): void {
    for (const check of [step.checks].flat().filter(isJsonObject)) {
      for (const key of ["banned", "contains"]) {
        const name = check[key];
        if (typeof name !== "string" || name.length > MAX_NAME_CHARACTERS || !FILE_NAME.test(name)) continue;
        const fact = `${key} is only a file's name, and answers would be searched for that name. To read its list, write { file: ${name} }.`;
        if (key === "banned" || this.#files.has(name)) throw new RowmillError("file_name_as_text", fact);
      }
    }
    for (const key of ["system", "prompt"] as const) {
      const text = typeof step[key] === "string" ? step[key].trim() : "";
      if (text.length > MAX_NAME_CHARACTERS || text.includes("\n") || isTemplate(text)) continue;
      const name = FILE_WRAPPING.exec(text)?.[1] ?? text;
      if (FILE_NAME.test(name) || (name !== "" && this.#files.has(name))) throw nameAsText(key, name);
    }
  }
}

function nameAsText(place: string, name: string): RowmillError {
  const fact = `${place} is only a file's name, and the model would be sent that name. To send what the file holds, write { file: ${name} }.`;
  return new RowmillError("file_name_as_text", /^(system|prompt)$/.test(place) ? advise(fact, "name_file") : fact);
}

function withoutRemedy(error: RowmillError): string {
  return `${reworded(error, {})} Save it as UTF-8, with its header in the first row.`;
}

function memberSchema(schema: z.core.$ZodType, key: string, isItem: boolean): z.core.$ZodType | undefined {
  if (schema instanceof z.ZodOptional) return memberSchema(schema.unwrap(), key, isItem);
  if (schema instanceof z.ZodUnion)
    return schema.options.map((option) => memberSchema(option, key, isItem)).find(Boolean);
  // A list of one may be written without its brackets.
  if (schema instanceof z.ZodArray) return isItem ? schema.element : memberSchema(schema.element, key, false);
  return schema instanceof z.ZodObject && Object.hasOwn(schema.shape, key) ? schema.shape[key] : undefined;
}

async function mapMembers(value: unknown, map: (member: unknown, key: string) => Promise<unknown>): Promise<unknown> {
  if (!Array.isArray(value) && !isJsonObject(value)) return value;
  const members: [string, unknown][] = [];
  for (const [key, member] of Object.entries(value)) members.push([key, await map(member, key)]);
  return Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
}
