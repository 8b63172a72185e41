import { readLines, StoredAnswer } from "../answers/answer-file.ts";
import type { AnswerValue } from "../answers/answer-value.ts";
import { readIntactAnswers } from "../answers/find-damage.ts";
import { BlobRanges } from "../blobs/blob-ranges.ts";
import { usageCostMicroUsd } from "../cost/prices.ts";
import { type Charge, chargesOf } from "../ledger/batches/charges.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { groupBy } from "../memory/group-by.ts";
import { type Route, routeOf } from "../plan/plan.ts";
import { State } from "../plan/requests/request-states.ts";
import { leaderOf } from "../plan/snapshot/row-identities.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import type { Citation } from "../providers/answer.ts";
import type { Cells } from "./cells.ts";
import { labelOfAnswer } from "./decisions/earlier-answers.ts";

/** What came back for a request and what it cost, worked out again from its raw line and its batch's price. */
export interface Receipt {
  value: AnswerValue;
  /** As the model gave it, usable or not. */
  text: string;
  citations: Citation[];
  inputTokens: number;
  outputTokens: number;
  /** These two are NaN when the price is not known. The second is what it would cost in Batch. */
  costMicroUsd: number;
  batchMicroUsd: number;
  live: boolean;
  sentAtMs: number | undefined;
}

/** Where an answer is stored. */
export interface Place {
  route: Route;
  manifest: number;
  answers: string;
  slot: number;
}

/** Nothing for a request that has not settled, or that brought no line. */
export function placeOf({ plan, states }: Cells, request: number): Place | undefined {
  const state = states.stateAt(request);
  const answers = state === State.done || state === State.failed ? states.answersAt(request) : undefined;
  const owner = states.ownerOf(request);
  if (answers === undefined) return undefined;
  const [manifest, slot] = [states.manifest.get(owner), states.slot[owner] as number];
  return { route: routeOf(plan, request), manifest, answers, slot };
}

/** The requests that a cell has had, its judges' too, the oldest first and each once. Placeholders are among them. */
export function requestsOf({ plan, states, leaders }: Cells, position: number): number[] {
  const all = [...plan.chains.of(position), ...plan.chains.verdictsOf(leaderOf(leaders, position))]
    .filter((request) => plan.requests.isRequest(request))
    .sort((a, b) => a - b);
  return [...new Map(all.map((request) => [states.ownerOf(request), request])).values()];
}

/** The request whose answer is the cell's value, or -1. An edit is no answer, and an approval may be of one that is past. */
export function shownRequest(cells: Cells, position: number): number {
  const { status, request, pin } = cells.resolve(position);
  if (!pin) return status === "done" ? request : -1;
  const isPinned = (each: number): boolean => labelOfAnswer(cells, each).join() === pin.outcome.value.label.join();
  return cells.plan.chains.of(position).findLast(isPinned) ?? -1;
}

/** By request. */
export async function readReceipts(ledger: Ledger, cells: Cells, requests: number[]): Promise<Map<number, Receipt>> {
  const receipts = await receiptsAt(
    ledger,
    requests.map((request) => placeOf(cells, request)),
  );
  return new Map(receipts.flatMap((receipt, nth) => (receipt ? [[requests[nth] as number, receipt]] : [])));
}

/** One for each place. A damaged answer has none. */
export async function receiptsAt(
  { db, blobs }: Ledger,
  places: (Place | undefined)[],
): Promise<(Receipt | undefined)[]> {
  const charges = await chargesOf(db, [...new Set(places.flatMap((place) => place?.manifest ?? []))]);
  const receipts: (Receipt | undefined)[] = places.map(() => undefined);
  const ranges = new BlobRanges(blobs);
  try {
    for (const [answers, listed] of groupBy(places.keys(), (nth) => places[nth]?.answers)) {
      if (answers === undefined) continue;
      const wanted: (StoredAnswer & { nth: number; value?: AnswerValue })[] = listed.map((nth) =>
        Object.assign(new StoredAnswer((places[nth] as Place).slot), { nth }),
      );
      const take = (answer: (typeof wanted)[number], value: AnswerValue): void => void Object.assign(answer, { value });
      const damaged = await readIntactAnswers(ranges, answers, wanted, take, true);
      const intact = wanted.filter((answer) => !damaged.includes(answer));
      const lines = await readLines(ranges, answers, intact);
      for (const [at, { nth, value = {} }] of intact.entries()) {
        const { route, manifest } = places[nth] as Place;
        receipts[nth] = receiptOf(value, lines[at] as string, route, charges.get(manifest));
      }
    }
  } finally {
    ranges.close();
  }
  return receipts;
}

function receiptOf(value: AnswerValue, raw: string, route: Route, charge: Charge | undefined): Receipt {
  const adapter = adapterFor(route.lane.provider);
  const line = parsed(adapter.beforeParsing?.(raw, route.lane) ?? raw);
  const { usage, costMicroUsd } = adapter.interpret(line, route.lane) ?? {};
  const { text = "", citations = [] } = adapter.details?.(line) ?? {};
  const { price, live } = charge ?? { price: route.price, live: false };
  const cost = (isLive: boolean): number =>
    costMicroUsd ?? (!usage ? (value.error ? 0 : NaN) : price ? usageCostMicroUsd(price, usage, isLive) : NaN);
  return {
    value,
    text: value.text || text,
    citations: [...new Map(citations.map((cited) => [cited.url || cited.title, cited])).values()],
    inputTokens: usage?.inputTokens ?? 0,
    outputTokens: usage?.outputTokens ?? 0,
    costMicroUsd: cost(live),
    batchMicroUsd: cost(false),
    live,
    sentAtMs: charge?.atMs,
  };
}

/** A request may have no line, and a line that quoted a key may have been cut. */
function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export function sumOf(
  receipts: (Receipt | undefined)[],
  field: `${string}${"Tokens" | "Usd"}` & keyof Receipt,
): number {
  return receipts.reduce((sum, receipt) => sum + (receipt?.[field] ?? 0), 0);
}

/** Null for a cost that is not known. */
export function usdOf(microUsd: number): number | null {
  return Number.isNaN(microUsd) ? null : Math.round(microUsd * 1000) / 1e9;
}
