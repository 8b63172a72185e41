import { z } from "zod";

const usd = z.number().nullable().describe("Null when the model's price is not known.");
export const faultSchema = z.object({
  code: z.string(),
  check: z.string().describe("The check that failed, if one did."),
  message: z.string(),
});

const requestSchema = z.object({
  purpose: z.string().describe("answer, redo, repair, judge, or earlier for a step as it once was."),
  round: z.int().describe("Of a repair, from 1."),
  state: z.enum(["unsent", "open", "done", "failed"]),
  is_shown: z.boolean().describe("Whether the cell's value is this answer."),
  provider: z.string(),
  model: z.string(),
  endpoint: z.string(),
  body: z.string().describe("The JSON that is sent, with each local file by name. Empty once it is no longer kept."),
  sent_at: z.string(),
  live: z.boolean(),
  text: z.string().describe("As it came back, also when it was cut off or rejected."),
  media: z.array(z.string()),
  citations: z.array(z.object({ url: z.string(), title: z.string() })),
  error: faultSchema.nullable(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: usd,
});

const stepSchema = z.object({
  step: z.string(),
  status: z.string(),
  value: z.string(),
  error: faultSchema.nullable(),
  asked_from_row: z.int().describe("For a row of a group, the row that its request is made from."),
  waiting: z
    .object({ missing: z.array(z.string()), system: z.string(), prompt: z.string() })
    .nullable()
    .describe("For a step whose inputs are not in: their columns, and its text with those marked."),
  pinned: z.string().describe("edit, approval or restore, if a person's decision holds the value."),
  stale: z.string().describe("What has changed since then: row, files, inputs or fields."),
  decisions: z.array(z.object({ kind: z.string(), at: z.string(), value: z.string() })).describe("The oldest first."),
  requests: z.array(requestSchema).describe("The oldest first."),
  past: z.array(requestSchema.extend({ prompt: z.string() })).describe("From before the row or the step changed."),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: usd,
});

export const shownRowSchema = z.object({
  job: z.string(),
  row: z.int().describe("The number that a spreadsheet shows."),
  index: z.int(),
  key: z.string(),
  rows_named: z.int().describe("How many rows the name chose. The first is shown."),
  is_preview: z.boolean().describe("Whether the job has yet to be run as it now stands."),
  steps: z.array(stepSchema),
});

/** What `show --json` prints. */
export type ShownRow = z.infer<typeof shownRowSchema>;
export type ShownStep = ShownRow["steps"][number];
export type ShownRequest = ShownStep["requests"][number];
