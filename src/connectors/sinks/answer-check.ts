import { basename } from "node:path";
import type { LocateMedia } from "./columns/result-columns.ts";
import type { ResultLayout, ResultRow } from "./job-results.ts";

/** A pure function of stored answers, their rows and the job. So adding, changing or dropping one buys nothing. */
export interface AnswerCheck {
  /** For each thing that it judges, the positions of the steps whose results decide that. */
  reads: number[][];
  /** For rows in ascending order. It may fail only results that are done. `requestOf` gives the request that is checked in a row. */
  failures(rows: ResultRow[], requestOf: (index: number) => number): Promise<CheckFailure[]>;
}

export interface CheckFailure {
  /** The row's. */
  index: number;
  step: number;
  /** A short name that stays the same from run to run, such as `max_length(title)` or a feed's file name. */
  check: string;
  message: string;
  /** See `complaintOf`. */
  complaint: string;
}

const MAX_COMPLAINT_CHARACTERS = 1000;

/**
 * What a model is told is wrong with its answer. A repair's fingerprint covers it, so it has no row number or path.
 * If it is too long, its longest sentences are cut.
 */
export function complaintOf(sentences: string[]): string {
  const distinct = [...new Set(sentences)];
  let [room, left] = [MAX_COMPLAINT_CHARACTERS + 1, distinct.length];
  for (const { length } of distinct.toSorted((a, b) => a.length - b.length)) {
    if (length + 1 > room / left) break;
    [room, left] = [room - length - 1, left - 1];
  }
  const most = left === 0 ? Infinity : Math.floor(room / left) - 1;
  return distinct.map((text) => (text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text)).join(" ");
}

export function cannotTake(path: string, { index, number }: ResultRow, step: number, fault: string): CheckFailure {
  const fact = fault.replace(/^The /, "the ");
  const check = basename(path);
  return { index, step, check, message: `${check} cannot take row ${number}: ${fact}`, complaint: fault };
}

/** A check publishes nothing, so a file is where it would be. A served job's address is not known yet. */
export function locateUnpublished({ job }: ResultLayout): LocateMedia {
  const base = (job.media?.public_url ?? "https://media.invalid").replace(/\/+$/, "");
  return ({ name }) => `${base}/${name}`;
}
