import { z } from "zod";

export const rowStatusSchema = z.enum(["done", "failed", "pending", "skipped", "invalid", "blocked"]);

const place = {
  index: z.int().describe("Counts data rows from 0."),
  row: z.int().describe("The number that a spreadsheet shows."),
  key: z.string(),
};
export const paging = { cursor: z.int().describe("The one to send next."), remaining: z.int() };

const answerSchema = z.object({
  step: z.string(),
  status: rowStatusSchema,
  result: z.string().describe("The text, or the URL of the media. Empty unless the row is done."),
  error: z.string().describe("A code, a colon and one sentence."),
  fields: z.array(z.object({ name: z.string(), value: z.string() })).describe("Those of the step's schema."),
  media: z.array(z.object({ url: z.string(), media_type: z.string() })),
  run_id: z.string().describe("For Sume, what previous_run_id takes."),
});

export const rowsPageSchema = z.object({
  rows: z.array(
    z.object({
      ...place,
      ...answerSchema.shape,
      batch_id: z.string().describe("The provider's id of the batch or queue that it was last sent in."),
    }),
  ),
  ...paging,
});

const shownAnswerSchema = answerSchema.extend({
  pin: z.string().describe("edit, approval or restore, if a person's decision holds the value."),
  stale: z.boolean(),
});

export const tablePageSchema = z.object({
  columns: z.array(z.string()),
  key: z.array(z.string()),
  steps: z.array(
    z.object({
      name: z.string(),
      yields: z.enum(["text", "image", "embedding", "files"]),
      fields: z.array(z.string()),
      reads: z.array(z.string()).describe("The input's columns that it is asked about."),
      images: z.array(z.string()).describe("Those among them that name its pictures."),
    }),
  ),
  rows: z.array(z.object({ ...place, cells: z.array(z.string()), answers: z.array(shownAnswerSchema) })),
  first: z.int().describe("How many rows that match come before these."),
  total: z.int().describe("The rows that match."),
  counts: z.record(z.string(), z.int()).describe("Cells by status, whatever the filter."),
  errors: z.array(z.object({ error: z.string(), count: z.int() })).describe("Likewise."),
});

export const historySchema = z.object({
  values: z
    .array(
      z.object({
        id: z.string(),
        origin: z.string().describe("answer, rejected, edit, approval or restore."),
        is_shown: z.boolean(),
        answer: answerSchema,
      }),
    )
    .describe("People's decisions and then the model's answers, each with the latest first."),
});

export const surveySchema = z.object({
  rows: z.int(),
  sheet: z.string().describe("For a workbook of several sheets, the one that was surveyed."),
  keys: z
    .array(z.string())
    .describe("Columns that are named like an id, and are never blank or repeated. The best is first."),
  shop: z.string().describe("shopify, woocommerce, merchant, or empty."),
  recipe: z.string().describe("As JSON: the steps and outputs that init would write."),
  extras: z.string().describe("The same, with those that init leaves switched off."),
});

export const feedSummarySchema = z.object({
  is_known: z.boolean().describe("False for a feed that an earlier version made."),
  products: z.int(),
  left_out_count: z.int(),
  left_out: z.array(z.object({ row: z.int(), id: z.string(), reason: z.string() })).describe("The first 100."),
  warnings: z.array(z.object({ row: z.int(), message: z.string() })),
});

export const serverSchema = z.object({
  version: z.string(),
  simulated: z.boolean(),
  webhook_secret: z.string(),
  providers: z.array(z.object({ name: z.string(), lacks: z.string().describe("Why it cannot be used, or empty.") })),
  remedies: z.array(z.object({ code: z.string(), words: z.string() })).describe("How messages word each remedy."),
});

export const problemsPageSchema = z.object({
  problems: z.array(
    z.object({
      code: z.string(),
      message: z.string(),
      remedy: z.string().describe("What the message says to do, as a code, or empty."),
      index: z.int().describe("-1 for a problem of the whole job."),
      row: z.int().describe("0 for a problem of the whole job."),
      step: z.string(),
      column: z.string(),
    }),
  ),
  ...paging,
  checked: z.boolean().describe("False until a check of the job as it now is has ended."),
});

export const previewReplySchema = z.object({
  input: z.object({ name: z.string(), url: z.string() }),
  detected: z.object({
    format: z.string(),
    encoding: z.string(),
    sheet: z.string(),
    sheets: z.array(z.string()),
    header_row: z.int(),
  }),
  columns: z.array(
    z.object({ name: z.string(), tag: z.string().describe("How a template names it."), is_read: z.boolean() }),
  ),
  results: z
    .array(z.object({ step: z.string(), name: z.string(), tag: z.string(), is_picture: z.boolean() }))
    .describe("The columns that steps fill."),
  rows: z.array(z.object({ row: z.int(), cells: z.array(z.string()), text: z.string(), error: z.string() })),
  key_error: z.string().describe("Why the key cannot be read from these columns, or empty."),
  problems: z.array(z.object({ code: z.string(), message: z.string() })),
  warnings: z.array(z.object({ code: z.string(), message: z.string() })),
});

export const batchesSchema = z.object({
  batches: z.array(
    z.object({
      id: z.int(),
      step: z.string(),
      model: z.string(),
      state: z.string(),
      remote_id: z.string(),
      pilot: z.boolean(),
      live: z.boolean(),
      requests: z.int(),
      finished_at_provider: z.int(),
      done: z.int(),
      failed: z.int(),
      cost_usd: z.number(),
      sent_at: z.string(),
      state_since: z.string(),
    }),
  ),
});

export type Answer = z.infer<typeof answerSchema>;
export type RowsPage = z.infer<typeof rowsPageSchema>;
export type TablePage = z.infer<typeof tablePageSchema>;
export type TableRow = TablePage["rows"][number];
export type History = z.infer<typeof historySchema>;
export type FileSurvey = z.infer<typeof surveySchema>;
export type FeedSummary = z.infer<typeof feedSummarySchema>;
export type ServerView = z.infer<typeof serverSchema>;
export type ProblemsPage = z.infer<typeof problemsPageSchema>;
export type Batch = z.infer<typeof batchesSchema>["batches"][number];
export type Preview = z.infer<typeof previewReplySchema>;
