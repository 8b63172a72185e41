import { excerpt } from "../../definition/template-error.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { RunSettings } from "../../ledger/jobs/job-setup.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

type Deadline = RunSettings["deadline"];

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(?:\d+(?:\.\d+)?\s*[smhd]\s*)+$/;
const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-(\d\d))[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d:\d\d)?$/;
const NONE = "none";
const FURTHEST_MS = 366 * 86_400_000;

/** The time that some words name. A time with no zone is this machine's, and a time of day is the next such. */
export function deadlineTime(given: string, nowMs: number): number {
  const text = given.trim().toLowerCase();
  let atMs = Number.NaN;
  const [, hour, minute] = TIME_OF_DAY.exec(text) ?? [];
  const [, date, day, time, zone = ""] = DATE_AND_TIME.exec(text) ?? [];
  if (DURATION.test(text))
    atMs = [...text.matchAll(/([\d.]+)\s*(.)/g)].reduce(
      (sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] as number),
      nowMs,
    );
  else if (hour) {
    const next = new Date(nowMs);
    if (next.setHours(Number(hour), Number(minute), 0, 0) <= nowMs) next.setDate(next.getDate() + 1);
    atMs = next.getTime();
  } else if (date && new Date(date).getUTCDate() === Number(day))
    atMs = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  if (atMs < nowMs + FURTHEST_MS) return Math.round(atMs);
  throw new RowmillError(
    "invalid_option",
    `A deadline is a length of time such as 6h, a time such as 17:30 or 2027-03-01T09:00Z within a year, or none. It cannot be ${excerpt(given)}.`,
  );
}

export function requireDeadlineForm(given: string | undefined): void {
  if (given !== undefined && given !== NONE) deadlineTime(given, Date.now());
}

/**
 * The deadline of a run. That of the `last` holds while its work goes on, so that the ticks of one command do not move
 * it. One that passed while the job stood still is over: it would else send everything live, days later.
 */
export function deadlineInForce(
  given: string | undefined,
  last: JobRecord | undefined,
  isSameWork: boolean,
  nowMs: number,
): Deadline {
  if (given === NONE) return undefined;
  const standing = last?.setup.runSettings.deadline;
  if (last && standing && (given ?? standing.given) === standing.given) {
    const goesOn = last.state === "running" || (last.state === "paused" && nowMs < standing.atMs);
    if (goesOn || (last.state === "finished" && isSameWork)) return standing;
  }
  if (given === undefined) return undefined;
  const atMs = deadlineTime(given, nowMs);
  if (atMs > nowMs) return { given, atMs };
  throw new RowmillError("invalid_option", `The deadline ${excerpt(given)} has passed. Give a later one, or none.`);
}

/** Stored settings have no key that is undefined, and these are compared with them. */
export function withDeadline({ deadline: _was, ...settings }: RunSettings, deadline: Deadline): RunSettings {
  return deadline ? { ...settings, deadline } : settings;
}
