import { z } from "zod";
import { requireJob } from "../../jobs/change-job.ts";
import { showIn } from "../../jobs/commands/show.ts";
import { spendCsv, spendIn } from "../../jobs/commands/spend.ts";
import { requireSeen } from "../../jobs/drafts/drafts.ts";
import { locateJob } from "../../jobs/locate-job.ts";
import { locateEdition } from "../../jobs/queue/carry-out.ts";
import { shownRowSchema } from "../../jobs/views/row-schema.ts";
import { spendSchema } from "../../jobs/views/spend-schema.ts";
import { isStarted } from "../../ledger/jobs/job-record.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { mediaUrl } from "../files/media.ts";
import { USER_CONTENT_HEADERS } from "../files/user-content.ts";
import { latestComparison, queueComparison } from "../jobs/comparisons.ts";
import { idOfName, nameOfId } from "../jobs/job-id.ts";
import type { ComparisonView } from "./comparison-reply.ts";
import { standingSchema } from "./comparison-reply.ts";
import { type Call, endpoint } from "./endpoint.ts";
import { forCaller } from "./remedy-words.ts";

const texts = z.array(z.string()).optional();
const files = texts.describe("The same, as names of uploaded files.");

const compareSchema = z.strictObject({
  step: z.string().optional().describe("Needed if the job has more than one."),
  models: texts,
  prompts: texts,
  prompt_files: files,
  systems: texts,
  system_files: files,
  sample: z.int().positive().optional().describe("Default: 20."),
  live: z.boolean().optional(),
  budget_usd: z.number().nonnegative().optional().describe("For this comparison. The job's budget holds too."),
  yes: z.boolean().optional().describe("Go ahead with no budget."),
  edition: z.int().optional().describe("The job's, as you last saw it."),
  plan_only: z.boolean().optional().describe("Give the plan, and send nothing."),
});

async function standing({ front, name, baseUrl }: Call<unknown, unknown>): Promise<ComparisonView> {
  const stored = await latestComparison(front.ledger, name);
  const blank = { reason: "", message: "", plan: null, comparison: null };
  if (typeof stored !== "object") return { ...blank, state: stored ?? "none" };
  const { comparison, refusal } = stored;
  const plan = stored.plan ? { ...stored.plan, steps: stored.plan.steps.map((step) => ({ ...step })) } : null;
  if (refusal) return { ...blank, plan, state: "refused", reason: refusal.code, message: forCaller(refusal).message };
  if (!comparison) return { ...blank, plan, state: "planned" };
  const { state, reason, message } = comparison;
  const page = `${baseUrl}/v1/jobs/${idOfName(name)}/comparison/page`;
  return { state, reason, message, plan, comparison: { ...comparison, page } };
}

export const VIEW_ENDPOINTS = [
  endpoint({
    operation: "showRow",
    method: "get",
    path: "/v1/jobs/{id}/row",
    summary: "Explains one row: what is or will be sent, what came back, its checks, cost and history",
    query: z.object({
      row: z.string().describe("A key, a group, or a row's number as in row:7."),
      step: z.string().optional(),
      draft: z.boolean().optional().describe("For a job that has been started: as its draft would have it."),
    }),
    reply: shownRowSchema,
    async answer({ front: { ledger, settings }, context, name, query: { row, step, draft }, baseUrl }) {
      const job = await requireJob(ledger.db, name);
      const { signal } = context.req.raw;
      const host = { mediaUrl: mediaUrl(baseUrl, ""), allowPrivate: settings.allowPrivateUrls, signal };
      const stored = locateJob({ name }, settings);
      const located = isStarted(job) && !(draft && job.draft) ? stored : await locateEdition(ledger, stored, job, host);
      return showIn(ledger, located, { row, step, folder: false, signal });
    },
  }),
  endpoint({
    operation: "compare",
    method: "post",
    path: "/v1/jobs/{id}/compare",
    summary: "Runs several models or prompts on the same rows, in the background, without touching the job",
    body: compareSchema,
    reply: standingSchema,
    async answer(call) {
      const {
        prompts = [],
        prompt_files,
        systems = [],
        system_files,
        budget_usd,
        plan_only,
        edition,
        ...same
      } = call.body;
      requireSeen(await requireJob(call.front.ledger.db, call.name), { edition });
      const named = (names: string[] = []): { file: string }[] => names.map((file) => ({ file }));
      await queueComparison(call.front.ledger, call.name, {
        ...same,
        prompts: [...prompts, ...named(prompt_files)],
        systems: [...systems, ...named(system_files)],
        budgetUsd: budget_usd,
        planOnly: plan_only,
      });
      call.front.nudge();
      return standing(call);
    },
  }),
  endpoint({
    operation: "getComparison",
    method: "get",
    path: "/v1/jobs/{id}/comparison",
    summary: "Says where a job's latest comparison stands, with its plan and its results",
    reply: standingSchema,
    answer: standing,
  }),
  endpoint({
    operation: "getComparisonPage",
    method: "get",
    path: "/v1/jobs/{id}/comparison/page",
    summary: "Gives the latest comparison as a page",
    reply: "file",
    async answer({ front: { ledger }, name }) {
      const stored = await latestComparison(ledger, name);
      if (typeof stored !== "object" || !stored.pageKey)
        throw new RowmillError("not_found", "The job's latest comparison has no results to show.");
      const page = await ledger.blobs.get(stored.pageKey);
      const headers = { ...USER_CONTENT_HEADERS, "content-type": "text/html; charset=utf-8" };
      return new Response(new Uint8Array(page), { headers });
    },
  }),
  endpoint({
    operation: "getSpend",
    method: "get",
    path: "/v1/spend",
    summary: "Lists requests, tokens and dollars, of removed jobs too",
    query: z.object({
      by: z.string().optional().describe("Any of job, step, model and month, with commas between. Default: job."),
      since: z.string().optional().describe("A month or a day in UTC, such as 2026-03 or 2026-03-15."),
      job: z.string().optional().describe("Only the job with this id."),
      format: z.enum(["json", "csv"]).optional(),
    }),
    reply: spendSchema,
    async answer({ front: { ledger }, query }) {
      const name = query.job === undefined ? undefined : nameOfId(query.job);
      const { isKnown, ...spent } = await spendIn(ledger.db, name, query);
      if (name !== undefined && !isKnown) await requireJob(ledger.db, name);
      if (query.format !== "csv") return spent;
      return new Response(await spendCsv(spent), { headers: { "content-type": "text/csv; charset=utf-8" } });
    },
  }),
];
