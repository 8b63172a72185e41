import type { Comparison } from "../jobs/compare/comparison-schema.ts";
import { comparisonTables, costText } from "../jobs/compare/comparison-tables.ts";
import type { ShownRequest, ShownRow, ShownStep } from "../jobs/views/row-schema.ts";
import type { Spend } from "../jobs/views/spend-schema.ts";
import { isJsonObject, type Json } from "../json/json.ts";
import { parseJson } from "../json/parse-json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import { formatCount, formatUsd, plural } from "../problems/format-amounts.ts";
import { type Paint, shortPath } from "./terminal.ts";

const ROWS_PRINTED = 20;
const LINES_PER_ANSWER = 6;
const MIN_COLUMN_WIDTH = 16;

/** Unlike `inert`, this hides nothing: what could move the cursor or reorder the line is written as its escape. */
function visible(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Text of several lines goes behind a bar, so that none of them can pass for one of ours. */
function field(name: string, text: string): string[] {
  if (!text.includes("\n")) return [visible(`${name}: ${text}`)];
  return [`${visible(name)}:`, ...text.split("\n").map((line) => `  | ${visible(line)}`)];
}

function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function tableLines(rows: string[][], paint: Paint, firstNumber = Infinity): string[] {
  const shown = rows.map((cells) => cells.map(visible));
  const widths = (shown[0] ?? []).map((_, at) => shown.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  const padded = (cell: string, at: number): string => cell[at < firstNumber ? "padEnd" : "padStart"](widths[at] ?? 0);
  const lines = shown.map((cells) => cells.map(padded).join("  ").trimEnd());
  return lines.map((line, nth) => (nth === 0 ? paint("bold", line) : line));
}

export function spendLines({ by, rows, total }: Spend, paint: Paint): string[] {
  if (rows.length === 0) return ["Nothing has been spent."];
  const amounts = (sum: Spend["total"]): string[] => [
    ...[sum.requests, sum.input_tokens, sum.output_tokens].map(formatCount),
    formatUsd(sum.cost_usd),
    ...(total.fees_usd > 0 ? [formatUsd(sum.fees_usd)] : []),
    ...(total.unpriced_requests > 0 ? [formatCount(sum.unpriced_requests)] : []),
  ];
  const head = [...by, "requests", "input tokens", "output tokens", "cost"];
  if (total.fees_usd > 0) head.push("of which fees");
  if (total.unpriced_requests > 0) head.push("unpriced");
  const body = rows.map((row) => [...by.map((name) => row[name] ?? ""), ...amounts(row)]);
  return tableLines([head, ...body, [...by.map((_, at) => (at ? "" : "Total")), ...amounts(total)]], paint, by.length);
}

export function unpricedLines({ total, unpriced_models: models }: Spend): string[] {
  if (total.unpriced_requests === 0) return [];
  const requests = plural(total.unpriced_requests, "request");
  return [visible(`The cost leaves out ${requests} with no known price, to ${models.join(", ")}.`)];
}

export function rowLines({ job, row, key, rows_named, is_preview, steps }: ShownRow, paint: Paint): string[] {
  return [
    paint("bold", visible(`${job}, row ${row}${key && ` (${key})`}`)),
    ...(rows_named > 1 ? [`It is the first of the ${formatCount(rows_named)} rows that were named.`] : []),
    ...(is_preview ? ["The job has not been run as it now stands. This is what a run would make of the row."] : []),
    ...steps.flatMap((step) => [
      "",
      paint("bold", visible(`${step.step}: ${step.status}`)),
      ...indented(stepLines(step, row)),
    ]),
  ];
}

function stepLines(step: ShownStep, row: number): string[] {
  const { value, waiting, requests, past } = step;
  const lines = [...(value ? field("Value", value) : []), ...faultLines(step.error)];
  if (step.pinned)
    lines.push(`It is pinned by its ${step.pinned}${step.stale && `, and is stale: its ${step.stale} changed`}.`);
  for (const { kind, at, value: decided } of step.decisions) lines.push(...field(`The ${kind} of ${at}`, decided));
  if (step.asked_from_row !== row) lines.push(`Its group is asked once, from row ${step.asked_from_row}.`);
  if (step.input_tokens > 0 || step.cost_usd !== 0) lines.push(`In all: ${usageText(step)}`);
  if (waiting) {
    lines.push(visible(`Its request cannot be made until these results are in: ${waiting.missing.join(", ")}.`));
    for (const key of ["system", "prompt"] as const)
      if (waiting[key]) lines.push(...indented(field(key, waiting[key])));
  }
  for (const [nth, request] of requests.entries()) {
    lines.push(`Request ${nth + 1}: ${requestText(request)}`);
    const verb = request.state === "unsent" ? "Will be sent" : "Sent";
    const sent = request.body ? [`${verb} to ${visible(request.endpoint)}:`, ...indented(bodyLines(request.body))] : [];
    lines.push(...indented([...sent, ...answerLines(request)]));
  }
  for (const request of past.toReversed()) {
    lines.push(`Before a change: ${requestText(request)}`);
    lines.push(...indented([...(request.prompt ? field("Prompt", request.prompt) : []), ...answerLines(request)]));
  }
  return lines;
}

function requestText({ purpose, round, model, state, live, sent_at, is_shown }: ShownRequest): string {
  const facts = [
    purpose !== "answer" && `${purpose} ${round || ""}`.trim(),
    model,
    live && "live",
    sent_at,
    state,
    is_shown && "the cell's value",
  ];
  return visible(facts.filter(Boolean).join(", "));
}

function answerLines(request: ShownRequest): string[] {
  const { text, media, citations, error } = request;
  return [
    ...(text ? field("Came back", text) : []),
    ...media.flatMap((name) => field("File", name)),
    ...citations.flatMap(({ url, title }) => field("Cites", `${title} ${url}`.trim())),
    ...faultLines(error),
    ...(request.input_tokens > 0 || request.cost_usd !== 0 ? [usageText(request)] : []),
  ];
}

function faultLines(error: ShownStep["error"]): string[] {
  return error
    ? field(
        error.check ? `Failed the check ${error.check}` : error.code || "Error",
        error.message.replace(`${error.check}: `, ""),
      )
    : [];
}

function usageText({ input_tokens, output_tokens, cost_usd }: ShownStep | ShownRequest): string {
  return `${formatCount(input_tokens)} tokens in, ${formatCount(output_tokens)} out, cost ${costText(cost_usd)}`;
}

/** Each text of a body under its path, so that a prompt reads as it was written. */
function bodyLines(body: string): string[] {
  function linesOf(value: Json | undefined, path: string): string[] {
    if (typeof value === "string") return field(path, value);
    if (Array.isArray(value) && value.length > 0 && !/schema$/i.test(path))
      return value.flatMap((item, at) => linesOf(item, `${path}[${at}]`));
    if (!isJsonObject(value) || Object.keys(value).length === 0 || /schema$/i.test(path))
      return field(path, stringifyJson(value));
    return Object.entries(value).flatMap(([key, member]) => linesOf(member, path ? `${path}.${key}` : key));
  }
  return linesOf(parseJson(body), "");
}

export function comparisonLines(comparison: Comparison, paint: Paint, screenWidth: number): string[] {
  const { state, message, variants, rows, page } = comparison;
  if (state === "running") return ["The comparison is still running. Give the same command again to go on with it."];
  const width = Math.max(MIN_COLUMN_WIDTH, Math.floor(screenWidth / variants.length) - 3);
  function sideBySide(texts: string[]): string[] {
    const columns = texts.map((text) => wrapped(text, width));
    const height = Math.max(...columns.map(({ length }) => length));
    return Array.from({ length: height }, (_, line) =>
      columns.map((own) => (own[line] ?? "").padEnd(width)).join(" | "),
    );
  }
  const answers = rows.slice(0, ROWS_PRINTED).flatMap(({ row, key, approved, answers: own }) => [
    "",
    paint("bold", visible(`Row ${row}${key && ` (${key})`}`)),
    ...(approved === null ? [] : field("Approved or edited", approved)),
    ...sideBySide(
      own.map(({ status, text, media, error }) => {
        const mark = status === "done" ? [] : `[${error?.check || error?.code || status}]`;
        return [mark, text || media].flat().join(" ");
      }),
    ),
  ]);
  return [
    ...sideBySide(variants.map(({ label, given }) => `${label}: ${Object.values(given).join("; ")}`)),
    ...answers,
    ...(rows.length > ROWS_PRINTED ? ["", `The page and --json have all ${plural(rows.length, "row")}.`] : []),
    ...comparisonTables(comparison).flatMap((table) => ["", ...tableLines(table, paint)]),
    ...(message ? ["", paint("yellow", `Paused. ${visible(message)}`)] : []),
    ...(page ? ["", `Wrote ${shortPath(page)}.`] : []),
  ].map((line) => line.trimEnd());
}

function wrapped(text: string, width: number): string[] {
  const line = new RegExp(`.{1,${width}}(?= |$)|.{${width}}`, "gu");
  const start = visible(text.slice(0, 2 * width * LINES_PER_ANSWER).replace(/\s+/g, " "));
  const lines = (start.match(line) ?? []).map((each) => each.trim());
  return lines.length > LINES_PER_ANSWER ? [...lines.slice(0, LINES_PER_ANSWER - 1), "…"] : lines;
}
