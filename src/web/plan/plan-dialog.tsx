import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import { call, newIdempotencyKey } from "../api.ts";
import type { Command } from "../job/open-job.ts";
import { stepsOf, useJob } from "../job/open-job.ts";
import type { Option } from "../shared/fields.tsx";
import { DollarsField, SelectField, TextField, Tick } from "../shared/fields.tsx";
import { counted, HOW_TO_TYPE_USD, typedUsd, usd } from "../shared/format.ts";
import { Busy, Dialog, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";
import { kindOf } from "../steps/models.ts";
import { loadPlan } from "./load-plan.ts";
import { PlanSummary } from "./plan-summary.tsx";

/** What a person may choose about a command, under the API's names. */
interface Choices {
  keep_done?: boolean;
  skip_invalid?: boolean;
  /** Accepts a source that has shrunk. */
  yes?: boolean;
  live?: boolean;
  deadline?: string;
  step?: string;
  note?: string;
}

const PLAN_AFTER_MS = 300;
/** Stands for a budget that is yet to be typed, since any budget makes an unknown price a problem. */
const AMPLE_USD = 1_000_000;
const DEADLINES: Option[] = [
  ["", "Whenever the provider is done"],
  ["1h", "Within an hour"],
  ["6h", "Within 6 hours"],
  ["12h", "Within 12 hours"],
];

/** Whole dollars that cover the worst case or, without one, the double that the job reserves. */
function suggestedBudget({ spent_usd }: JobView, check: JobView["check"]): number {
  return Math.max(1, Math.ceil(spent_usd + (check.has_max_cost ? check.max_cost_usd : 2 * check.estimated_cost_usd)));
}

/** Shows a command's own plan, and then sends it with consent to that plan and no larger one. */
export function PlanDialog({ command, onClose }: { command: Command; onClose(): void }): VNode {
  const { job, onJob, definition } = useJob();
  const { verb, title, body: given = {}, steps = [], dropsBudget } = command;
  const canGoLive = stepsOf(definition).every(([, step]) => kindOf(step) !== "sume");
  const [seen] = useState(() => ({ edition: job.edition, idempotency_key: newIdempotencyKey() }));
  const [choices, setChoices] = useState<Choices>({
    skip_invalid: verb !== "retry" && job.counts.invalid > 0 ? true : undefined,
    live: Boolean(given.sample) && canGoLive,
    step: given.step ?? (steps.length === 1 ? steps[0] : undefined),
  });
  const choose = (changes: Choices): void => setChoices({ ...choices, ...changes });
  const [typed, setTyped] = useStored<string>(`budget ${job.id}`);
  const action = useAction();

  const needsBudget = !job.from_command_line && !job.monthly_budget_usd && definition?.monthly_budget_usd === undefined;
  const body = { ...given, ...choices, note: choices.step && choices.note, edition: seen.edition };
  const planned = {
    ...body,
    budget_usd: typedUsd(typed ?? "") ?? (needsBudget || job.has_budget ? AMPLE_USD : undefined),
  };
  const key = JSON.stringify([choices, planned.budget_usd]);
  const { value: plan, error } = useLoaded(() => loadPlan(job, verb, planned, key), [key], { afterMs: PLAN_AFTER_MS });
  const { check } = plan ?? {};
  const isCurrent = plan?.key === key && !error;

  const isShort = check && job.spent_usd + check.estimated_cost_usd > job.budget_usd;
  const standing = job.has_budget && !(isShort && job.reason === "budget") ? job.budget_usd : undefined;
  const budget = dropsBudget
    ? ""
    : (typed ?? String(standing ?? (check && (needsBudget || job.has_budget) ? suggestedBudget(job, check) : "")));
  const budget_usd = typedUsd(budget);
  const isOver = check && budget_usd !== undefined && job.spent_usd + check.estimated_cost_usd > budget_usd;
  const isSound = check && (check.ok || (check.can_skip_invalid && (choices.skip_invalid || verb === "retry")));

  async function send(): Promise<void> {
    if (budget_usd === undefined && (needsBudget || budget.trim() !== "")) throw new Error(HOW_TO_TYPE_USD);
    if (dropsBudget) await call("DELETE", `jobs/${job.id}/budget`);
    onJob(
      await call<JobView>("POST", `jobs/${job.id}/${verb}`, {
        ...body,
        ...seen,
        budget_usd,
        agreed_requests: check?.requests,
      }),
    );
    setTyped(undefined);
    onClose();
    command.onSent?.();
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => isCurrent && isSound && action.run(send)}>
        {given.resend_unknown && (
          <Notice
            tone="warn"
            text="The rows of the lost batches are sent again too, besides those below. The provider may bill them twice."
          />
        )}
        {steps.length > 1 && (
          <SelectField
            label="Step"
            value={choices.step ?? ""}
            options={[["", "Every step"], ...steps]}
            onChange={(step) => choose({ step: step || undefined })}
          />
        )}
        {steps.length > 0 && choices.step && (
          <TextField
            label="Note"
            hint="It is added to the prompt of these rows alone."
            placeholder="Shorter, and leave out the colour"
            lines={2}
            value={choices.note ?? ""}
            onChange={(note) => choose({ note })}
          />
        )}
        <Notice tone="bad" text={error?.message} />
        {!isCurrent && !error && <Busy text="Checking every row" />}
        {plan && !error && (
          <div class={isCurrent ? "" : "outdated"}>
            <PlanSummary plan={plan} />
          </div>
        )}
        {verb === "start" && !given.sample && (choices.keep_done || check?.can_keep_done) && (
          <Tick
            label="Keep the results that are done, and use the new steps for the rest"
            checked={choices.keep_done ?? false}
            onChange={(keep_done) => choose({ keep_done })}
          />
        )}
        {verb !== "retry" && check && !check.ok && check.can_skip_invalid && (
          <Tick
            label="Skip these rows, and run the others"
            checked={choices.skip_invalid ?? false}
            onChange={(skip_invalid) => choose({ skip_invalid })}
          />
        )}
        {(choices.yes || plan?.problems.some(({ remedy }) => remedy === "allow_smaller_source")) && (
          <Tick
            label="The smaller source is right"
            checked={choices.yes ?? false}
            onChange={(yes) => choose({ yes })}
          />
        )}
        {canGoLive && (
          <Tick
            label="Answer at once, usually at twice the price"
            checked={choices.live ?? false}
            onChange={(live) => choose({ live })}
          />
        )}
        {canGoLive && !choices.live && !given.sample && (
          <SelectField
            label="Finish"
            hint={
              choices.deadline && check
                ? `If all of it must go live to be in time, it costs about ${usd(check.deadline_cost_usd)}.`
                : "A batch can take up to a day."
            }
            value={choices.deadline ?? ""}
            options={DEADLINES}
            onChange={(deadline) => choose({ deadline })}
          />
        )}
        {!dropsBudget && (
          <DollarsField
            label="Budget"
            hint={`The most that this job may spend over all its runs.${job.spent_usd > 0 ? ` ${usd(job.spent_usd)} is spent so far.` : ""}${isOver ? " This will not cover the plan, so the job will pause." : ""}`}
            value={budget}
            onChange={setTyped}
          />
        )}
        <Notice tone="bad" text={action.error} />
        <div class="actions end">
          <button type="submit" class="primary" disabled={!isCurrent || !isSound || action.isBusy}>
            {!isSound
              ? "Go on"
              : check.requests > 0
                ? `Send ${counted(check.requests, "request")}`
                : "Go on, at no cost"}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
