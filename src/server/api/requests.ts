import { z } from "zod";
import { writtenJobSchema, writtenStepSchema } from "../../definition/written-job.ts";
import type { JsonObject } from "../../json/json.ts";
import { MAX_CHUNKS, MAX_PAGE_ROWS } from "../limits.ts";
import { rowStatusSchema } from "./row-replies.ts";

const flag = (meaning: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(meaning);
const rows = z.array(z.record(z.string(), z.unknown())) as unknown as z.ZodType<JsonObject[]>;
const budget_usd = writtenJobSchema.shape.budget_usd;
const chunk_count = z.int().positive().max(MAX_CHUNKS).optional().describe("How many chunks there are in all.");
const row_count = z
  .int()
  .positive()
  .optional()
  .describe("How many rows the chunks hold in all. A start with any other number is refused.");
const idempotency_key = z.string().max(1000).optional().describe("The same as the Idempotency-Key header.");
const webhook_url = z.string().max(4000).describe("Called once whenever the job finishes, pauses or is cancelled.");
const webhook_token = z.string().max(4000).optional().describe("Sent with each webhook as a bearer token.");
const yes = flag("Go ahead even where a budget is not consent enough.");
const edition = z
  .int()
  .optional()
  .describe("The job's, as you last saw it. If it has been edited since, the call is refused.");
const snapshot = z
  .string()
  .optional()
  .describe("The job's, as you last saw it. If its rows have changed since, the call is refused.");
const in_force = flag("The indexes are those of the table with in_force, and not of a sample.");
const agreement = {
  plan_only: flag("Send nothing. The job's check then holds this call's plan."),
  agreed_requests: z.int().nonnegative().optional().describe("Consent to a plan of at most this many requests."),
  edition,
};
const cursor = z.int().nonnegative().optional().describe("0, or the cursor of the page before.");
const limit = z.int().positive().optional().describe(`Default 50. More than ${MAX_PAGE_ROWS} is taken as that.`);

export const definitionSchema = writtenJobSchema
  .omit({ name: true, input: true, images_dir: true, media: true })
  .extend({ steps: writtenJobSchema.shape.steps.optional(), ...writtenStepSchema.shape });

export const putDefinitionSchema = definitionSchema.extend({ edition });

export type Definition = z.infer<typeof definitionSchema>;

export const scheduleSchema = z.strictObject({
  schedule: z
    .string()
    .max(200)
    .optional()
    .describe("Five fields of cron, such as 0 6 * * 1. The job is refreshed at those times."),
  timezone: z.string().max(100).optional().describe("Such as Europe/Berlin. Default: UTC."),
});

export const createSchema = definitionSchema.extend({
  ...scheduleSchema.shape,
  row_count,
  title: z.string().max(200).optional().describe("For people. Default: the file's name."),
  input_url: z.string().max(4000).optional().describe("The URL of a data file, a Google Sheets link, or bubble:TYPE."),
  rows: rows.optional().describe("The rows of a small job, or chunk 0 of a larger one."),
  chunk_count,
  webhook_url: webhook_url.optional(),
  webhook_token,
  idempotency_key,
});

export const chunkSchema = z.strictObject({
  chunk_index: z
    .int()
    .nonnegative()
    .max(MAX_CHUNKS - 1)
    .describe("The first is 0. Row order is chunk order."),
  rows,
  chunk_count,
  row_count,
  input_number: z
    .int()
    .nonnegative()
    .optional()
    .describe("Default: 0. A higher one begins new rows, and needs chunk_count."),
  replace: flag("Take the place of other rows under this index, unless their input has been started."),
  idempotency_key,
});

export const checkSchema = z.strictObject({
  urls: flag("Also try each media URL."),
  budget_usd,
  sample: z.int().nonnegative().optional().describe("Only this many rows, spread over the input. 0 is all."),
  live: flag("Use the ordinary endpoint, at its full price."),
  deadline: z
    .string()
    .max(100)
    .optional()
    .describe("Finish by then, sending live what Batch will not return in time: 6h, an ISO time, or none."),
  pilot: flag("Whether a few requests go ahead of a large new step. Default: true."),
  keep_done: flag("Keep the cells that are done when their step has changed."),
  idempotency_key,
});

export const startSchema = checkSchema.extend({
  row_count,
  chunk_count,
  skip_invalid: flag("Run the good rows. The bad ones come out as invalid."),
  yes,
  ...agreement,
});

export const refreshSchema = startSchema.omit({ sample: true, chunk_count: true, row_count: true });

export const sourceSchema = z.strictObject({ input_url: createSchema.shape.input_url.unwrap() });

export const retrySchema = z.strictObject({
  budget_usd,
  rows: z
    .array(z.string())
    .optional()
    .describe("Keys or row numbers. These rows are redone even if they are done or pinned."),
  indexes: z.array(z.int().nonnegative()).optional().describe("The same, by index."),
  step: z.string().optional().describe("Only this step."),
  set: z.array(z.string()).optional().describe("Such as max_output_tokens=2000, for the retried rows alone."),
  live: checkSchema.shape.live,
  deadline: checkSchema.shape.deadline,
  note: z.string().max(10_000).optional().describe("Added to the prompt of the retried rows."),
  ...agreement,
  snapshot,
  in_force,
  resend_unknown: flag("Send again the batches whose fate cannot be learnt. They may then be paid for twice."),
  yes,
  idempotency_key,
});

const pinSchema = z.strictObject({
  snapshot,
  in_force,
  rows: z.array(z.string()).optional().describe("Keys, names of groups or row numbers."),
  indexes: retrySchema.shape.indexes,
  all: flag("Every row."),
  stale: flag("Only the cells that are stale."),
  step: retrySchema.shape.step,
  idempotency_key,
});

export const approveSchema = pinSchema.extend({ undo: flag("Take the approvals back.") });
export const restoreSchema = pinSchema.extend({ dry_run: flag("Only list what it would do.") });

export const cellQuery = z.strictObject({ index: z.int().nonnegative(), step: z.string(), snapshot, in_force });

export const cellSchema = cellQuery.extend({
  field: z.string().optional().describe("For a step with a schema."),
  value: z.string().optional().describe("As a person would type it. Without it, the cell is cleared."),
  was: z.string().optional().describe("The value that was edited. If the cell now holds another, the edit is refused."),
  restore: z.string().optional().describe("In place of a value: the id of one in the cell's history."),
});

export const previewSchema = z.strictObject({
  template: z.string().max(100_000).optional(),
  kind: z.enum(["text", "image", "embedding"]).optional().describe("That of the step whose prompt the template is."),
  limit: z.int().positive().max(200).optional().describe("Default: 20."),
});
export const sampleWebhookSchema = z.strictObject({ webhook_url, webhook_token });

export const pageQuery = z.strictObject({ cursor, limit });
export const rowsQuery = pageQuery.extend({ status: rowStatusSchema.optional(), step: z.string().optional() });
export const keyedRowsQuery = rowsQuery.extend({
  key: z.string().optional().describe("Only the row with this key, or the rows of several with commas between."),
});
export const filterQuery = z.strictObject({
  status: rowStatusSchema.optional(),
  step: z.string().optional(),
  text: z.string().max(200).optional().describe("Words that are all in the row, whatever their case and accents."),
  error: z.string().optional().describe("An error's code, or the name of a check that failed."),
  change: z
    .enum(["new", "changed", "edited", "approved", "stale"])
    .optional()
    .describe("The first two are since the run before."),
  in_force: flag("Every row of the job in force, even if its latest run was a sample."),
});

export const tableQuery = filterQuery.extend({
  cursor,
  limit,
  from_row: z
    .int()
    .optional()
    .describe("In place of a cursor: start at the row with this number, or the next that matches."),
});

export const problemsQuery = pageQuery.extend({ kind: z.enum(["problems", "warnings"]).optional() });
export const definitionQuery = z.strictObject({
  format: z.enum(["json", "yaml"]).optional().describe("yaml gives a job file."),
  earlier: flag("With the steps that were in force before the present ones."),
});

export const fileQuery = z.strictObject({ name: z.string().optional().describe("Such as catalog.xlsx.") });
export const importQuery = fileQuery.extend({
  yes: flag("Pin the changes. Without it they are only given."),
  as_is: flag("Take a value that its cell has had before for an edit too."),
  encoding: z.string().optional(),
  delimiter: z.string().optional(),
  sheet: z.string().optional(),
  header_row: z.int().positive().optional(),
});
export const editsQuery = pageQuery.extend({ all: flag("Every pinned cell.") });
export const outputQuery = z.strictObject({
  raw_cells: flag("Do not guard cells that a spreadsheet would run as formulas."),
  allow_shrink: flag("Serve a feed even if it loses a large share of its products."),
});

export function pageOf({ cursor = 0, limit = 50 }: z.infer<typeof pageQuery>): { cursor: number; limit: number } {
  return { cursor, limit: Math.min(limit, MAX_PAGE_ROWS) };
}
