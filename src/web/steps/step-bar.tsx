import type { VNode } from "preact";
import { stepsOf, useJob } from "../job/open-job.ts";
import { Button } from "../shared/parts.tsx";
import { textIn } from "./models.ts";

/** The address has "@" before a step's name, so that a new step can have none. */
export function stepQuery(name: string): { edit: string } {
  return { edit: `@${name}` };
}

export function StepBar(): VNode | null {
  const { definition, show } = useJob();
  if (!definition) return null;
  const steps = stepsOf(definition);
  return (
    <section class="actions steps" aria-label="Steps">
      {steps.map(([name, step]) => (
        <StepButton key={name} name={name} about={textIn(step.model ?? step.format)} />
      ))}
      <Button tone={steps.length === 0 ? "primary" : undefined} onClick={() => show(stepQuery(""))}>
        Add a step <Unsaved name="" />
      </Button>
      {steps.length === 0 && (
        <span class="quiet">A step asks a model about each row, and fills new columns with its answers.</span>
      )}
    </section>
  );
}

function StepButton({ name, about }: { name: string; about: string }): VNode {
  const { show } = useJob();
  return (
    <button type="button" class="step" onClick={() => show(stepQuery(name))}>
      <span class="unseen">Edit the step </span>
      {name} <small>{about}</small> <Unsaved name={name} />
    </button>
  );
}

function Unsaved({ name }: { name: string }): VNode | null {
  const { job } = useJob();
  return localStorage.getItem(`rowmill step ${job.id} ${name}`) ? <span class="tag">not saved</span> : null;
}
