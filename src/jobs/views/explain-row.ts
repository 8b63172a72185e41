import { judge } from "../../answers/judge.ts";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { type PastOfRow, pastOfRow } from "../../cells/carry/past-of-row.ts";
import type { Cells } from "../../cells/cells.ts";
import { Rejections } from "../../cells/checks/rejections.ts";
import { decisionsAt } from "../../cells/decisions/cell-decisions.ts";
import { madeRequests } from "../../cells/pipeline/made-requests.ts";
import {
  type Receipt,
  readReceipts,
  receiptsAt,
  requestsOf,
  shownRequest,
  sumOf,
  usdOf,
} from "../../cells/receipts.ts";
import { readResults } from "../../cells/result-reader.ts";
import { joinedCells, joinedColumns } from "../../connectors/sinks/columns/joined-rows.ts";
import { resultColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultRow, StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { valueText } from "../../connectors/sinks/job-results.ts";
import type { AnswerFault } from "../../definition/answer-checker.ts";
import { splitConstants } from "../../definition/liquid/constants.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { createTemplates } from "../../definition/templates.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { DIGEST_WORDS } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { type Plan, type Route, routeOf, schemaOf } from "../../plan/plan.ts";
import { splitAtMarks } from "../../plan/render/image-marks.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field, isSameBody } from "../../plan/requests/request-table.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { unknownStep } from "../start/describe-job.ts";
import type { ShownRequest, ShownRow, ShownStep } from "./row-schema.ts";

export interface Subject {
  ledger: Ledger;
  cells: Cells;
  /** See `JobSetup`. */
  history: string[];
  index: number;
}

const STATES = ["unsent", "open", "done", "failed"] as const;

/** All that is known of a row's cells, or of one step's. */
export async function explainRow(
  subject: Subject,
  only: string | undefined,
): Promise<Pick<ShownRow, "row" | "index" | "key" | "steps">> {
  const { ledger, cells, history, index } = subject;
  const { layout } = cells.plan;
  const names = layout.steps.map(({ name }) => name);
  if (only !== undefined && !names.includes(only)) throw unknownStep(only, names);
  const row = await rowAt(subject, index);
  const past = await pastOfRow(ledger.blobs, cells.plan, history, index);
  const steps: ShownStep[] = [];
  for (const [step, name] of names.entries()) {
    const own = past.filter((each) => each.step === name);
    if ((only ?? name) === name) steps.push(await explainCell(subject, row, step, own));
  }
  return { row: row.number, index, key: rowKeyReader(layout)?.(row.cells) ?? "", steps };
}

/** `code: message`, as a result has it, in parts. */
export function faultOf(error: string | undefined, check = ""): ShownStep["error"] {
  if (!error) return null;
  const [, code = "", message = error] = /^([\w.-]+): (.*)$/s.exec(error) ?? [];
  return { code, check, message };
}

async function rowAt({ ledger, cells }: Subject, index: number, inputs?: number[]): Promise<ResultRow> {
  const rows: ResultRow[] = [];
  for await (const piece of readResults(ledger.blobs, cells, [index], inputs)) rows.push(...piece);
  return rows[0] as ResultRow;
}

async function explainCell(subject: Subject, row: ResultRow, step: number, past: PastOfRow[]): Promise<ShownStep> {
  const { ledger, cells, index } = subject;
  const { plan, states } = cells;
  const { steps } = plan.layout;
  const position = index * steps.length + step;
  const { status, text, media, error } = row.results[step] as StepResult;
  const graph = StepGraph.of(plan.layout);
  const leader = Math.floor(leaderOf(cells.leaders, position) / steps.length);
  const source = await rowAt(subject, leader, graph.inputs[step]);

  // A placeholder is never sent, and nor is a request that a later one has replaced.
  const asked = cells.askedAt(position);
  const made = graph.isLater(step) ? madeRequests(plan, position) : undefined;
  const requests = requestsOf(cells, position).filter(
    (request) =>
      states.stateAt(request) !== State.pending ||
      (asked >= 0 && states.ownerOf(request) === states.ownerOf(asked) && made?.length !== 0),
  );
  const receipts = await readReceipts(ledger, cells, requests);
  const rejections = await Rejections.of(ledger.blobs, cells, [position]);
  const shown = await Promise.all(
    requests.map((request) => explainRequest(subject, position, request, receipts.get(request), rejections)),
  );
  const current = new Set(requests.map((request) => plan.requests.fingerprints([request]).join()));
  const paid = [...receipts.values()];
  const isWaiting = graph.isLater(step) && asked < 0 && (status === "pending" || status === "blocked");
  return {
    step: (steps[step] as StepLayout).name,
    status,
    value: valueText({ text, media }),
    error: faultOf(error, cells.faultAt(position)?.check),
    asked_from_row: source.number,
    waiting: isWaiting ? waitingFor(plan, source, step) : null,
    pinned: cells.pinAt(position)?.kind ?? "",
    stale: cells.pinAt(position)?.stale ?? "",
    decisions: (await decisionsAt(ledger.blobs, cells, position))
      .map((decision) => ({
        kind: decision.kind,
        at: new Date(decision.atMs).toISOString(),
        value: valueText(decision),
      }))
      .reverse(),
    requests: shown,
    past: await explainPast(
      ledger,
      past.filter(({ request }) => !current.has(request.fingerprint.join()) && current.add(request.fingerprint.join())),
    ),
    input_tokens: sumOf(paid, "inputTokens"),
    output_tokens: sumOf(paid, "outputTokens"),
    cost_usd: usdOf(sumOf(paid, "costMicroUsd")),
  };
}

async function explainRequest(
  { ledger, cells }: Subject,
  position: number,
  request: number,
  receipt: Receipt | undefined,
  rejections: Rejections,
): Promise<ShownRequest> {
  const { plan, states } = cells;
  const state = states.stateAt(request);
  const shown = shownRequest(cells, position);
  const rejection = receipt && states.wasRejected(request) ? judge(receipt.value, schemaOf(plan, request)) : undefined;
  const objection = states.objects(request) ? cells.judgeFault(request) : undefined;
  const fault: (AnswerFault & { check?: string }) | undefined =
    state === State.failed
      ? (rejection ?? faultOf(receipt?.value.error) ?? states.faultAt(request))
      : (objection ?? rejections.failedCheck(position, request));
  return {
    ...described(routeOf(plan, request), receipt),
    state: STATES[state as 0 | 1 | 2 | 3],
    is_shown: shown >= 0 && states.ownerOf(shown) === states.ownerOf(request),
    body: await bodyOf(ledger.blobs, plan, request),
    error: fault ? { code: fault.code, check: fault.check ?? "", message: fault.message } : null,
  };
}

async function explainPast(ledger: Ledger, past: PastOfRow[]): Promise<ShownStep["past"]> {
  const routeAt = ({ header, request }: PastOfRow): Route => header.routes[request.route] as Route;
  const places = past.map((each) => {
    const [manifest = 0, slot = 0] = each.request.answer ?? [];
    const answers = each.request.answer && each.header.answers[manifest];
    return answers ? { route: routeAt(each), manifest, answers, slot } : undefined;
  });
  const receipts = await receiptsAt(ledger, places);
  return past.map((each, nth) => ({
    ...described(routeAt(each), receipts[nth]),
    state: each.request.answer ? "done" : "failed",
    is_shown: false,
    body: "",
    error: null,
    prompt: splitConstants(routeAt(each).options.prompt ?? "").body,
  }));
}

function described(
  { origin, round, lane }: Route,
  receipt: Receipt | undefined,
): Omit<ShownRequest, "state" | "is_shown" | "body" | "error"> {
  return {
    purpose: origin ?? "answer",
    round: origin === "repair" ? (round ?? 0) : 0,
    provider: lane.provider,
    model: lane.model,
    endpoint: lane.endpoint,
    sent_at: receipt?.sentAtMs ? new Date(receipt.sentAtMs).toISOString() : "",
    live: receipt?.live ?? false,
    text: receipt?.text ?? "",
    media: (receipt?.value.media ?? []).map(({ name }) => name),
    citations: receipt?.citations ?? [],
    input_tokens: receipt?.inputTokens ?? 0,
    output_tokens: receipt?.outputTokens ?? 0,
    cost_usd: usdOf(receipt?.costMicroUsd ?? 0),
  };
}

/** A settled request that was carried from an earlier plan has no body, unless the cell's own request is the same. */
async function bodyOf(blobs: Blobs, { requests, parts, chains }: Plan, request: number): Promise<string> {
  let holder = request;
  while (holder >= 0 && !(requests.get(holder, Field.length) > 0 && isSameQuestion(requests, holder, request)))
    holder = chains.before(holder);
  if (holder < 0) return "";
  const field = (name: Field): number => requests.get(holder, name);
  const ranges = new BlobRanges(blobs);
  try {
    const body = await ranges.read(
      parts[field(Field.part)] as string,
      field(Field.offset),
      field(Field.length),
      String,
    );
    return splitAtMarks(body)
      .map((piece) => (typeof piece === "string" ? piece : `[${piece.name}, ${piece.bytes} bytes]`))
      .join("");
  } finally {
    ranges.close();
  }
}

function isSameQuestion(requests: Plan["requests"], one: number, other: number): boolean {
  return isSameBody(requests.allFingerprints, one * DIGEST_WORDS, requests.allFingerprints, other * DIGEST_WORDS);
}

function waitingFor({ layout }: Plan, row: ResultRow, step: number): ShownStep["waiting"] {
  const { name, reads } = layout.steps[step] as StepLayout;
  const columns = joinedColumns(layout);
  const unfinished = layout.steps.flatMap((input, at) =>
    ["done", "skipped"].includes(row.results[at]?.status ?? "") ? [] : resultColumns(input),
  );
  const missing = unfinished.filter((column) => reads?.asked.includes(column) || reads?.when.includes(column));
  const cells = joinedCells(layout, row, (file) => file.name);
  for (const column of missing) cells[columns.indexOf(column)] = `[missing: ${column}]`;
  function rendered(template = ""): string {
    try {
      return createTemplates(columns, () => {}).text(template)(cells);
    } catch (error) {
      // A filter may want a number where the mark stands.
      if (error instanceof TemplateError) return splitConstants(template).body;
      throw error;
    }
  }
  const { system, prompt } = layout.job.steps[name] ?? {};
  return { missing, system: rendered(system), prompt: rendered(prompt) };
}
