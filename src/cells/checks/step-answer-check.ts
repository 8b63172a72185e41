import { inspect, isDeepStrictEqual } from "node:util";
import type { Cell } from "../../connectors/formats/table.ts";
import {
  type AnswerCheck,
  type CheckFailure,
  complaintOf,
  locateUnpublished,
} from "../../connectors/sinks/answer-check.ts";
import { joinedCells, joinedColumns, namedCells, wholeAnswer } from "../../connectors/sinks/columns/joined-rows.ts";
import type { ResultLayout, ResultRow, StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { rowSchemaCheck } from "../../definition/checks/row-schema.ts";
import type { Step } from "../../definition/job-schema.ts";
import { checkFunction } from "../../definition/program/check-functions.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { createTemplates } from "../../definition/templates.ts";
import type { Json } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import type { CompiledCheck } from "../../plan/checks/compile-checks.ts";
import { compileChecks } from "../../plan/checks/compile-checks.ts";
import { StepGraph, withResultsFirst } from "../../plan/pipeline/step-graph.ts";
import { type Plan, routeOf } from "../../plan/plan.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { CellView } from "../cell-view.ts";
import { type AnswerPart, freeCheck, partsOf } from "./free-checks.ts";

/** One answer, with its row as steps read it. */
interface Checked {
  row: ResultRow;
  request: number;
  text: string;
  parts: AnswerPart[];
  /** Those of `joinedColumns`. */
  cells(): Cell[];
}

interface Rule {
  name: string;
  /** The steps whose results it reads. */
  steps: number[];
  /** May throw `TemplateError`. */
  faultOf(answer: Checked): string | undefined;
}

/** A step's own checks that cost nothing: the keywords of its schema that hold templates, and its `checks`. */
export function stepAnswerCheck(view: CellView, step: number): AnswerCheck {
  const { plan } = view;
  const { layout } = plan;
  const rules = [...schemaRule(view, step), ...writtenRules(plan, step)];
  const steps = [...new Set([step, ...rules.flatMap((rule) => rule.steps)])];
  const locate = locateUnpublished(layout);
  const isJson = layout.job.steps[(layout.steps[step] as StepLayout).name]?.schema !== undefined;

  function failureOf(row: ResultRow, request: number): CheckFailure | [] {
    const { status, text = "" } = row.results[step] ?? {};
    const isIn = (other: number): boolean => ["done", "skipped"].includes(row.results[other]?.status ?? "");
    if (status !== "done") return [];
    let joined: Cell[] | undefined;
    const cells = (): Cell[] => (joined ??= joinedCells(layout, row, locate));
    const answer = { row, request, text, parts: partsOf(isJson ? jsonOrText(text) : text), cells };
    const faults = rules.flatMap((rule) => {
      const fault = rule.steps.every(isIn) ? faultUnder(rule, answer) : undefined;
      return fault === undefined ? [] : { check: rule.name, fault };
    });
    if (!faults[0]) return [];
    const { check } = faults[0];
    const complaint = complaintOf(faults.map(({ fault }) => fault));
    return { index: row.index, step, check, message: `${check}: ${complaint}`, complaint };
  }

  return {
    reads: rules.length > 0 ? [steps] : [],
    failures: async (rows, requestAt) => rows.flatMap((row) => failureOf(row, requestAt(row.index, step))),
  };
}

/** The row's own cells were tried before the run, so it is the answer that a template cannot take. */
function faultUnder(rule: Rule, answer: Checked): string | undefined {
  try {
    return rule.faultOf(answer);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return `The answer cannot be checked: ${error.message}`;
  }
}

function writtenRules({ layout }: Plan, step: number): Rule[] {
  return compileChecks(layout, step).flatMap((check): Rule | [] => {
    if (check.written.function !== undefined) return functionRule(layout, step, check);
    const test = freeCheck(check);
    if (!test) return [];
    const { field } = check.written;
    return {
      name: check.name,
      steps: check.all.flatMap(({ steps }) => steps),
      faultOf({ parts, cells }: Checked) {
        const fault = test(field === undefined ? parts : parts.filter((part) => part.field === field), cells);
        return fault && (check.say?.render(cells()).replace(/\s+/g, " ").trim() || fault);
      },
    };
  });
}

function functionRule(layout: ResultLayout, step: number, { name, written }: CompiledCheck): Rule {
  const check = checkFunction(written.function as string);
  const locate = locateUnpublished(layout);
  function faultOf({ row }: Checked): string | undefined {
    const verdict = check(
      wholeAnswer(layout, step, row.results[step] as StepResult, locate),
      namedCells(layout.columns, row.cells),
    );
    if (typeof verdict === "boolean") return verdict ? undefined : "The answer breaks a rule.";
    if (typeof verdict === "string" && verdict) return verdict;
    // To some authors nothing means no complaint, and to others no match.
    throw new RowmillError(
      "invalid_check",
      `A check of the step "${layout.steps[step]?.name}" gave ${inspect(verdict, { depth: 0 })}. It must give true, false or a complaint.`,
    );
  }
  return { name, steps: [], faultOf };
}

function schemaRule({ plan, states }: CellView, step: number): Rule[] {
  const { layout } = plan;
  const { name, reads } = layout.steps[step] as StepLayout;
  const { schema } = layout.job.steps[name] as Step;
  if (!schema || plan.readyMade) return [];
  const templates = createTemplates(withResultsFirst(reads?.asked ?? [], layout.columns), () => {});
  const check = rowSchemaCheck(schema, templates);
  if (!check) return [];
  const places = (reads?.asked ?? []).map((column) => joinedColumns(layout).lastIndexOf(column));
  const steps = StepGraph.of(layout).stepsOf(reads?.asked ?? []);
  const askedWithIt = new Map<Step, boolean>();
  function faultOf({ row, request, text, cells }: Checked): string | undefined {
    // An answer that was kept through a change of its step was asked with another schema, and format 1's verdicts stand.
    const { options } = routeOf(plan, request);
    if (!askedWithIt.has(options)) askedWithIt.set(options, isDeepStrictEqual(options.schema, schema));
    if (!askedWithIt.get(options) || states.wasJudged(request)) return undefined;
    return check?.(text, [...places.map((place) => cells()[place]), ...row.cells]);
  }
  return [{ name: "schema", steps, faultOf }];
}

/** A tool call, or a run that made only files, is done without being JSON. */
function jsonOrText(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
