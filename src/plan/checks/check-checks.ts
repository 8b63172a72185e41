import type { Cell } from "../../connectors/formats/table.ts";
import { canFail, resultsAssumed, tryTemplate } from "../../connectors/sinks/columns/check-templates.ts";
import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import type { RowReport } from "../../connectors/sinks/output-check.ts";
import { CHECK_KINDS, kindsOf } from "../../definition/checks/check-names.ts";
import { isTemplate } from "../../definition/liquid/scan-template.ts";
import { excerpt } from "../../definition/template-error.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { Problem } from "../../problems/problem.ts";
import { type CompiledCheck, compileChecks } from "./compile-checks.ts";

const MODEL_KEYS = ["provider", "model", "max_output_tokens", "params", "price"] as const;

/** What is wrong with a job's checks whatever the row. */
export function checkChecks(layout: ResultLayout): { problems: Problem[]; warnings: Problem[] } {
  const [problems, warnings]: [Problem[], Problem[]] = [[], []];
  for (const [nth, step] of layout.steps.entries()) {
    for (const [at, check] of compileChecks(layout, nth).entries()) {
      const placed = (code: string, fact: string): Problem => ({
        step: step.name,
        code,
        message: `checks[${at}] ${fact}`,
      });
      problems.push(...faultsOf(check, step).map((fact) => placed("invalid_check", fact)));
      for (const problem of check.problems)
        problems.push({ ...problem, step: step.name, message: `checks[${at}]: ${problem.message}` });
      const doubt = doubtOf(check, layout.columns);
      if (doubt) warnings.push(placed("constant_check", doubt));
      const { banned } = check.written;
      if (typeof banned === "string" && !isTemplate(banned) && banned.includes(","))
        warnings.push(
          placed("comma_in_phrase", `bans ${excerpt(banned)} as one phrase. For several, write [${banned}].`),
        );
    }
  }
  return { problems, warnings };
}

function faultsOf({ written, kind }: CompiledCheck, { fields, yields }: StepLayout): string[] {
  const kinds = kindsOf(written);
  const { field } = written;
  const modelKeys = kinds.includes("judge") ? [] : MODEL_KEYS.filter((key) => written[key] !== undefined);
  const readsText = kind !== undefined && kind !== "that" && kind !== "judge" && kind !== "function";
  const faults = [
    kinds.length === 0 && `does not say what to check. Give it one of ${CHECK_KINDS.slice(0, -1).join(", ")}.`,
    kinds.length > 1 && `has ${kinds.join(" and ")}. A check has one, so start each with a dash of its own.`,
    modelKeys.length > 0 && `has ${modelKeys.join(" and ")}, but only a judge asks a model. Leave that out.`,
    written.judge?.trim() === "" && "has a judge with no question. Write one that a good answer gets a yes to.",
    yields === "image" && readsText && `has ${kind}, which reads text, and the step makes a picture. Use a judge.`,
    yields === "embedding" &&
      (readsText || kind === "judge") &&
      `has ${kind}, which reads text, and the step makes an embedding. Check the step that makes the text.`,
  ];
  if (field !== undefined && !fields?.includes(field)) {
    const hint = fields
      ? didYouMean(field, fields) || ` Its fields are ${fields.join(", ")}.`
      : " Leave field out, or give the step a schema that has it.";
    faults.push(`has the field ${excerpt(field)}, which the step's answer lacks.${hint}`);
  }
  return faults.filter((fault) => fault !== false);
}

/** Braces that were forgotten would pass every answer, or fail nearly all. */
function doubtOf({ written, kind, texts }: CompiledCheck, columns: string[]): string | undefined {
  if (written.that !== undefined && !isTemplate(written.that))
    return "has a that which is the same for every answer. Write a condition as {% if … %}yes{% endif %}.";
  const column =
    kind === "contains" || kind === "numbers_from" ? texts.find((text) => columns.includes(text)) : undefined;
  return column && `has the plain text ${excerpt(column)}. To read that column, write {{${column}}}.`;
}

/** By step: reports what a row's own cells do to the templates of its checks. Nothing if none of them can fail. */
export function checkTrials(
  layout: ResultLayout,
): (((cells: Cell[], report: Pick<RowReport, "problem">) => void) | undefined)[] {
  return layout.steps.map((_, step) => {
    const templates = compileChecks(layout, step).flatMap(({ all }) => all.filter(canFail));
    if (templates.length === 0) return undefined;
    const assumed = templates.some(({ steps }) => steps.length > 0) ? resultsAssumed(layout) : undefined;
    return (cells, report) => {
      const joined = assumed?.(cells) ?? cells;
      for (const template of templates) tryTemplate(layout, template, joined, report);
    };
  });
}
