import { randomUUID } from "node:crypto";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import { reasonsText } from "../../cost/reasons.ts";
import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { StoredCheck } from "../../ledger/jobs/job-record.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import type { Problem } from "../../problems/problem.ts";
import type { CheckReport } from "../start/check-report.ts";
import { isOfRow, requestsToSend } from "../start/check-report.ts";

const PAGE_PROBLEMS = 1000;

/** Stores a report's problems and then its warnings, in pages, since every row of a large job may have one. */
export async function storeCheck(blobs: Blobs, job: string, report: CheckReport): Promise<StoredCheck> {
  const { problems, warnings, steps } = report;
  const all = problems.concat(warnings);
  const pageOffsets = [0];
  function* pages(): Generator<Buffer> {
    for (let from = 0; from < all.length; from += PAGE_PROBLEMS) {
      const bytes = Buffer.from(toStoredJson(all.slice(from, from + PAGE_PROBLEMS)));
      pageOffsets.push((pageOffsets.at(-1) ?? 0) + bytes.length);
      yield bytes;
    }
  }
  const blobKey = `${servedPrefix(job)}findings-${randomUUID()}`;
  await writeBlob(await blobs.create(blobKey), pages());
  const sum = (count: (step: CheckReport["steps"][number]) => number): number =>
    steps.reduce((total, step) => total + count(step), 0);
  return {
    rows: report.rows,
    requests: requestsToSend(report),
    why: steps
      .filter(({ requests }) => requests > 0)
      .map(({ name, reasons }) => (steps.length > 1 ? `${name}: ` : "") + reasonsText(reasons))
      .join("; "),
    replaces: sum((step) => step.replaces),
    repairs: sum((step) => step.repairs),
    canKeep: steps.some(({ replaces, reasons }) => replaces > 0 && reasons.changed_keys.length > 0),
    alreadyDone: sum((step) => step.already_done),
    batches: sum((step) => step.batches + (step.pilot > 0 && !step.pilot_is_live ? 1 : 0)),
    bytes: sum((step) => step.bytes),
    estimatedCostUsd: report.estimated_cost_usd,
    maxCostUsd: report.max_cost_usd,
    deadlineCostUsd: report.deadline_cost_usd ?? undefined,
    notes: report.advice,
    isSkippable: problems.every(isOfRow),
    blobKey,
    problems: problems.length,
    warnings: warnings.length,
    pageOffsets,
  };
}

/** Those numbered from `from` up to `to`, where the warnings follow the problems. */
export async function readProblems(blobs: Blobs, check: StoredCheck, from: number, to: number): Promise<Problem[]> {
  const { blobKey, pageOffsets } = check;
  const found: Problem[] = [];
  const ranges = new BlobRanges(blobs);
  try {
    for (let page = Math.floor(from / PAGE_PROBLEMS); from < to && page * PAGE_PROBLEMS < to; page++) {
      const [start = 0, end = 0] = pageOffsets.slice(page);
      const problems = fromStoredJson<Problem[]>(await ranges.read(blobKey, start, end - start, String)).value;
      found.push(...problems.slice(Math.max(0, from - page * PAGE_PROBLEMS), to - page * PAGE_PROBLEMS));
    }
    return found;
  } finally {
    ranges.close();
  }
}
