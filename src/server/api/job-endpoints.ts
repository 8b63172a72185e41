import { z } from "zod";
import { requireJob, unlessUnknown } from "../../jobs/change-job.ts";
import { stopComparison } from "../../jobs/compare/stop-comparison.ts";
import { requireSeen } from "../../jobs/drafts/drafts.ts";
import {
  type CommandOptions,
  queueCheck,
  queuePlan,
  queueRefresh,
  queueRetry,
  queueStart,
  requireIdle,
} from "../../jobs/queue/queue-command.ts";
import { putSchedule } from "../../jobs/queue/schedules.ts";
import { stopJob } from "../../jobs/queue/stop-job.ts";
import { requireDeadlineForm } from "../../jobs/start/deadline.ts";
import { recentBatches } from "../../ledger/batches/batches.ts";
import { hasDriver } from "../../ledger/jobs/job-lock.ts";
import { allJobNames } from "../../ledger/jobs/jobs.ts";
import { changeOnce, type JobCall } from "../jobs/change-once.ts";
import { requireSameRows } from "../jobs/same-rows.ts";
import { viewJob } from "../jobs/view-job.ts";
import { scheduleOf } from "./describe.ts";
import { type Call, endpoint } from "./endpoint.ts";
import { type JobView, jobViewSchema } from "./job-reply.ts";
import { checkSchema, pageOf, pageQuery, refreshSchema, retrySchema, scheduleSchema, startSchema } from "./requests.ts";
import { batchesSchema, paging } from "./row-replies.ts";

const BATCHES_SHOWN = 200;
const MAX_PAGE_JOBS = 100;
const QUEUES = { check: queueCheck, start: queueStart, refresh: queueRefresh, retry: queueRetry };

export function replyWithJob({ front, name, baseUrl }: Call<unknown, unknown>): Promise<JobView> {
  return viewJob(front, front.ledger.db, name, baseUrl);
}

export function idempotencyKeyOf({ context, body }: Call<{ idempotency_key?: string }, unknown>): string | undefined {
  return body.idempotency_key ?? (context.req.header("idempotency-key") || undefined);
}

export async function changeAndReply(call: Call<unknown, unknown>, change: JobCall): Promise<JobView> {
  await changeOnce(call.front, call.name, change);
  return replyWithJob(call);
}

async function queueAndReply(
  call: Call<z.infer<typeof startSchema> & { snapshot?: string }, unknown>,
  verb: keyof typeof QUEUES,
  given: CommandOptions,
): Promise<JobView> {
  const { plan_only: isPlan, agreed_requests: agreedRequests } = call.body;
  const options = { ...given, agreedRequests };
  const { budget_usd: budgetUsd, chunk_count: chunkCount, row_count: rowCount } = call.body;
  const key = idempotencyKeyOf(call);
  const facts = {
    isLocked: await hasDriver(call.front.ledger, call.name),
    chunkCount,
    rowCount,
    isNew: key !== undefined,
  };
  return changeAndReply(call, {
    once: { verb, key, request: { options, budgetUsd, chunkCount, idempotencyKey: key, isPlan } },
    apply(write, job) {
      requireSeen(job, call.body);
      if (isPlan && verb !== "check") return queuePlan(write, job, verb, { ...given, budgetUsd }, facts);
      if (agreedRequests !== undefined) requireIdle(job, facts);
      return QUEUES[verb](write, job, { ...options, budgetUsd }, facts);
    },
  });
}

function planOptions(body: z.infer<typeof startSchema>): CommandOptions {
  return {
    sample: body.sample || undefined,
    live: body.live || undefined,
    deadline: checkedDeadline(body.deadline),
    pilot: body.pilot === false ? false : undefined,
    skipInvalid: body.skip_invalid || undefined,
    yes: body.yes || undefined,
    keepDone: body.keep_done || undefined,
    urls: body.urls || undefined,
  };
}

/** A length of time is counted from when the command is carried out. */
function checkedDeadline(given: string | undefined): string | undefined {
  requireDeadlineForm(given || undefined);
  return given || undefined;
}

function unlessEmpty<Item>(list: Item[] | undefined): Item[] | undefined {
  return list?.length ? list : undefined;
}

export const JOB_ENDPOINTS = [
  endpoint({
    operation: "listJobs",
    method: "get",
    path: "/v1/jobs",
    summary: `Lists the jobs, the newest first, up to ${MAX_PAGE_JOBS} at a time`,
    query: pageQuery,
    reply: z.object({ jobs: z.array(jobViewSchema), ...paging }),
    async answer(call) {
      const { cursor, limit } = pageOf(call.query);
      const names = (await allJobNames(call.front.ledger.db)).slice(cursor);
      const page = names.slice(0, Math.min(limit, MAX_PAGE_JOBS));
      // A draft may be deleted in between.
      const views = await Promise.all(page.map((name) => unlessUnknown(replyWithJob({ ...call, name }))));
      const jobs = views.filter((view) => view !== undefined);
      return { jobs, cursor: cursor + page.length, remaining: names.length - page.length };
    },
  }),
  endpoint({
    operation: "getJob",
    method: "get",
    path: "/v1/jobs/{id}",
    summary: "Says where a job stands",
    reply: jobViewSchema,
    answer: replyWithJob,
  }),
  endpoint({
    operation: "checkJob",
    method: "post",
    path: "/v1/jobs/{id}/check",
    summary: "Checks every row and estimates the cost, in the background",
    body: checkSchema,
    reply: jobViewSchema,
    answer: (call) => queueAndReply(call, "check", planOptions(call.body)),
  }),
  endpoint({
    operation: "startJob",
    method: "post",
    path: "/v1/jobs/{id}/start",
    summary: "Starts or resumes a job, within its budget",
    body: startSchema,
    reply: jobViewSchema,
    answer: (call) => queueAndReply(call, "start", planOptions(call.body)),
  }),
  endpoint({
    operation: "refreshJob",
    method: "post",
    path: "/v1/jobs/{id}/refresh",
    summary: "Reads the job's source again, and buys what has changed",
    body: refreshSchema,
    reply: jobViewSchema,
    answer: (call) => queueAndReply(call, "refresh", planOptions(call.body)),
  }),
  endpoint({
    operation: "putSchedule",
    method: "put",
    path: "/v1/jobs/{id}/schedule",
    summary: "Sets the times at which the job is refreshed. With no schedule, there are none",
    body: scheduleSchema,
    reply: jobViewSchema,
    answer: (call) => changeAndReply(call, { apply: (write, job) => putSchedule(write, job, scheduleOf(call.body)) }),
  }),
  endpoint({
    operation: "cancelJob",
    method: "post",
    path: "/v1/jobs/{id}/cancel",
    summary: "Stops a job, and keeps what has finished",
    reply: jobViewSchema,
    // Whichever shell started the job, a server now stops its open batches.
    answer: (call) =>
      changeAndReply(call, {
        async apply(write, job) {
          await stopJob(write, { ...job, isServed: true });
          await stopComparison(write, job.name);
        },
      }),
  }),
  endpoint({
    operation: "retryJob",
    method: "post",
    path: "/v1/jobs/{id}/retry",
    summary: "Runs failed and cancelled rows again, or redoes chosen ones",
    body: retrySchema,
    reply: jobViewSchema,
    async answer(call) {
      const { body } = call;
      await requireSameRows(call.front, call.name, body);
      return queueAndReply(call, "retry", {
        rows: unlessEmpty(body.rows),
        indexes: unlessEmpty(body.indexes),
        step: body.step,
        set: unlessEmpty(body.set),
        note: body.note,
        live: body.live || undefined,
        deadline: checkedDeadline(body.deadline),
        resendUnknown: body.resend_unknown || undefined,
        yes: body.yes || undefined,
      });
    },
  }),
  endpoint({
    operation: "listBatches",
    method: "get",
    path: "/v1/jobs/{id}/batches",
    summary: `Lists a job's latest ${BATCHES_SHOWN} batches, the newest first`,
    reply: batchesSchema,
    async answer({ front: { ledger }, name }) {
      await requireJob(ledger.db, name);
      const batches = (await recentBatches(ledger.db, name, BATCHES_SHOWN)).map((batch) => ({
        id: batch.id,
        step: batch.spec.step,
        model: batch.spec.lane.model,
        state: batch.state,
        remote_id: batch.remoteId ?? "",
        pilot: batch.pilot,
        live: batch.live,
        requests: batch.requests,
        finished_at_provider: batch.notes.finished ?? 0,
        done: batch.done,
        failed: batch.failed,
        cost_usd: batch.costMicroUsd / 1e6,
        sent_at: batch.submittedAtMs ? new Date(batch.submittedAtMs).toISOString() : "",
        state_since: new Date(batch.stateSinceMs).toISOString(),
      }));
      return { batches };
    },
  }),
];
