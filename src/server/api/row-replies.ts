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

export const tablePageSchema = z.object({
  columns: z.array(z.string()),
  steps: z.array(z.object({ name: z.string(), yields: z.enum(["text", "image", "embedding", "files"]) })),
  rows: z.array(z.object({ ...place, cells: z.array(z.string()), answers: z.array(answerSchema) })),
  total: z.int().describe("The rows that match."),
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
  columns: z.array(z.object({ name: z.string(), tag: z.string().describe("How a template names it.") })),
  rows: z.array(z.object({ row: z.int(), cells: z.array(z.string()), text: z.string(), error: z.string() })),
  problems: z.array(z.object({ code: z.string(), message: z.string() })),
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
export type ProblemsPage = z.infer<typeof problemsPageSchema>;
export type Batch = z.infer<typeof batchesSchema>["batches"][number];
export type Preview = z.infer<typeof previewReplySchema>;
