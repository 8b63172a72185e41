import { hash } from "node:crypto";
import { nestsDeeperThan } from "../definition/nesting.ts";
import type { WrittenJob } from "../definition/written-job.ts";
import type { Json } from "../json/json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { rememberedOf } from "./remembered.ts";

export function stepsDigest({ steps, vars }: WrittenJob): string {
  const asked: unknown[] = Object.entries(steps ?? {}).map(([name, step]) => [
    name,
    { ...step, price: undefined, limits: undefined, max_attempts: undefined },
  ]);
  if (vars) asked.push(vars);
  return hash("sha256", nestsDeeperThan(asked, 100) ? "" : stringifyJson(asked as Json, "sorted"));
}

/**
 * Jobs that a program gives with no name share one in the ledger, where each run is taken for an edit of the last.
 * Throws unless one of `records`, which are forms of the job of that name, was run from these steps.
 */
export function requireSameSteps(
  { name, stepsDigest }: { name: string; stepsDigest?: string },
  ...records: JobRecord[]
): void {
  const digests = records.map((record) => rememberedOf(record)?.stepsDigest ?? stepsDigest);
  if (stepsDigest === undefined || digests.includes(stepsDigest)) return;
  throw needsName(`The job called "${name}" was last run with other steps than these`);
}

export function needsName(fact: string): RowmillError {
  return new RowmillError(
    "needs_name",
    `${fact}. Jobs with no name share one, so give each of yours its own: set name in the job, or in the options.`,
  );
}
