import type { Cell } from "../../connectors/formats/table.ts";
import { answerChecker } from "../../definition/answer-checker.ts";
import type { Step } from "../../definition/job-schema.ts";
import { holdsTemplate, type Templates } from "../../definition/templates.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { Findings } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Example } from "../../providers/adapter.ts";

type Render<Value> = (cells: Cell[], findings: Findings) => Value;

/**
 * Renders and checks a step's examples. One with no template is checked once, here, and any other for each row.
 * If none has a template, every row gets the same list.
 */
export function exampleTurns(step: Step, templates: Templates, findings: Findings): Render<Example[]> | undefined {
  if (!step.examples?.length) return undefined;
  const faultOf = schemaCheck(step);
  const renderers = step.examples.map((example, index): Render<Example> => {
    const name = `Example ${index + 1}`;
    const prompt = templates.text(example.prompt);
    const { answer: given } = example;
    const answer = typeof given === "string" ? templates.text(given) : templates.value(given, { dropBlank: false });
    if (typeof given !== "string" && !step.schema) {
      const message = `${name} has an object as its answer, and the step has no schema. Add one, or write the answer as text.`;
      findings.problem("bad_example", message, "examples");
    }
    const render: Render<Example> = (cells, found) => {
      const value = answer(cells);
      const turn = { prompt: prompt(cells), answer: typeof value === "string" ? value : stringifyJson(value) };
      const blank = turn.prompt.trim() === "" ? "prompt" : turn.answer.trim() === "" ? "answer" : undefined;
      const fault = blank ? undefined : faultOf?.(turn.answer);
      if (blank)
        found.problem(
          "empty_example",
          `${name} has a blank ${blank}. Fill it in, or take the example out.`,
          "examples",
        );
      else if (fault)
        found.problem("bad_example", `${name} does not fit the step's schema. ${fault.message}`, "examples");
      return turn;
    };
    if (holdsTemplate(example)) return render;
    const constant = render([], findings);
    return () => constant;
  });
  const renderAll: Render<Example[]> = (cells, found) => renderers.map((render) => render(cells, found));
  if (holdsTemplate(step.examples)) return renderAll;
  const constant = renderAll([], findings);
  return () => constant;
}

/** A schema that answers cannot be held to is reported by `checkJob`. */
function schemaCheck({ schema }: Step): ReturnType<typeof answerChecker> | undefined {
  try {
    return schema && answerChecker(schema);
  } catch (error) {
    if (error instanceof RowmillError) return undefined;
    throw error;
  }
}
