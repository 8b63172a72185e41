import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import type { TemplateProblem } from "../../definition/column-names.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import type { Step } from "../../definition/job-schema.ts";
import { excerpt } from "../../definition/template-error.ts";
import { namesIn } from "../../definition/templates.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { Findings } from "../../problems/problem.ts";
import { askedTemplates, columnsIn, readableResults, StepGraph } from "./step-graph.ts";

/** What is wrong with the way that a job's steps read each other. */
export function checkGraph(layout: ResultLayout, findingsOf: (step: string) => Findings): void {
  const graph = StepGraph.of(layout);
  const nameOf = (step: number): string => (layout.steps[step] as StepLayout).name;
  for (const cycle of graph.cycles) {
    const [first, ...rest] = [...cycle, cycle[0] as number].map((step) => `"${nameOf(step)}"`);
    const fact = cycle.length === 1 ? "The step reads its own result" : `${first} reads ${rest.join(", which reads ")}`;
    findingsOf(nameOf(cycle[0] as number)).problem(
      "step_cycle",
      `${fact}, so it can never start. Take a reference out.`,
    );
  }
  if (layout.steps.length === 1) return;

  const readable = new Set(readableResults(layout));
  const own = new ColumnNames(layout.columns);
  for (const [step, { name, reads }] of layout.steps.entries()) {
    const options = layout.job.steps[name] as Step;
    const findings = findingsOf(name);
    for (const column of namesIn([askedTemplates(options), options.when])) {
      const maker = graph.stepOf(column);
      if (maker < 0 || maker === step || readable.has(column)) continue;
      const fact = `"${column}" names both the input's column "${layout.columns[own.matches(column)[0] ?? -1]}" and a result of the step "${nameOf(maker)}".`;
      // A key that first appears far down a JSON file is not known when the graph is drawn.
      if (graph.resultsRead(step).includes(column)) findings.problem("ambiguous_column", `${fact} Rename the step.`);
      else findings.warning("column_hides_result", `${fact} The column is read. To read the result, rename that step.`);
    }
    if (!reads) continue;

    const asText = columnsIn(askedTemplates({ ...options, images: undefined }), reads.asked);
    for (const column of asText.filter((each) => reads.asked.includes(each) && isPicture(layout, each)))
      findings.problem(
        "picture_as_text",
        `"${column}" is a picture, and a model cannot see it in a text. Name it in images.`,
      );

    const inputs = (graph.inputs[step] as number[]).map((input) => layout.job.steps[nameOf(input)] as Step);
    const isPerRow = options.group_by === undefined && !options.share_identical;
    if (
      isPerRow &&
      inputs.every(({ group_by }) => group_by) &&
      !graph.inputColumnsIn(step, askedTemplates(options)).length
    ) {
      const message =
        "The step reads only the results of groups, but would ask once for each row. Give it the same group_by.";
      findings.warning("ungrouped_step", message);
    }
  }
}

/** Whether a result column holds the files that its step made. */
export function isPicture(layout: ResultLayout, column: string): boolean {
  const { name, yields } = layout.steps[StepGraph.of(layout).stepOf(column)] as StepLayout;
  return column === (yields === "image" ? name : yields === "files" ? `${name}_media` : undefined);
}

/** An `unknown_column` in a job of several steps, where a result may be what was meant. */
export function withResultHint(layout: ResultLayout, problem: TemplateProblem): TemplateProblem {
  const { code, column = "" } = problem;
  if (code !== "unknown_column" || layout.steps.length === 1) return problem;
  const results = readableResults(layout);
  // Every other template can read it.
  if (results.includes(column))
    return {
      ...problem,
      message: `"${column}" is a result, and group_by reads only the input. Use share_identical to ask once for each result.`,
    };
  const hint = didYouMean(column, [...layout.columns, ...results]);
  return hint ? { ...problem, message: `There is no column ${excerpt(column)}.${hint}` } : problem;
}
