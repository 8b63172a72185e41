import type { JobStatus } from "../jobs/job-status.ts";

export function exitCodeOf({ state, counts, failed_redos, pins }: JobStatus): number {
  if (state === "finished") return counts.failed + counts.invalid + failed_redos + pins.stale > 0 ? 2 : 0;
  return state === "running" ? 4 : 3;
}
