import { z } from "zod";
import { isJsonObject } from "../json/json.ts";
import { answerSchema, type Job, jobSchema, providerName, type Step, stepSchema } from "./job-schema.ts";

const fileSchema = z
  .strictObject({ file: z.string().min(1) })
  .meta({ id: "File", description: "A file in the job's folder, or one that was uploaded for a served job." });

/** Stands in a job for what a file holds. */
export type FileRef = z.infer<typeof fileSchema>;

export function isFileRef(value: unknown): value is FileRef {
  return isJsonObject(value) && typeof value.file === "string" && Object.keys(value).length === 1;
}

/** What a file is read as: text, a JSON Schema, or a list of what a schema describes. */
export type FileUse = "text" | "schema" | { listOf: z.core.$ZodType };

/** Nothing for a key that takes no `{ file }`. Among those is any that takes free-form fields, where `file` may be one. */
export function fileUseOf(schema: z.core.$ZodType): FileUse | undefined {
  if (schema instanceof z.ZodOptional) return fileUseOf(schema.unwrap());

  if (schema instanceof z.ZodString) return schema === providerName ? undefined : "text";
  if (schema instanceof z.ZodArray) return { listOf: schema.element };
  if (!(schema instanceof z.ZodUnion)) return schema === answerSchema ? "schema" : undefined;
  const uses = schema.options.map(fileUseOf);
  return uses.includes(undefined) ? undefined : (uses.find((use) => typeof use === "object") ?? uses[0]);
}

/** The message of a value that is neither a `{ file }` nor what its key takes. Its first option's issues say why. */
export const NOR_A_FILE = "nor a file";

/** What a key takes in place, if `schema` is that of a key which also takes a `{ file }`. */
export function inPlaceOf(schema: z.core.$ZodType): z.core.$ZodType | undefined {
  return schema instanceof z.ZodUnion && schema.options[1] === fileSchema ? schema.options[0] : undefined;
}

/** The schema in which each key that can take a `{ file }` does, at any depth. */
function widened(schema: z.core.$ZodType, isKey: boolean): z.core.$ZodType {
  const { description } = z.globalRegistry.get(schema) ?? {};
  const described = (wider: z.ZodType): z.ZodType => (description ? wider.describe(description) : wider);
  if (schema instanceof z.ZodOptional) return described(z.optional(widened(schema.unwrap(), isKey)));
  if (isKey && fileUseOf(schema)) return z.union([widened(schema, false), fileSchema], { error: NOR_A_FILE });
  if (schema instanceof z.ZodArray) return schema.clone({ ...schema.def, element: widened(schema.element, false) });
  if (schema instanceof z.ZodUnion) return z.union(schema.options.map((option) => widened(option, false)));
  if (!(schema instanceof z.ZodObject)) return schema;
  const keys = Object.entries(schema.shape).map(([key, member]) => [key, widened(member, true)]);
  return described(z.strictObject(Object.fromEntries(keys)));
}

export const writtenStepSchema = (widened(stepSchema, false) as z.ZodObject).extend({
  for_each: z
    .record(z.string(), z.union([z.array(z.string()), fileSchema], { error: NOR_A_FILE }))
    .optional()
    .describe("Makes a step for each value, named <step>_<value>. Its templates read the value by its name."),
}) as unknown as z.ZodObject<{ [Key in keyof WrittenStep]-?: z.ZodOptional<z.ZodType<WrittenStep[Key]>> }>;

export const writtenJobSchema = jobSchema.extend({
  vars: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("Values that any template reads by name: text, a number, a list, an object or { file }."),
  steps: z.record(z.string().min(1), writtenStepSchema).describe("Each step is one request per row."),
});

type Widened<Value> = Value extends (infer Item)[]
  ? (Item extends object ? WithFiles<Item> : Item)[] | FileRef
  : Value extends string
    ? Value | (string extends Value ? FileRef : never)
    : Value;
type WithFiles<Keys> = { [Key in keyof Keys]: Widened<Keys[Key]> };

/** A step as people write it. Resolving turns it into one `Step` or several. */
export type WrittenStep = WithFiles<Step> & { for_each?: Record<string, (string | number | boolean)[] | FileRef> };

/** A job as people write it. Only `resolveJob` looks at what a `Job` lacks, so a plan depends on no file and no var. */
export type WrittenJob = Omit<Job, "steps"> & { vars?: Record<string, unknown>; steps: Record<string, WrittenStep> };
