import type { Step } from "../../definition/job-schema.ts";
import type { JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import type { Compiled, Image, StepValues } from "../adapter.ts";
import { constantPart, holdsTemplate } from "./from-row.ts";

/** The step keys that only some providers and kinds can use. */
const OPTIONAL_KEYS = [
  "model",
  "format",
  "endpoint",
  "system",
  "examples",
  "prompt",
  "images",
  "files",
  "max_output_tokens",
  "schema",
  "choose_from",
  "input",
  "concurrency",
  "price",
] as const;
export type StepKey = (typeof OPTIONAL_KEYS)[number];
type Kind = NonNullable<Step["kind"]>;

/** Those that a text step can use on any provider of models. */
export const TEXT_KEYS: StepKey[] = ["system", "examples", "images", "files", "schema", "max_output_tokens"];

const SOME_PROMPT = "prompt";
const SOME_IMAGE: Image = { kind: "url", url: "https://example.com/image.png" };

/** `user` is for the message: "An OpenAI image step". */
export function checkStepKeys(step: Step, usable: StepKey[], user: string, findings: Findings): void {
  for (const key of OPTIONAL_KEYS) {
    if (step[key] !== undefined && !usable.includes(key)) {
      const message = `${user} cannot use "${key}". Leave it out. A setting for another step starts with that step's name, as in copy.${key}.`;
      findings.problem("unsupported_step_key", message, key);
    }
  }
}

/** Checks a step that prompts a model, given the keys that each kind can use. Returns the model if requests can be made. */
export function checkModelStep(
  step: Step,
  title: string,
  kinds: Partial<Record<Kind, readonly StepKey[]>>,
  findings: Findings,
): string | undefined {
  const kind = step.kind ?? "text";
  const usable = kinds[kind];
  if (!usable) {
    const offered = Object.keys(kinds).join(", ");
    findings.problem(
      "unsupported_kind",
      `rowmill has no ${kind} steps on ${title}, only: ${offered}. Use another provider.`,
      "kind",
    );
    return undefined;
  }
  // A choice is asked for with a schema.
  const choices: StepKey[] = usable.includes("schema") ? ["choose_from"] : [];
  checkStepKeys(
    step,
    ["model", "prompt", "price", "concurrency", ...usable, ...choices],
    `On ${title}, a step of kind ${kind}`,
    findings,
  );
  const { concurrency = 1 } = step;
  if (!Number.isInteger(concurrency) || concurrency < 1)
    findings.problem(
      "bad_parameter",
      `concurrency must be a whole number, 1 or more, and is ${concurrency}.`,
      "concurrency",
    );
  if (step.model === undefined)
    findings.problem("missing_model", advise("The step has no model.", "give_model"), "model");
  if (step.prompt === undefined)
    findings.problem("missing_prompt", advise("The step has no prompt.", "give_prompt"), "prompt");
  return step.prompt === undefined ? undefined : step.model;
}

/**
 * Builds and checks a request from what the step says whatever the row, so that such a fault is
 * listed once and by the same code that checks each row.
 */
export function rehearsed(
  step: Step,
  compiled: Compiled,
  inspect: (body: JsonObject) => void,
  findings: Findings,
): Compiled {
  const values: StepValues = {
    system: step.system,
    prompt: holdsTemplate(step.prompt) ? SOME_PROMPT : step.prompt,
    images: step.images === undefined ? [] : [SOME_IMAGE],
    schema: step.schema && !holdsTemplate(step.schema) ? step.schema : undefined,
    input: step.input && constantPart(step.input, "kept"),
    params: step.params && constantPart(step.params, "dropped"),
  };
  inspect(compiled.body(values, findings));
  return compiled;
}

/** For a blank prompt it returns a stand-in, so that later checks do not report the same fault again. */
export function promptOf({ prompt = "" }: StepValues, findings: Findings): string {
  if (prompt.trim() !== "") return prompt;
  findings.problem(
    "empty_prompt",
    "The prompt is blank. Fill in the row, or skip such rows with the step's when.",
    "prompt",
  );
  return SOME_PROMPT;
}

export function hasAttachments({ images, files }: StepValues): boolean {
  return images.length > 0 || (files !== undefined && files.length > 0);
}

export function systemOf({ system }: StepValues): string | undefined {
  return system?.trim() ? system : undefined;
}

/** The same as `unsupportedImage`, for a PDF. */
export function unsupportedFile(given: string, user: string, remedy: string, findings: Findings): JsonObject {
  findings.problem("unsupported_file", `${user} cannot take a PDF as ${given}. ${remedy}`, "files");
  return {};
}

export function unsupportedAsset(user: string, findings: Findings): JsonObject {
  return unsupportedFile("asset:ID", user, "Give a URL, a local file or file:ID.", findings);
}

/** Reports an image given in a way that `user` cannot take. Returns a stand-in for its part of the body. */
export function unsupportedImage(given: string, user: string, findings: Findings): JsonObject {
  findings.problem(
    "unsupported_image",
    `${user} cannot take an image as ${given}. Give a URL or a local file.`,
    "images",
  );
  return {};
}
