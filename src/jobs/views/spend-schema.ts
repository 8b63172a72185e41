import { z } from "zod";

const amounts = {
  requests: z.int().describe("Those that were billed, usable or not."),
  input_tokens: z.int(),
  output_tokens: z.int(),
  cost_usd: z.number(),
  fees_usd: z.number().describe("The part of the cost that is for tools, such as web searches."),
  unpriced_requests: z.int().describe("Those whose model has no known price. The cost leaves them out."),
};
const name = z.string().optional();

export const spendSchema = z.object({
  by: z.array(z.enum(["job", "step", "model", "month"])),
  rows: z.array(z.object({ job: name, step: name, model: name, month: name, ...amounts })),
  total: z.object(amounts),
  unpriced_models: z.array(z.string()),
});

/** What `spend --json` prints. */
export type Spend = z.infer<typeof spendSchema>;
