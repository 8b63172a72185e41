import { z } from "zod";
import { comparisonSchema } from "../../jobs/compare/comparison-schema.ts";

const usd = z.number().nullable();

export const standingSchema = z.object({
  state: z.enum(["none", "running", "planned", "refused", "paused", "finished"]),
  reason: z.string(),
  message: z.string(),
  plan: z
    .object({
      steps: z.array(z.looseObject({ name: z.string(), requests: z.int(), estimated_cost_usd: usd })),
      estimated_cost_usd: usd,
      max_cost_usd: usd,
    })
    .nullable(),
  comparison: comparisonSchema.nullable(),
});

export type ComparisonView = z.infer<typeof standingSchema>;
