import { writeTable } from "../../connectors/formats/write-table.ts";
import { excerpt } from "../../definition/template-error.ts";
import { allCharges, type Charge } from "../../ledger/batches/charges.ts";
import { findAnyJob } from "../../ledger/jobs/jobs.ts";
import type { Sql } from "../../ledger/ledger.ts";
import { openLedgerIfAny } from "../../ledger/open-ledger.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { locateByName } from "../job-name.ts";
import { openWholeLedger, unknownJob } from "../locate-job.ts";
import type { LedgerOptions, Target } from "../options.ts";
import type { Spend } from "../views/spend-schema.ts";

export interface SpendOptions extends LedgerOptions {
  /** Any of `job`, `step`, `model` and `month`, as a list or with commas between. Default: `job`. */
  by?: string | string[];
  /** A month or a day in UTC, such as `2026-03` or `2026-03-15`. */
  since?: string;
}

type Grouping = Spend["by"][number];
type Amounts = Spend["total"];

const GROUPINGS: Record<Grouping, (charge: Charge) => string> = {
  job: ({ job }) => job,
  step: ({ step }) => step,
  model: ({ lane }) => lane.model,
  month: ({ atMs }) => new Date(atMs).toISOString().slice(0, 7),
};
const NOTHING: Amounts = {
  requests: 0,
  input_tokens: 0,
  output_tokens: 0,
  cost_usd: 0,
  fees_usd: 0,
  unpriced_requests: 0,
};

/** What a ledger's jobs have been billed, or one of them. Removed jobs count too. It calls no provider. */
export async function spend(target?: Target, options: SpendOptions = {}): Promise<Spend> {
  const named = target ?? (options.name === undefined ? undefined : { name: options.name });
  const located = named === undefined ? undefined : await locateByName(named, options);
  const ledger = await (located ? openLedgerIfAny(located.state, located.environment) : openWholeLedger(options));
  try {
    const { isKnown, ...found } = await spendIn(ledger?.db, located?.name, options);
    if (located && !isKnown) throw await unknownJob(ledger, located);
    return found;
  } finally {
    await ledger?.close();
  }
}

/** `isKnown` says whether the ledger has, or has had, that job. */
export async function spendIn(
  db: Sql | undefined,
  job: string | undefined,
  options: SpendOptions,
): Promise<Spend & { isKnown: boolean }> {
  const [by, sinceMs] = [groupingsOf(options.by), startMsOf(options.since)];
  const groups = new Map<string, Amounts>();
  const total = { ...NOTHING };
  const unpriced = new Set<string>();
  let isKnown = db !== undefined && job !== undefined && (await findAnyJob(db, job)) !== undefined;
  for await (const charge of db ? allCharges(db) : []) {
    if (job !== undefined && charge.job !== job) continue;
    isKnown = true;
    if (charge.atMs < sinceMs) continue;
    const key = JSON.stringify(Object.fromEntries(by.map((name) => [name, GROUPINGS[name](charge)])));
    if (!groups.has(key)) groups.set(key, { ...NOTHING });
    for (const sum of [total, groups.get(key) as Amounts]) add(sum, charge);
    if (charge.unpriced > 0) unpriced.add(charge.lane.model);
  }
  const rows = [...groups.keys()].sort().map((key) => ({ ...JSON.parse(key), ...rounded(groups.get(key) as Amounts) }));
  return { by, rows, total: rounded(total), unpriced_models: [...unpriced].sort(), isKnown };
}

/** It has no row for the total, so that a column can be summed. */
export async function spendCsv({ by, rows }: Spend): Promise<string> {
  const columns = [...by, ...(Object.keys(NOTHING) as (keyof Amounts)[])];
  const text = (value: string | number = ""): string =>
    typeof value === "string" ? value : value.toFixed(9).replace(/\.?0+$/, "");
  async function* cells(): AsyncGenerator<string[][]> {
    yield rows.map((row) => columns.map((column) => text(row[column])));
  }
  let csv = "";
  for await (const piece of writeTable("csv", columns, cells())) csv += piece;
  return csv;
}

function add(sum: Amounts, charge: Charge): void {
  sum.requests += charge.requests;
  sum.input_tokens += charge.inputTokens;
  sum.output_tokens += charge.outputTokens;
  sum.cost_usd += charge.costMicroUsd / 1e6;
  sum.fees_usd += charge.feesMicroUsd / 1e6;
  sum.unpriced_requests += charge.unpriced;
}

function rounded(sum: Amounts): Amounts {
  return { ...sum, cost_usd: Number(sum.cost_usd.toFixed(9)), fees_usd: Number(sum.fees_usd.toFixed(9)) };
}

function groupingsOf(given: string | string[] = "job"): Grouping[] {
  const names = [given].flat().flatMap((list) => list.split(",").map((name) => name.trim()));
  const wrong = names.find((name) => !Object.hasOwn(GROUPINGS, name));
  if (wrong === undefined) return [...new Set(names)] as Grouping[];
  const message = `Spending cannot be grouped by ${excerpt(wrong)}. Choose among job, step, model and month.`;
  throw new RowmillError("invalid_option", message);
}

function startMsOf(since: string | undefined): number {
  if (since === undefined) return -Infinity;
  const ms = /^\d{4}-\d\d(-\d\d)?$/.test(since) ? Date.parse(since) : Number.NaN;
  // The parser takes 30 February for a day in March.
  if (!Number.isNaN(ms) && new Date(ms).toISOString().startsWith(since)) return ms;
  const message = `${excerpt(since)} is not a date. Write a month or a day, such as 2026-03 or 2026-03-15.`;
  throw new RowmillError("invalid_option", message);
}
