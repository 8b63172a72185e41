import type { Filled } from "../../cost/fill-batch.ts";
import { batchPart } from "../../cost/prices.ts";
import { settingsDigest } from "../../cost/settings-digest.ts";
import type { LiveSpec } from "../../ledger/batches/batch.ts";
import { insertBatch } from "../../ledger/batches/batches.ts";
import { hasManifestSince, insertManifest } from "../../ledger/batches/manifests.ts";
import { jobTotals, type QueueTotals, queueTotals } from "../../ledger/batches/totals.ts";
import { budgetOf, type JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob } from "../../ledger/jobs/jobs.ts";
import { bytesOf } from "../../memory/digests.ts";
import { laneKey, type Plan, type Route } from "../../plan/plan.ts";
import { newToken } from "../../providers/request-id.ts";
import type { Engine } from "../engine.ts";
import { holdsForPayer } from "./payers-budget.ts";

interface Claim {
  job: JobRecord;
  plan: Plan;
  route: Route;
  queue: string;
  positions: ArrayLike<number>;
  filled: Filled;
  pilot: boolean;
  /** Absent for one that goes to Batch. */
  calls: LiveSpec | undefined;
  isUncached: boolean;
  /** Whether the first request limits its own cost. */
  isBounded: boolean;
  /** The revision at which the requests were seen to be pending. */
  seen: number;
  /** What the queue held when its room was worked out. */
  queued: QueueTotals;
}

/**
 * Claims requests, budget and queue room in one transaction, and returns the batch's id. Returns
 * nothing if any of them may have been taken since they were looked at. This is what gives a
 * fingerprint one open attempt in the whole ledger.
 */
export function claimBatch(engine: Engine, claim: Claim): Promise<number | undefined> {
  const { job, plan, route, queue, filled, pilot, calls } = claim;
  const live = calls !== undefined;
  const budgetMicroUsd = budgetOf(job);
  const lane = laneKey(route.lane);
  const contents = {
    fingerprints: bytesOf(plan.requests.fingerprints(claim.positions)),
    positions: bytesOf(Uint32Array.from(claim.positions)),
  };
  return engine.change(async (change) => {
    const { db, revision: id } = change;
    const current = await findJob(db, job.name);
    if (current?.started !== job.started || current.state !== "running" || current.cancelled || current.reason)
      return undefined;
    if (budgetOf(current) !== budgetMicroUsd || (await hasManifestSince(db, lane, claim.seen))) return undefined;
    const queued = await queueTotals(db, queue);
    if (queued.batches > claim.queued.batches || queued.load > claim.queued.load + 1) return undefined;
    if (budgetMicroUsd !== undefined) {
      const { spentMicroUsd, reservedMicroUsd } = await jobTotals(db, job.name);
      if (filled.reserveMicroUsd > budgetMicroUsd - spentMicroUsd - reservedMicroUsd + 1e-3) return undefined;
    }
    if (await holdsForPayer(change, job.name, filled.reserveMicroUsd)) return undefined;

    await insertManifest(change, { id, lane, ...contents });
    const { bytes, items, estimatedTokens } = filled;
    await insertBatch(change, {
      id,
      job: job.name,
      token: newToken(),
      queue,
      definition: route.definition,
      spec: {
        step: route.step,
        lane: route.lane,
        settings: route.settings,
        price: route.price && (live ? route.price : batchPart(route.price)),
        bytes,
        items,
        estimatedTokens,
        settingsDigest: settingsDigest(route),
        isUnbounded: (live && !claim.isBounded) || undefined,
        calls,
        isUncached: claim.isUncached || undefined,
      },
      live,
      pilot,
      twin: false,
      cancelling: false,
      state: live ? "prepared" : "planned",
      remoteId: undefined,
      submittedAtMs: undefined,
      notes: {},
      requests: filled.requests,
      queueLoad: filled.queueLoad,
      reservedMicroUsd: filled.reserveMicroUsd,
    });
    return id;
  });
}
