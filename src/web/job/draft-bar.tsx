import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import { call } from "../api.ts";
import { Button } from "../shared/parts.tsx";
import { Confirm } from "./confirm.tsx";
import type { Command, OpenJob } from "./open-job.ts";
import { stepsOf, useJob } from "./open-job.ts";

export const SAMPLE_ROWS = 5;

export function sampleCommand({ show }: OpenJob): Command {
  return {
    verb: "start",
    title: `Try ${SAMPLE_ROWS} rows`,
    body: { sample: SAMPLE_ROWS },
    onSent: () => show({ sample: "open" }),
  };
}

export function DraftBar(): VNode | null {
  const opened = useJob();
  const { job, onJob, definition, canEdit, ask, show } = opened;
  const [isDiscarding, setIsDiscarding] = useState(false);
  if (!job.has_draft || stepsOf(definition).length === 0 || (job.state === "running" && !job.sample)) return null;
  const isNew = !job.has_run;
  return (
    <section class="draft-bar" aria-label="Draft">
      <p>
        <b>Draft.</b>{" "}
        {isNew
          ? "Nothing is spent until you have seen the plan."
          : "Your changes are not applied. The table and the links still show the last run."}
      </p>
      <div class="actions">
        {!isNew && (
          <Button tone="plain" disabled={!canEdit} onClick={() => setIsDiscarding(true)}>
            Discard
          </Button>
        )}
        {job.sample && (
          <Button onClick={() => show({ sample: "open" })}>
            {job.sample_is_outdated ? "See the outdated sample" : "See the sample"}
          </Button>
        )}
        {(!job.sample || job.sample_is_outdated) && (
          <Button disabled={!canEdit} onClick={() => ask(sampleCommand(opened))}>
            Try {SAMPLE_ROWS} rows
          </Button>
        )}
        <Button
          tone="primary"
          disabled={!canEdit}
          onClick={() => ask({ verb: "start", title: isNew ? "Run every row" : "Apply the changes" })}
        >
          {isNew ? "Run every row" : "Apply changes"}
        </Button>
      </div>
      {isDiscarding && (
        <Confirm
          title="Discard the draft?"
          verb="Discard it"
          onClose={() => setIsDiscarding(false)}
          act={() => call<JobView>("DELETE", `jobs/${job.id}/draft`).then(onJob)}
        >
          <p>The job goes back to the steps and the rows of its last run.</p>
        </Confirm>
      )}
    </section>
  );
}
