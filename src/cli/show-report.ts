import type { StepEstimate } from "../cost/estimate.ts";
import { reasonsText } from "../cost/reasons.ts";
import type { CheckReport } from "../jobs/start/check-report.ts";
import { formatCount, formatMinute, formatUsd, plural } from "../problems/format-amounts.ts";
import type { Problem } from "../problems/problem.ts";
import { formatBytes, inert, type Paint } from "./terminal.ts";

const ROWS_SHOWN = 3;
/** Findings about the job as a whole differ from each other, so more of them are worth reading. */
const OTHERS_SHOWN = 20;
const DELIMITERS: Record<string, string> = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes" };

export function reportLines(report: CheckReport, paint: Paint): string[] {
  const sections = [
    report.rows > 0 ? [inputLine(report)] : [],
    findingLines(report.problems, "problem", paint),
    findingLines(report.warnings, "warning", paint),
    report.steps.length > 0 ? planLines(report, paint) : [],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

/** Grouped by kind, with a count and the first few of each. */
export function findingLines(findings: Problem[], noun: "problem" | "warning", paint: Paint): string[] {
  if (findings.length === 0) return [];
  const kinds = new Map<string, { count: number; shown: Problem[] }>();
  for (const finding of findings) {
    const kind = kinds.get(finding.code) ?? { count: 0, shown: [] };
    kinds.set(finding.code, kind);
    if (kind.count++ < (finding.row === undefined ? OTHERS_SHOWN : ROWS_SHOWN)) kind.shown.push(finding);
  }
  const lines = [paint(noun === "problem" ? "red" : "yellow", plural(findings.length, noun))];
  for (const [code, { count, shown }] of kinds) {
    lines.push(
      `  ${paint("bold", code)} (${formatCount(count)})`,
      ...shown.map((finding) => `    ${inert(placed(finding))}`),
    );
    if (count > shown.length)
      lines.push(paint("dim", `    and ${formatCount(count - shown.length)} more, which --json lists`));
  }
  return lines;
}

/** A JSON array may have all its items on one line. */
export function placed({ index = 0, row, step, column, message }: Problem): string {
  const place = [
    row === undefined ? [] : row > index ? `row ${row}` : `item ${index} (from 0), on line ${row}`,
    step === undefined || step === "result" ? [] : `step "${step}"`,
    column === undefined || row === undefined ? [] : `column "${column}"`,
  ].flat();
  return place.length > 0 ? `${place.join(", ")}: ${message}` : message;
}

function inputLine({ input, rows, input_rows, detected }: CheckReport): string {
  const { format, encoding, delimiter, sheet, headerRow = 1 } = detected ?? {};
  const facts = [
    format?.toUpperCase(),
    encoding,
    delimiter && (DELIMITERS[delimiter] ?? `"${delimiter}"`),
    sheet && `sheet "${sheet}"`,
    headerRow > 1 && `header on row ${headerRow}`,
  ];
  const share = rows < input_rows ? `${formatCount(rows)} of ` : "";
  return inert(`${input}: ${share}${plural(input_rows, "row")} (${facts.filter(Boolean).join(", ")})`);
}

function planLines(report: CheckReport, paint: Paint): string[] {
  const { steps, budget_usd, spent_usd } = report;
  const lines = [paint("bold", "Plan"), ...steps.flatMap(stepLines).map((line) => `  ${inert(line)}`)];
  if (steps.length > 1 && steps.some(({ requests }) => requests > 0)) lines.push(`  In all: ${costOf(report)}`);
  if (report.deadline) {
    const atWorst = costOf({ ...report, estimated_cost_usd: report.deadline_cost_usd });
    lines.push(`  Deadline: ${formatMinute(report.deadline)}. If all of it has to go live: ${atWorst}`);
  }
  if (budget_usd !== null) lines.push(`  Budget: ${formatUsd(budget_usd)}, of which ${formatUsd(spent_usd)} is spent`);
  return [...lines, ...report.notes.map((note) => paint("dim", `  ${inert(note)}`))];
}

function stepLines(step: StepEstimate): string[] {
  const states = [
    `${step.awaited + step.recalled > 0 ? "up to " : ""}${plural(step.requests, "request")} to send`,
    step.repairs > 0 && `then up to ${plural(step.repairs, "repair")}`,
    step.kept > 0 && `${formatCount(step.kept)} kept from before the step changed`,
    step.already_done > 0 && `${formatCount(step.already_done)} already done`,
    step.in_progress > 0 && `${formatCount(step.in_progress)} in progress`,
    step.failed > 0 && `${formatCount(step.failed)} failed`,
  ];
  const models =
    step.models.length > 0 ? ` (${step.models.slice(0, 4).join(", ")}${step.models.length > 4 ? ", …" : ""})` : "";
  const head = `${step.name}${models}: ${states.filter(Boolean).join(", ")}`;
  if (step.requests === 0) return [head];
  const sizes = [
    step.batches > 0
      ? plural(step.batches, "batch")
      : step.mode === "flex"
        ? "live calls in the flex tier"
        : "live calls",
    formatBytes(step.bytes),
    step.input_tokens > 0 && `about ${plural(step.input_tokens, "input token")}`,
  ];
  const replaces = step.replaces > 0 ? `; replaces ${plural(step.replaces, "done cell")}` : "";
  const reasons = [
    reasonsText(step.reasons),
    step.recalled > 0 && `${formatCount(step.recalled)} taken back from Batch`,
  ];
  return [
    head,
    `  ${reasons.filter(Boolean).join(", ")}${replaces}`,
    `  ${sizes.filter(Boolean).join(", ")}; ${costOf(step)}`,
  ];
}

export function costOf({
  estimated_cost_usd: expected,
  max_cost_usd: most,
}: Pick<StepEstimate, "estimated_cost_usd" | "max_cost_usd">): string {
  if (expected === null) return "cost not known";
  if (most === 0) return "free";
  if (most === expected) return `at most ${formatUsd(most)}`;
  return `about ${formatUsd(expected)}${most === null ? "" : `, at most ${formatUsd(most)}`}`;
}
