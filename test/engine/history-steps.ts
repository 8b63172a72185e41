import type { Step } from "../../src/index.ts";
import type { Provider } from "../support/providers.ts";

/** A whole number from 0 up to, and not with, `bound`. */
export type Below = (bound: number) => number;

/** Every prompt starts with a verb. These are those of trials, of redos with `set`, and of a step that was changed. */
export const TRIAL_VERB = "Try";
export const FIX_VERB = "Fix";
export const OTHER_VERBS = ["Put", "Set"];

/** The simulator numbers no answer with a schema, so a redo comes back the same. Many rows have the same `flag`. */
export const SCHEMA = { type: "object", properties: { text: { type: "string" }, flag: { type: "boolean" } } };

/** A column of an earlier step. One with no schema has only its text. */
export interface Read {
  step: number;
  column: string;
}

export interface HistoryStep {
  verb: string;
  provider: Provider;
  hasSchema: boolean;
  readsName: boolean;
  reads: Read[];
  /** The step runs if this flag is true, or this text is of a first purchase. So a redo may change that. */
  when?: Read;
}

const FLAT_VERBS = [["Say"], ["Say"], ["Say"], ["Say", "Tag"], ["Say", "Say"]];
const PIPELINE_VERBS = ["Say", "Tag", "Sum", "Cut"];
/** By step, its inputs: chains, a fork, a join, a triangle and a diamond. */
const GRAPHS = [
  [[], [0]],
  [[], [0]],
  [[], [0], [1]],
  [[], [0], [1]],
  [[], [0], [1], [2]],
  [[], [0], [0]],
  [[], [], [0, 1]],
  [[], [0], [0, 1]],
  [[], [0], [0], [1, 2]],
];

export function flatSteps(provider: Provider, below: Below): HistoryStep[] {
  const verbs = FLAT_VERBS[below(FLAT_VERBS.length)] as string[];
  return verbs.map((verb) => ({ verb, provider, hasSchema: false, readsName: true, reads: [] }));
}

export function pipelineSteps(pickProvider: () => Provider, below: Below): HistoryStep[] {
  const steps: HistoryStep[] = [];
  const readOf = (step: number) => ({
    step,
    column: `step${step}${steps[step]?.hasSchema ? ["_text", "_flag"][below(2)] : ""}`,
  });
  for (const inputs of GRAPHS[below(GRAPHS.length)] as number[][]) {
    const judged = below(4) === 0 ? inputs[below(inputs.length)] : undefined;
    const when = judged === undefined ? undefined : readOf(judged);
    const reads = inputs.filter((input) => input !== judged || below(3) > 0).map(readOf);
    steps.push({
      verb: PIPELINE_VERBS[steps.length] as string,
      provider: pickProvider(),
      hasSchema: below(3) === 0,
      readsName: reads.length === 0 || below(2) === 0,
      reads,
      when: when && { ...when, column: when.column.replace("_text", "_flag") },
    });
  }
  return steps;
}

export function inputsOf({ reads, when }: HistoryStep): number[] {
  return [...reads, ...(when ? [when] : [])].map(({ step }) => step);
}

/** The prompt for these values of the step's columns. */
export function promptOf({ verb, readsName, reads }: HistoryStep, textOf: (column: string) => string): string {
  const values = reads.map(({ column }) => `(${textOf(column)})`);
  return [verb, ...(readsName ? [textOf("Name")] : []), ...values].join(" ");
}

export function templateOf(step: HistoryStep): string {
  return promptOf(step, (column) => `{{${column}}}`);
}

export function letsIn({ when }: HistoryStep, textOf: (column: string) => string): boolean {
  return !when || (when.column.endsWith("_flag") ? textOf(when.column) === "true" : textOf(when.column).includes("#1"));
}

export function definitionOf(step: HistoryStep): Step {
  const column = step.when?.column;
  return {
    prompt: templateOf(step),
    ...(step.hasSchema && { schema: SCHEMA }),
    ...(column && { when: `{% if ${column}${column.endsWith("_flag") ? "" : " contains '#1'"} %}yes{% endif %}` }),
  };
}
