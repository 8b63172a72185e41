import { getJson, putJson } from "../../blobs/json-blobs.ts";
import { removeBlobs } from "../../blobs/remove-blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import { requireJob } from "../../jobs/change-job.ts";
import { compareIn } from "../../jobs/commands/compare.ts";
import type { Comparison } from "../../jobs/compare/comparison-schema.ts";
import { COMPARISON_CANCELLED, collectCancelled } from "../../jobs/compare/stop-comparison.ts";
import { type CompareOptions, combinationsOf } from "../../jobs/compare/variants.ts";
import { requireAllRows } from "../../jobs/drafts/chunks.ts";
import { latestEdition } from "../../jobs/drafts/drafts.ts";
import { locateJob } from "../../jobs/locate-job.ts";
import type { Progress } from "../../jobs/options.ts";
import { type Host, locateEdition } from "../../jobs/queue/carry-out.ts";
import type { CheckReport } from "../../jobs/start/check-report.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import { blankJob } from "../../ledger/jobs/job-record.ts";
import { findAnyJob, saveJob } from "../../ledger/jobs/jobs.ts";
import { removeRecord } from "../../ledger/jobs/remove-job.ts";
import { comparisonHolderOf, payerOf } from "../../ledger/jobs/side-jobs.ts";
import { change, type Ledger } from "../../ledger/ledger.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import { type Advice, adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Service } from "../service.ts";

/** What came of a job's latest comparison. */
export interface StoredComparison {
  plan?: Pick<CheckReport, "steps" | "estimated_cost_usd" | "max_cost_usd">;
  comparison?: Comparison;
  pageKey?: string;
  refusal?: Advice & { code: string };
}

export type QueuedOptions = CompareOptions & { planOnly?: boolean };

/** A comparison that kills the process must not do so for ever. */
const MAX_TRIES = 10;

/** A blob never changes, so each comparison has keys of its own, which sort by age. */
function comparisonsPrefix(job: string): string {
  return `${servedPrefix(job)}comparisons/`;
}

/** A repeat of the one that is under way changes nothing. */
export async function queueComparison(ledger: Ledger, name: string, options: QueuedOptions): Promise<void> {
  combinationsOf(options);
  await change(ledger, Date.now(), async (write) => {
    const job = await requireJob(write.db, name);
    latestEdition(job);
    await requireAllRows(write.db, job, undefined);
    const queued = (await findAnyJob(write.db, comparisonHolderOf(name)))?.command;
    if (queued && JSON.stringify(queued.options) === JSON.stringify(options)) return;
    if (queued) throw new RowmillError("job_running", "Another comparison of the job is under way, so wait for it.");
    const command = { id: write.revision, kind: "compare" as const, options, queuedAtMs: write.nowMs, tries: 0 };
    await saveJob(write, { ...blankJob(comparisonHolderOf(name), write.nowMs), command });
  });
}

/** Nothing if the job has had none. */
export async function latestComparison(
  { db, blobs }: Ledger,
  name: string,
): Promise<StoredComparison | "running" | undefined> {
  await requireJob(db, name);
  if (await findAnyJob(db, comparisonHolderOf(name))) return "running";
  let latest = "";
  for await (const { key } of blobs.list(comparisonsPrefix(name)))
    if (key.endsWith("result") && key > latest) latest = key;
  return latest ? (await getJson<StoredComparison>(blobs, latest)).value : undefined;
}

/** Runs a queued comparison to its end. The caller holds the lock of `holder`. */
export async function carryOutComparison(service: Service, holder: string, host: Host): Promise<void> {
  const { ledger, settings } = service;
  const name = payerOf(holder);
  const command = await change(ledger, Date.now(), async (write) => {
    const found = await findAnyJob(write.db, holder);
    if (found?.command)
      await saveJob(write, { ...found, command: { ...found.command, tries: found.command.tries + 1 } });
    return found?.command;
  });
  if (!command) return;
  const { planOnly, ...given }: QueuedOptions = command.options;
  const stored: StoredComparison = {};
  async function requireWanted(): Promise<void> {
    if (!(await findAnyJob(ledger.db, holder))?.cancelled) return;
    throw new RowmillError("cancelled", COMPARISON_CANCELLED);
  }
  const own = `${comparisonsPrefix(name)}${String(command.id).padStart(16, "0")}-${command.tries}-`;
  function onProgress(progress: Progress): void {
    if (progress.phase !== "planned") return;
    const { steps, estimated_cost_usd, max_cost_usd } = progress.report;
    stored.plan = { steps, estimated_cost_usd, max_cost_usd };
    if (planOnly) throw new RowmillError("declined", "Nothing was sent.");
  }
  try {
    if (command.tries >= MAX_TRIES)
      throw new RowmillError(
        "planning_failed",
        `It was cut short ${MAX_TRIES} times, and the server's log may say why.`,
      );
    const located = await locateEdition(ledger, locateJob({ name }, settings), await requireJob(ledger.db, name), host);
    const { pollMs, settleMs } = settings;
    const options = { ...given, pollMs, settleMs, folder: false as const, signal: host.signal, onProgress };
    const { comparison, page } = await compareIn(ledger, located, options, requireWanted);
    host.signal.throwIfAborted();
    await writeBlob(await ledger.blobs.create(`${own}page`), bytesOf(page()));
    Object.assign(stored, { comparison, pageKey: `${own}page` });
  } catch (error) {
    host.signal.throwIfAborted();
    if (!(error instanceof RowmillError) || error instanceof Outage || error.code === "storage_unreachable")
      throw error;
    // What a server that died had sent.
    if (error.code === "cancelled")
      await collectCancelled(ledger, locateJob({ name }, settings), { ...settings, signal: host.signal });
    host.signal.throwIfAborted();
    if (error.code !== "declined") stored.refusal = { code: error.code, ...adviceOf(error) };
  }
  await putJson(ledger.blobs, `${own}result`, stored);
  await removeBlobs(ledger.blobs, comparisonsPrefix(name), ({ key }) => !key.startsWith(own));
  await change(ledger, Date.now(), (write) => removeRecord(write, holder));
}

async function* bytesOf(pieces: AsyncIterable<string>): AsyncGenerator<Buffer> {
  for await (const piece of pieces) yield Buffer.from(piece);
}
