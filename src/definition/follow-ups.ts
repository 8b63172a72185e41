import type { Check, Step } from "./job-schema.ts";

/** A step's checks that ask a model, each with its place among them all. */
export function judgesOf({ checks = [] }: Step): (Check & { judge: string; place: number })[] {
  return checks.flatMap((check, place) => (check.judge === undefined ? [] : { ...check, judge: check.judge, place }));
}

export function repairRoundsOf({ repair }: Step): number {
  return repair ? (repair.rounds ?? 1) : 0;
}
