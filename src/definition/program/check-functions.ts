import { RowmillError } from "../../problems/rowmill-error.ts";
import type { CheckFunction } from "./program-job.ts";

/** A function cannot be stored, so a plan holds an id, which only the program that has given the job can look up. */
const functions = new Map<string, CheckFunction>();

export function keepCheckFunction(id: string, check: CheckFunction): void {
  functions.set(id, check);
}

export function checkFunction(id: string): CheckFunction {
  const check = functions.get(id);
  if (check) return check;
  throw new RowmillError(
    "needs_program",
    "One of the job's checks is a function, so only the program that has it can read the job's results. Pass the job itself, and not its name.",
  );
}
