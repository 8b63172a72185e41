import { basename } from "node:path";
import type { Output } from "../../definition/job-schema.ts";
import { columnMeantBy, whenProblem } from "../../definition/missing-braces.ts";
import { isBubble } from "../../definition/places.ts";
import { excerpt } from "../../definition/template-error.ts";
import { formatCount } from "../../problems/format-amounts.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { EXCEL_CELL_CHARACTERS } from "../formats/limits.ts";
import { type Cell, cellText } from "../formats/table.ts";
import { canFail, resultsAssumed, tryTemplate } from "./columns/check-templates.ts";
import { inputColumns, joinedColumns } from "./columns/joined-rows.ts";
import { compileOutput, type OutputTemplates } from "./columns/output-templates.ts";
import { type Replacement, Replacer } from "./columns/replacer.ts";
import { resultColumns } from "./columns/result-columns.ts";
import { checkFeed } from "./feed/check-feed.ts";
import { compileFeed } from "./feed/compile-feed.ts";
import { outputPathProblem } from "./files/check-output-path.ts";
import { OPTIONAL_FACTS, type ResultLayout } from "./job-results.ts";
import type { OutputCheck, RowReport } from "./output-check.ts";
import { isFeed, isShop, outputFormat } from "./output-format.ts";
import { checkRecordOutput } from "./records/record-output.ts";
import { importProblems, variantCheck } from "./shops/import-rules.ts";

/** Finds, before anything is spent, what would keep a job's outputs from being written or accepted. */
export function checkOutputs(layout: ResultLayout): OutputCheck {
  const outputs = layout.job.outputs ?? [];
  const checks = outputs.map((_, position) => checkOutput(layout, outputs, position));
  const problems = [...collisions(layout), ...checks.flatMap((check) => check.problems)];
  const warnings = checks.flatMap((check) => check.warnings);
  const rowChecks = checks.flatMap(({ row }, at) => (row ? { row, name: basename((outputs[at] as Output).path) } : []));
  return { problems, warnings, row: rowChecks.length > 1 ? reportedOnce(rowChecks) : rowChecks[0]?.row };
}

/** Several outputs often read one cell. What is wrong with it is said once, with the names of those that mind. */
function reportedOnce(checks: { row: NonNullable<OutputCheck["row"]>; name: string }[]): OutputCheck["row"] {
  type Finding = { kind: keyof RowReport; code: string; message: string; column?: string; names: Set<string> };
  const found = new Map<string, Finding>();
  const noting = checks.map(({ row, name }) => {
    const note =
      (kind: keyof RowReport) =>
      (code: string, message: string, column?: string): void => {
        const key = JSON.stringify([kind, code, message, column]);
        const finding = found.get(key) ?? { kind, code, message, column, names: new Set() };
        found.set(key, finding);
        if (!message.includes(name)) finding.names.add(name);
      };
    return { row, notes: { problem: note("problem"), warning: note("warning") } };
  });
  return (cells, report) => {
    const ids = noting.flatMap(({ row, notes }) => row(cells, notes));
    if (found.size === 0) return ids;
    for (const { kind, code, message, column, names } of found.values())
      report[kind](code, names.size > 0 ? `${message} This is for ${[...names].join(", ")}.` : message, column);
    found.clear();
    return ids;
  };
}

function allOf(given: OutputCheck["row"][]): OutputCheck["row"] {
  const checks = given.filter((check) => check !== undefined);
  return checks.length <= 1 ? checks[0] : (cells, report) => checks.flatMap((check) => check(cells, report));
}

function collisions(layout: ResultLayout): Problem[] {
  const owners = new Map(inputColumns(layout).map((name) => [name, "the input"]));
  return layout.steps.flatMap((step) =>
    resultColumns(step).flatMap((column) => {
      const owner = owners.get(column);
      owners.set(column, `the step "${step.name}"`);
      if (owner === undefined) return [];
      const message = `The step's column "${column}" is already a column of ${owner}. Rename the column, the step or its schema's field.`;
      return { code: "column_collision", message, step: step.name, column };
    }),
  );
}

function checkOutput(layout: ResultLayout, outputs: Output[], position: number): OutputCheck {
  const output = outputs[position] as Output;
  const misplaced = outputPathProblem(layout.job, output, outputs.slice(0, position));
  let check: OutputCheck;
  try {
    check = checkContent(layout, output, position);
  } catch (error) {
    if (!(error instanceof RowmillError)) throw error;
    check = { problems: [{ code: error.code, message: error.message }], warnings: [] };
  }
  check.problems.push(...missingBraces(layout, output));
  const name = basename(output.path);
  if (outputs.length > 1)
    for (const problem of check.problems)
      if (!problem.message.includes(name)) problem.message += ` This is for ${name}.`;
  if (misplaced) check.problems.unshift(misplaced);
  return check;
}

/** Every row would get the name in place of the value. An input's column counts only as it is spelt, since `condition: new` is meant as it stands. */
function missingBraces(layout: ResultLayout, { when, columns, replace }: Output): Problem[] {
  const facts = layout.steps.flatMap(({ name }) => OPTIONAL_FACTS.map((fact) => `${name}_${fact}`));
  const known = [...joinedColumns(layout), ...facts];
  const ofColumns = Object.entries({ ...columns, ...replace }).flatMap(([name, text]) => {
    const meant = columnMeantBy(text, known);
    if (!meant || (text.trim() !== meant && !text.includes("{") && !replace)) return [];
    const message = `The output's "${name}" would be the text ${excerpt(text)} in every row. Write {{${meant}}} for that column, or {{ "${text}" }} for the text.`;
    return { code: "missing_braces", message };
  });
  return [whenProblem(when, known) ?? [], ofColumns].flat();
}

function checkContent(layout: ResultLayout, output: Output, position: number): OutputCheck {
  if (isBubble(output.path)) {
    const templates = compileOutput(layout, output, true);
    const { problems, row } = checkRecordOutput(layout, output, templates);
    return {
      problems: [...templates.problems, ...problems],
      warnings: [],
      row: allOf([templateCheck(layout, templates, []), row]),
    };
  }
  const format = outputFormat(output);
  if (output.replace && (isFeed(format) || format === "report")) {
    const message = `The output ${output.path} has "replace", which is for tables and import files. Use "columns".`;
    return { problems: [{ code: "output_setting_invalid", message }], warnings: [] };
  }
  if (isFeed(format)) return checkFeed(layout, compileFeed(layout, output, format), position + 1);
  const replacer = output.replace || isShop(format) ? new Replacer(layout, output) : undefined;
  const templates = replacer?.templates ?? compileOutput(layout, output);
  const { problems } = templates;
  if (replacer && isShop(format)) problems.push(...importProblems(layout, output, format, replacer));
  if (output.mode) {
    const message = `The output ${output.path} has a "mode" but is not a feed. Give it "format: merchant", "merchant-xml" or "meta".`;
    problems.push({ code: "output_not_feed", message });
  }
  const rendered = allOf([
    templateCheck(layout, templates, replacer?.replacements ?? []),
    format === "shopify" ? variantCheck(layout, output) : undefined,
  ]);
  if (format !== "xlsx") return { problems, warnings: [], row: rendered };

  // A column that goes through a template may come out shorter.
  const copied = output.columns
    ? templates.columns.flatMap(({ source, columns }) => (source.includes("|") ? [] : columns))
    : layout.columns.map((_, column) => column);
  const warnings = layout.steps
    .filter(({ yields }) => yields === "embedding" && !output.columns)
    .map(({ name }) => ({
      code: "embedding_in_xlsx",
      message: `An embedding of more than about 1,500 numbers may not fit in an Excel cell. Write .jsonl or .csv in place of ${output.path}.`,
      step: name,
    }));
  function row(cells: Cell[], report: RowReport): string[] {
    for (const column of copied) {
      const { length } = cellText(cells[column]);
      if (length <= EXCEL_CELL_CHARACTERS) continue;
      const message = `The cell has ${formatCount(length)} characters and Excel allows 32,767. Shorten it, or write .csv in place of ${output.path}.`;
      report.problem("xlsx_limit_exceeded", message, layout.columns[column]);
    }
    return [];
  }
  return { problems, warnings, row: allOf([rendered, row]) };
}

/** Renders a table's templates for a row, so that a cell which would come out blank is found before it is paid for. */
function templateCheck(
  layout: ResultLayout,
  { when, columns }: OutputTemplates,
  replacements: Replacement[],
): OutputCheck["row"] {
  const everywhere = columns.map((template) => ({ template, appliesTo: () => true }));
  const tried = [...everywhere, ...replacements].filter(({ template }) => canFail(template));
  if (tried.length === 0 && !(when && canFail(when))) return undefined;
  const readsResults = when?.steps.length || tried.some(({ template }) => template.steps.length > 0);
  const withResults = readsResults ? resultsAssumed(layout) : undefined;
  return (inputCells, report) => {
    const cells = withResults?.(inputCells) ?? inputCells;
    if (when && !tryTemplate(layout, when, cells, report)) return [];
    for (const { template, appliesTo } of tried) if (appliesTo(cells)) tryTemplate(layout, template, cells, report);
    return [];
  };
}
