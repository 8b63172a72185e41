import { z } from "zod";
import type { JsonObject } from "../json/json.ts";
import { PROVIDER_NAME, PROVIDER_NAMES } from "./provider-names.ts";

const OUTPUT_FORMATS = [
  "csv",
  "tsv",
  "xlsx",
  "json",
  "jsonl",
  "parquet",
  "merchant",
  "merchant-xml",
  "meta",
  "shopify",
  "woocommerce",
  "report",
] as const;

const jsonObject = z.record(z.string(), z.unknown()) as unknown as z.ZodType<JsonObject, JsonObject>;
/** Apart from `jsonObject`, since a `{ file }` may stand for it. */
export const answerSchema = jsonObject.clone();
const oneOrMore = z.union([z.string(), z.array(z.string())]);
const count = z.int().positive();

const price = z
  .strictObject({ input: z.number().nonnegative(), output: z.number().nonnegative().optional() })
  .optional()
  .describe("In USD per million tokens: the batch price, where the provider has Batch.");

/** Apart from other text, since it is typed in any case and no `{ file }` stands for it. */
export const providerName = z
  .string()
  .regex(PROVIDER_NAME, { error: "a name in letters, digits and _, such as openai or llama_cpp" });
const provider = providerName
  .optional()
  .describe(
    `${PROVIDER_NAMES.join(", ")}, or any NAME with a NAME_BASE_URL. Inferred from the model's name where that is clear.`,
  );
const mode = z.enum(["batch", "flex", "live"]).optional().describe("Default: batch, where the provider has it.");

/** The model that judges or repairs. */
const otherModel = {
  provider,
  mode,
  model: z.string().min(1).optional().describe("Default: the step's own."),
  max_output_tokens: count.optional(),
  params: jsonObject.optional(),
  price,
};

const checkSchema = z.strictObject({
  contains: oneOrMore.optional().describe("Words that the answer must have. A blank one is not asked for."),
  numbers_from: z.string().optional().describe("The text that each number in the answer must come from."),
  banned: oneOrMore.optional().describe("Words and phrases that the answer must not have."),
  max_length: count.optional().describe("In characters."),
  that: z.string().optional().describe("A template that must not render blank or false."),
  function: z.string().optional().describe("Set by the library, for a check that a program gives as a function."),
  judge: z.string().optional().describe("A question about the answer, to which a model must say yes."),
  ...otherModel,
  field: z.string().optional().describe("The field of the schema to check. Default: all of the answer."),
  say: z.string().optional().describe("The message when it fails, which a repair is also told."),
});

export const stepSchema = z.strictObject({
  provider,
  kind: z.enum(["text", "image", "embedding"]).optional().describe("Default: text."),
  model: z.string().min(1).optional().describe("For Azure, the batch deployment."),
  format: z.string().min(1).optional().describe("A Sume Format, as handle/slug."),
  mode,
  endpoint: z.enum(["responses", "chat"]).optional().describe("For OpenAI text. Default: responses."),
  when: z.string().optional().describe("Rows where this renders blank or false are skipped, at no cost."),
  system: z.string().optional(),
  examples: z
    .array(z.strictObject({ prompt: z.string(), answer: z.union([z.string(), jsonObject]) }))
    .optional()
    .describe("Turns that come before the row's own. With a schema, an answer is an object that fits it."),
  prompt: z.string().optional().describe("A Liquid template over the row's columns."),
  images: oneOrMore.optional().describe("Each a URL, a local path, file:ID or asset:ID. Blank ones are left out."),
  files: oneOrMore.optional().describe("PDFs, each a URL, a local path or file:ID. Blank ones are left out."),
  schema: answerSchema.optional().describe("JSON Schema of the answer. Each top-level field becomes a column."),
  choose_from: z
    .array(z.string())
    .optional()
    .describe("The lines that the result is one of. Paths such as A > B > C are chosen in up to three rounds."),
  input: jsonObject.optional().describe("A Sume run's input."),
  max_output_tokens: count.optional().describe("The most tokens in one answer, reasoning included."),
  params: jsonObject.optional().describe("The provider's own fields. Blank ones are left out."),
  concurrency: z
    .number()
    .optional()
    .describe("The most live calls at once. On Sume, runs at once in each queue, 1 to 16."),
  cache: z.boolean().optional().describe("Whether to mark what requests share for caching. Default: true."),
  max_attempts: count.max(100).optional().describe("Tries for a row that meets provider faults. Default: 3."),
  share_identical: z.boolean().optional().describe("Rows with the same request share one answer. Default: false."),
  group_by: oneOrMore
    .optional()
    .describe("One request for each group of rows that agree in these columns or templates."),
  checks: z.array(checkSchema).optional().describe("An answer that breaks one fails with check_failed."),
  repair: z
    .strictObject({ rounds: z.int().min(0).max(5).optional().describe("Default: 1."), ...otherModel })
    .optional()
    .describe("Sends a failed answer back with the complaint."),
  price,
  limits: z
    .strictObject({
      max_rows: count.optional().describe("Requests in one batch."),
      max_bytes: count.optional().describe("Bytes in one batch."),
      max_queued_tokens: count.optional().describe("Input tokens over all open batches of the model."),
      max_open_batches: count.optional(),
    })
    .optional(),
});

const outputSchema = z.strictObject({
  path: z.string().min(1).describe("A file, - for standard output, or bubble:TYPE."),
  format: z.enum(OUTPUT_FORMATS).optional().describe("Default: by the path's extension."),
  mode: z.enum(["supplemental", "primary"]).optional().describe("For feeds. Default: supplemental."),
  columns: z.record(z.string(), z.string()).optional().describe("Templates over the input and result columns."),
  replace: z.record(z.string(), z.string()).optional().describe("Templates for the input columns that get new values."),
  when: z.string().optional().describe("Rows where this renders blank or false are left out."),
  raw_cells: z.boolean().optional().describe("For CSV and TSV: no apostrophe before a cell that looks like a formula."),
});

export const jobSchema = z.strictObject({
  name: z.string().min(1).optional().describe("The job's name in the ledger. Default: the file's name."),
  input: z
    .string()
    .min(1)
    .optional()
    .describe("A data file, a URL, - for standard input, or bubble:TYPE. Paths are relative to the job file."),
  constraints: z
    .array(
      z.strictObject({ key: z.string().min(1), constraint_type: z.string().min(1), value: z.unknown().optional() }),
    )
    .optional()
    .describe("For an input in Bubble: only the Things that meet these, as its Data API takes them."),
  encoding: z.string().optional(),
  delimiter: z.string().optional(),
  sheet: z.string().optional(),
  header_row: count.optional(),
  key: oneOrMore.optional().describe("The column, or columns, that identify a row."),
  budget_usd: z.number().nonnegative().optional().describe("The most this job may spend over all its runs."),
  monthly_budget_usd: z
    .number()
    .nonnegative()
    .optional()
    .describe("The most it may spend in one calendar month, by UTC."),
  images_dir: z.string().optional().describe("The folder that local images must be in. Default: the job's."),
  steps: z.record(z.string().min(1), stepSchema).describe("Each step is one request per row."),
  media: z
    .strictObject({
      dir: z.string().optional().describe("A folder or s3://bucket/prefix. Default: media."),
      public_url: z.url({ protocol: /^https?$/ }).optional(),
    })
    .optional(),
  outputs: z.array(outputSchema).optional(),
});

export type Step = z.infer<typeof stepSchema>;
export type Check = z.infer<typeof checkSchema>;
export type Output = z.infer<typeof outputSchema>;
export type Job = z.infer<typeof jobSchema>;
