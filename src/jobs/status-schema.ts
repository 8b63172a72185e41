// Only the service loads this file. Everything else imports its type alone, so that `status` needs no zod.
import { z } from "zod";

/** The example is the field's value in the service's sample job. Bubble learns types from that, so none may be empty. */
export function field<Schema extends z.ZodType>(
  schema: Schema,
  example: z.infer<Schema>,
  description?: string,
): Schema {
  return schema.meta({ example, description });
}

export function counts<Name extends string>(
  example: Record<Name, number>,
  description?: string,
): z.ZodObject<Record<Name, z.ZodInt>> {
  const shape = Object.fromEntries(Object.keys(example).map((name) => [name, z.int()])) as Record<Name, z.ZodInt>;
  return z.object(shape).meta({ example, description });
}

export function time(example: string, meaning = ""): z.ZodString {
  return field(z.string(), example, `${meaning} ISO 8601, or empty.`.trim());
}

const SOME_COUNTS = { done: 74990, failed: 10, pending: 5000, skipped: 0, invalid: 0, blocked: 0 };

/** What every shell says of a job. */
export const statusSchema = z.object({
  job: field(z.string(), "job_4f1c9a0b7d2e6f358a1c", "Its name in the ledger."),
  state: field(z.enum(["draft", "running", "paused", "cancelled", "finished"]), "paused"),
  reason: field(
    z.string(),
    "budget",
    "Why it is paused or about to be, or why its last command was refused, as a code.",
  ),
  message: field(z.string(), "$19.50 of the $20.00 budget is spent. Start it again with a higher budget."),
  remedy: field(z.string(), "raise_budget", "What the message says to do, as a code, or empty."),
  rows: field(z.int(), 80000),
  sample: field(z.boolean(), false, "Whether rows and counts are those of a sample."),
  counts: counts(SOME_COUNTS, "One for each row and step."),
  grouped_counts: counts(SOME_COUNTS, "The same, with the rows of a group_by group counted once."),
  step_counts: field(
    z.array(counts(SOME_COUNTS).extend({ name: z.string() })),
    [{ name: "title", ...SOME_COUNTS }],
    "The same for each step.",
  ),
  failed_redos: field(
    z.int(),
    0,
    "Of the rows that a retry chose, the done cells whose redo failed. They keep their values.",
  ),
  pins: counts(
    { edited: 120, approved: 3000, restored: 2, stale: 4, without_row: 1 },
    "The cells that people have pinned, the stale ones among them, and the edits that have no row.",
  ),
  trial_waiting: field(
    z.boolean(),
    false,
    "Whether a sample was run with another definition, which no full run has applied.",
  ),
  finished_at_provider: field(z.int(), 0, "Of the pending, those that the provider says it has finished."),
  spent_usd: field(z.number(), 19.5),
  reserved_usd: field(z.number(), 0.25, "Set aside for the open batches."),
  has_budget: field(z.boolean(), true),
  budget_usd: field(z.number(), 20),
  monthly_budget_usd: field(z.number(), 0, "0 if it has none."),
  unpriced_requests: field(z.int(), 0, "Requests whose cost is not known, so that spent_usd may be too low."),
  batches: counts({
    planned: 0,
    prepared: 0,
    submitting: 0,
    accepted: 0,
    ended: 0,
    collected: 3,
    released: 0,
    abandoned: 0,
  }),
  waiting_for: field(z.string(), "the provider to finish 1 batch"),
  waiting_since: time("2027-01-04T09:05:00.000Z"),
  driven: field(z.boolean(), false, "Whether a process is at work on it. Without one, a running job waits."),
  collect_by: time("2027-02-02T09:05:00.000Z", "After this, the provider may drop results that were not collected."),
  written_back: counts(
    { written: 74988, gone: 2, refused: 0 },
    "The latest run's writes to Things: those made, those whose Thing was deleted, and those refused.",
  ),
  deadline: time("2027-01-04T15:00:00.000Z", "When the run is to be finished."),
  deadline_missed: field(z.boolean(), false, "Whether that time passed with work left. The job goes on."),
  errors: field(
    z.array(z.object({ code: z.string(), check: z.string().optional(), message: z.string(), count: z.int() })),
    [{ code: "truncated", message: "The answer was cut off.", count: 10 }],
    "Commonest first. check_failed is counted for each check, which check names.",
  ),
  events: field(
    z.array(z.object({ at: z.string(), code: z.string(), message: z.string() })),
    [{ at: "2027-01-04T09:04:00.000Z", code: "queue_full", message: "The provider's queue was full." }],
    "The latest faults that were met and dealt with.",
  ),
});

export type SharedStatus = z.infer<typeof statusSchema>;
