import { z } from "zod";
import { faultSchema } from "../views/row-schema.ts";

const usd = z.number().nullable();

const variantSchema = z.object({
  label: z.string().describe("A, B and so on."),
  model: z.string(),
  given: z.object({ model: z.string(), prompt: z.string(), system: z.string() }).partial(),
  settled: z.int().describe("The rows that it has answered, or failed on."),
  passed: z.int().describe("Those whose answer is usable and passes the checks, after any repairs."),
  failures: z.array(z.object({ reason: z.string(), count: z.int() })),
  sample_cost_usd: usd,
  whole_file_cost_usd: usd.describe("For this step in Batch, if every row costs what the sample's did."),
});

const agreementSchema = z.object({
  between: z.array(z.string()).describe('Two labels. The second may be "approved".'),
  column: z.string(),
  rows: z.int().describe("Those in which both have a value."),
  same: z.int(),
});

const answerSchema = z.object({
  status: z.string(),
  text: z.string().describe("Also of an answer that failed."),
  media: z.array(z.string()),
  error: faultSchema.nullable(),
});

export const comparisonSchema = z.object({
  job: z.string(),
  step: z.string(),
  state: z.enum(["running", "paused", "finished"]),
  reason: z.string(),
  message: z.string(),
  variants: z.array(variantSchema),
  agreement: z.array(agreementSchema),
  rows: z.array(
    z.object({
      row: z.int(),
      key: z.string(),
      values: z.record(z.string(), z.string()).describe("The cells that the step reads."),
      approved: z.string().nullable(),
      answers: z.array(answerSchema).describe("One for each variant."),
    }),
  ),
  page: z.string().describe("Where its page is, or empty."),
});

/** What `compare --json` prints. */
export type Comparison = z.infer<typeof comparisonSchema>;
