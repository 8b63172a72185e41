import { tidyText } from "../../src/answers/judge.ts";
import type { Step } from "../../src/definition/job-schema.ts";
import { createTemplates } from "../../src/definition/templates.ts";
import { stepRequests } from "../../src/plan/render/step-requests.ts";
import type { ReadyRequest } from "../../src/providers/adapter.ts";
import { schemaAnswerFor } from "../../src/simulator/answers/schema-answer.ts";

export function flatList(count: number, name = (nth: number) => `Brand ${nth}`): string[] {
  return Array.from({ length: count }, (_, nth) => name(nth));
}

/** Paths with `widths[n]` children at depth n. Every inner node is a line, as in Google's taxonomy. */
export function pathList(widths: number[], above = ""): string[] {
  const [width = 0, ...below] = widths;
  return flatList(width, (nth) => `${above}Category ${widths.length}.${nth}`).flatMap((path) => [
    path,
    ...pathList(below, `${path} > `),
  ]);
}

/** A step over the one column `Name`, and the codes that it has drawn. */
export function compiled(step: Step) {
  const found: string[] = [];
  const note = (code: string) => void found.push(code);
  const findings = { problem: note, warning: note };
  const templates = createTemplates(["Name"], ({ code }) => note(code));
  const noImage = () => {
    throw new Error("These steps have no images.");
  };
  const requests = stepRequests({ model: "gpt-6-luna", prompt: "{{Name}}", ...step }, templates, noImage, findings);
  const request = (chosen?: string, name = "Oak stool") =>
    requests?.request([name], findings, chosen === undefined ? undefined : { chosen }) as ReadyRequest;
  return { found, request };
}

/** What a model reads as its options in a Responses request. */
export function optionsIn({ body }: ReadyRequest): string[] {
  const { text, instructions } = JSON.parse(JSON.stringify(body));
  return text.format.schema.properties.choice.enum ?? instructions.split(" lines:\n")[1].split("\n");
}

export function answer(choice: unknown) {
  return { text: JSON.stringify({ choice }) };
}

/** The line at which the simulator arrives for a prompt, and how many requests that takes. */
export function simulatedDescent(list: string[], prompt: string) {
  const { request } = compiled({ choose_from: list });
  let [chosen, requests]: [string | undefined, number] = [undefined, 0];
  do {
    const asked = request(chosen, prompt);
    const given = schemaAnswerFor(prompt, { properties: { choice: { enum: optionsIn(asked) } } });
    chosen = tidyText({ text: JSON.stringify(given) }, asked.schema);
    requests++;
  } while (!list.includes(chosen));
  return { line: chosen, requests };
}
