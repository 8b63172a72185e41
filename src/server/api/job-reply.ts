import { z } from "zod";
import { counts, field, statusSchema, time } from "../../jobs/status-schema.ts";

const ID = "job_4f1c9a0b7d2e6f358a1c";

export const jobViewSchema = z
  .object({
    id: field(z.string(), ID),
    ...statusSchema.shape,
    title: field(z.string(), "Spring catalog"),
    created_at: time("2027-01-04T09:00:00.000Z"),
    from_command_line: field(z.boolean(), false),
    has_results: field(z.boolean(), true, "Whether it has ever been started, and so has rows to read."),
    has_draft: field(z.boolean(), false, "Whether it has a definition or rows that no start in full has applied."),
    has_run: field(z.boolean(), true, "Whether more than a sample has been started."),
    edition: field(z.int(), 412, "Another number after each change of its definition, rows or files."),
    snapshot: field(z.string(), "5d41402abc4b", "The same for as long as an index means the same row."),
    sample_is_outdated: field(z.boolean(), false, "Whether it has been edited since its sample was run."),
    has_earlier_steps: field(
      z.boolean(),
      true,
      "Whether these steps took the place of others, and have yet to finish a run.",
    ),
    last_command: field(z.string(), "start", "The latest start, refresh or retry, or empty."),
    has_source: field(z.boolean(), true, "Whether its rows come from a URL or Bubble, which a refresh reads again."),
    schedule: field(z.string(), "0 6 * * 1"),
    timezone: field(z.string(), "Europe/Berlin"),
    next_run_at: time("2027-01-11T05:00:00.000Z"),
    outputs: field(
      z.array(z.object({ name: z.string(), url: z.string().describe("Unguessable, and needs no header.") })),
      [{ name: "results.csv", url: `https://rowmill.example.com/files/${ID}/9d3e/results.csv` }],
    ),
    chunks: counts({ input_number: 0, received: 160, expected: 160, missing: 0 }, "Of the latest input."),
    check: z.object({
      id: field(z.int(), 415, "The same from the call that asks for it until it is done."),
      state: field(z.enum(["none", "running", "done"]), "done"),
      ok: field(z.boolean(), true),
      problems: field(z.int(), 0),
      warnings: field(z.int(), 1),
      can_skip_invalid: field(z.boolean(), true, "Whether every problem is one row's."),
      rows: field(z.int(), 80000),
      requests: field(z.int(), 80000, "Not yet sent. The batches and costs are of these."),
      why: field(z.string(), "80,000 new", "Why those requests would be sent."),
      replaces: field(z.int(), 0, "The done cells whose values they would replace."),
      can_keep_done: field(
        z.boolean(),
        false,
        "Whether a step has changed, so that keep_done would spare some of those.",
      ),
      repairs: field(z.int(), 0, "The most repairs that may follow, besides the requests."),
      already_done: field(z.int(), 0),
      batches: field(z.int(), 3),
      bytes: field(z.int(), 31200000, "Of the requests that would be sent."),
      has_estimate: field(z.boolean(), true),
      estimated_cost_usd: field(z.number(), 20.8),
      has_max_cost: field(z.boolean(), true),
      max_cost_usd: field(z.number(), 41.6),
      deadline_cost_usd: field(z.number(), 0, "With a deadline, what is expected if all of it has to go live."),
      notes: field(z.array(z.string()), ["A pilot of 20 goes first, as live calls, so it adds no batch's wait."]),
    }),
    webhook: field(
      z.object({ state: z.enum(["none", "pending", "delivered", "failed"]), attempts: z.int(), error: z.string() }),
      { state: "pending", attempts: 1, error: "The URL answered 503." },
      "The latest one.",
    ),
  })
  .meta({ id: "Job" });

export type JobView = z.infer<typeof jobViewSchema>;

export const webhookEventSchema = z
  .object({
    id: z.string().describe("The same in every attempt, and in the webhook-id header."),
    type: z.string().describe("job.finished, job.paused or job.cancelled."),
    timestamp: z.string().describe("ISO 8601."),
    data: jobViewSchema,
  })
  .meta({ id: "WebhookEvent" });

export type WebhookEvent = z.infer<typeof webhookEventSchema>;

export const SAMPLE_JOB = exampleOf(jobViewSchema) as JobView;

function exampleOf(schema: z.ZodType): unknown {
  const fields = (): [string, z.ZodType][] => Object.entries((schema as z.ZodObject).shape);
  return schema.meta()?.example ?? Object.fromEntries(fields().map(([name, each]) => [name, exampleOf(each)]));
}
