import { requireJob } from "../../jobs/change-job.ts";
import { snapshotOf } from "../../jobs/drafts/drafts.ts";
import { jobStatus } from "../../jobs/job-status.ts";
import { hasDriver } from "../../ledger/jobs/job-lock.ts";
import { type AnyJob, hasRunInFull, isDrivenByServer, isStarted, isStarting } from "../../ledger/jobs/job-record.ts";
import { hasWorkers } from "../../ledger/jobs/presence.ts";
import type { Sql } from "../../ledger/ledger.ts";
import { chunkTotals } from "../../ledger/service/chunks.ts";
import { latestWebhook } from "../../ledger/service/webhooks.ts";
import type { JobView } from "../api/job-reply.ts";
import { forCaller } from "../api/remedy-words.ts";
import { outputLinks } from "../files/output-names.ts";
import type { Service } from "../service.ts";
import { idOfName } from "./job-id.ts";

/** A job as every reply and webhook shows it. It reads nothing that grows with the job's rows. */
export async function viewJob({ ledger, secrets }: Service, db: Sql, name: string, baseUrl: string): Promise<JobView> {
  const job = await requireJob(db, name);
  const { caller } = job;
  const driven =
    isStarting(job) ||
    isDrivenByServer(job) ||
    (isStarted(job) && job.state === "running" && ((await hasWorkers(ledger, job)) || (await hasDriver(ledger, name))));
  const { started_with: _flags, writes_back: _writesBack, ...status } = await jobStatus(db, job, driven);
  const edition = job.draft ?? job.applied;
  const chunks = edition?.input.chunks;
  const { received, rows: chunkRows, span } = await chunkTotals(db, name, chunks?.number);
  const expected = Math.max(chunks?.count ?? 0, span);
  const webhook = caller?.webhook && (await latestWebhook(db, name));
  return {
    id: idOfName(name),
    ...status,
    ...(status.remedy && forCaller(job)),
    title: job.title || name,
    created_at: caller ? new Date(caller.createdAtMs).toISOString() : "",
    from_command_line: !caller,
    has_results: isStarted(job),
    has_draft: job.draft !== undefined,
    has_run: hasRunInFull(job),
    edition: edition?.number ?? 0,
    snapshot: snapshotOf(job),
    sample_is_outdated: status.sample && !isStarting(job) && job.setup?.edition !== edition?.number,
    has_earlier_steps: job.applied?.earlierSteps !== undefined,
    last_command: job.lastCommand?.kind ?? "",
    has_source: Boolean((job.applied ?? job.draft)?.input.url),
    schedule: caller?.schedule?.cron ?? "",
    timezone: caller?.schedule?.timezone ?? "",
    next_run_at: job.scheduledAtMs === undefined ? "" : new Date(job.scheduledAtMs).toISOString(),
    rows: isStarted(job) ? status.rows : job.check?.rows || chunkRows,
    errors: status.errors.map((error) => ({
      code: error.code,
      check: error.check,
      message: forCaller(error).message,
      count: error.count,
    })),
    outputs: outputLinks(secrets, job, baseUrl),
    chunks: { input_number: chunks?.number ?? 0, received, expected, missing: expected - received },
    check: checkOf(job),
    webhook: { state: webhook?.state ?? "none", attempts: webhook?.attempts ?? 0, error: webhook?.last_error ?? "" },
  };
}

function checkOf({ caller, command, check }: AnyJob): JobView["check"] {
  const isRunning = command && (command.planOf || (caller && command.kind !== "retry"));
  return {
    id: (isRunning ? command.id : check?.id) ?? 0,
    state: isRunning ? "running" : check ? "done" : "none",
    ok: check?.problems === 0,
    problems: check?.problems ?? 0,
    warnings: check?.warnings ?? 0,
    can_skip_invalid: check?.isSkippable ?? false,
    rows: check?.rows ?? 0,
    requests: check?.requests ?? 0,
    why: check?.why ?? "",
    replaces: check?.replaces ?? 0,
    can_keep_done: check?.canKeep ?? false,
    repairs: check?.repairs ?? 0,
    already_done: check?.alreadyDone ?? 0,
    batches: check?.batches ?? 0,
    bytes: check?.bytes ?? 0,
    has_estimate: typeof check?.estimatedCostUsd === "number",
    estimated_cost_usd: check?.estimatedCostUsd ?? 0,
    has_max_cost: typeof check?.maxCostUsd === "number",
    max_cost_usd: check?.maxCostUsd ?? 0,
    deadline_cost_usd: check?.deadlineCostUsd ?? 0,
    // The note on URLs is only there for its remedy.
    notes: check?.notes.filter(({ remedy }) => remedy !== "try_urls").map((note) => forCaller(note).message) ?? [],
  };
}
