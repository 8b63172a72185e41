import { valueColumns } from "../connectors/sinks/columns/result-columns.ts";
import type { StepLayout } from "../connectors/sinks/job-results.ts";
import { lastDefinitionWith, type Measured, measured, NOT_MEASURED } from "../ledger/batches/totals.ts";
import type { Sql } from "../ledger/ledger.ts";
import { isPicture } from "../plan/pipeline/check-graph.ts";
import { StepGraph } from "../plan/pipeline/step-graph.ts";
import { cellCount, isFollowUp, type Plan, type Route, routeOf } from "../plan/plan.ts";
import { Field } from "../plan/requests/request-table.ts";
import { sizesOn } from "./follow-up-sizes.ts";
import { type AwaitedTokens, type RequestSizes, RouteCosts, type Spending } from "./route-costs.ts";
import { settingsDigest } from "./settings-digest.ts";

/** A route's costs, going by what the ledger has measured of it or, failing that, of the job's step in other words. */
export async function loadCosts(
  db: Sql | undefined,
  job: string,
  { requests, madeAt }: { requests: RequestSizes; madeAt?: number },
  route: Route,
  spending: Spending,
  awaited?: AwaitedTokens,
): Promise<RouteCosts> {
  if (!db) return new RouteCosts(route, requests, spending, NOT_MEASURED, 0, awaited);
  const own = await measured(db, route.definition);
  const alike = own.billed === 0 ? await lastDefinitionWith(db, job, settingsDigest(route)) : undefined;
  const recent = own.billed + own.done === 0 ? own : await measured(db, route.definition, { afterId: madeAt });
  return new RouteCosts(
    route,
    requests,
    spending,
    withMeansOf(recent, alike ? await measured(db, alike) : own),
    Math.max(recent.billed, recent.done),
    awaited,
  );
}

/** However few of this plan's requests have been billed, earlier weeks' cheap ones must not thin out what they show. */
function withMeansOf(recent: Measured, known: Measured): Measured {
  if (recent.billedItems === 0) return known;
  return {
    ...known,
    peakOutputTokens: Math.max(known.peakOutputTokens, recent.outputTokens / recent.billedItems),
    peakAddedTokens: Math.max(known.peakAddedTokens, (recent.inputTokens - recent.estimatedTokens) / recent.billed),
    peakFeesMicroUsd: Math.max(known.peakFeesMicroUsd, recent.feesMicroUsd / recent.billed),
  };
}

/** One model's token is taken to be at most this many of another's. */
const TOKENS_PER_TOKEN = 4;
/** The longest complaint, and the words around it, at a token for each byte. */
const COMPLAINT_TOKENS = 3500;

/** The costs of a route's placeholders, with the answers that their requests will hold. */
export async function loadAwaitedCosts(
  db: Sql | undefined,
  job: string,
  plan: Plan,
  route: Route,
  spending: Spending,
): Promise<RouteCosts> {
  const { layout, requests } = plan;
  const graph = StepGraph.of(layout);
  const awaited: AwaitedTokens = { expected: 0, most: 0 };
  const own = layout.steps.findIndex(({ name }) => name === route.step);
  for (const input of new Set([...graph.stepsOf(route.reads ?? []), ...(isFollowUp(route) ? [own] : [])])) {
    const step = layout.steps[input] as StepLayout;
    const columns = valueColumns(step);
    const read = columns.filter(
      (column) => (input === own || route.reads?.includes(column)) && !isPicture(layout, column),
    ).length;
    let position = input;
    while (position < cellCount(plan) && !requests.isRequest(position)) position += layout.steps.length;
    if (read === 0 || position >= cellCount(plan)) continue;
    const costs = await loadCosts(db, job, plan, routeOf(plan, position), spending);
    awaited.expected += (costs.outputTokens(position) * read) / columns.length;
    const cap = requests.get(position, Field.maxOutputTokens);
    awaited.most = cap && awaited.most !== undefined ? awaited.most + cap * TOKENS_PER_TOKEN : undefined;
  }
  if (route.origin === "judge") awaited.most = undefined;
  else if (route.origin === "repair" && awaited.most !== undefined)
    awaited.most = awaited.most * 2 ** ((route.round ?? 1) - 1) + COMPLAINT_TOKENS;
  return loadCosts(db, job, { requests: sizesOn(plan, route), madeAt: plan.madeAt }, route, spending, awaited);
}
