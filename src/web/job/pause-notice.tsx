import type { VNode } from "preact";
import type { WrittenJob } from "../../definition/written-job.ts";
import { call } from "../api.ts";
import { Button, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { isAtRest, useJob } from "./open-job.ts";

const RESUME = "Then press Resume.";
const OPERATOR = `Whoever runs this server must mend that. ${RESUME}`;

/** For the reasons whose messages name no remedy. */
const NEXT_STEPS: Record<string, string> = {
  out_of_credit: `Add funds to the provider's account. ${RESUME}`,
  account_blocked: `Settle that with the provider. ${RESUME}`,
  held_by_another_job: `Resume that job, or cancel it. ${RESUME}`,
  all_failed: "Look at the failed rows and mend the step, or press Resume to go on.",
  unknown_model: "Choose another model in the step.",
  problems: "The plan lists them.",
  plan_changed: "Look at the new plan to go on.",
  ...Object.fromEntries(
    ["bad_key", "missing_key", "bad_base_url", "bad_workspace", "host_changed", "disk_full"].map((reason) => [
      reason,
      OPERATOR,
    ]),
  ),
};

/** Says why a job is at rest, and what to do next. */
export function PauseNotice(): VNode | null {
  const { job, ask, edit, canEdit, show } = useJob();
  const action = useAction();
  const { id, state, reason, remedy, message } = job;
  if (state === "running" && !job.driven)
    return <Notice tone="warn" text="Nothing is driving this job. Run its command again, or resume it here." />;
  if (!message) return null;
  const other = reason === "held_by_another_job" ? /"([^"]+)"/.exec(message)?.[1] : undefined;
  const nextStep = NEXT_STEPS[reason] ?? (state === "paused" && !remedy ? "When that is mended, press Resume." : "");
  const fact = message.replace(/,? (?:and|then) run (?:it )?again\./i, ".");

  async function goBack(): Promise<void> {
    const { steps } = await call<WrittenJob>("GET", `jobs/${id}/definition?earlier=yes`);
    await edit((definition) => ({ ...definition, steps }));
    ask({ verb: "start", title: "Go back to the earlier steps" });
  }
  const isSettled = isAtRest(job) && !job.has_draft;
  const buttons = [
    other && (
      <a class="button" href={/^[\w][\w.-]*$/.test(other) ? `#/jobs/${other}` : "#/"}>
        Open that job
      </a>
    ),
    isSettled && remedy === "resend_unknown" && (
      <Button
        onClick={() => ask({ verb: "retry", title: "Send the lost batches again", body: { resend_unknown: true } })}
      >
        Send it again
      </Button>
    ),
    isSettled && remedy === "skip_pilot" && (
      <Button onClick={() => ask({ verb: "start", title: "Go on regardless", body: { pilot: false } })}>
        Go on regardless
      </Button>
    ),
    job.counts.failed > 0 && state === "paused" && (
      <Button onClick={() => show({ status: "failed" }, "")}>See the failed rows</Button>
    ),
    isSettled && canEdit && job.has_earlier_steps && job.counts.pending > 0 && (
      <Button onClick={() => action.run(goBack)}>Go back to the earlier steps</Button>
    ),
  ].filter(Boolean);
  return (
    <Notice
      tone={state === "cancelled" ? "calm" : "warn"}
      text={action.error || `${fact} ${job.has_draft ? nextStep.replace(/press Resume/, "run it again") : nextStep}`}
    >
      {buttons.length > 0 && buttons}
    </Notice>
  );
}
