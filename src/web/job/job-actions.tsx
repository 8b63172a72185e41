import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import { call } from "../api.ts";
import { Button } from "../shared/parts.tsx";
import { Confirm } from "./confirm.tsx";
import type { Command } from "./open-job.ts";
import { isAtRest, useJob } from "./open-job.ts";

export function resumeCommand({ last_command, has_source }: JobView): Command {
  return last_command === "refresh" && has_source
    ? { verb: "refresh", title: "Read the source again" }
    : { verb: "start", title: "Resume" };
}

export function JobActions(): VNode {
  const { job, onJob, ask } = useJob();
  const [asked, setAsked] = useState<"delete" | "cancel">();
  const { id, state, grouped_counts: counts } = job;
  const isStranded = state === "running" && !job.driven;
  // With a draft, the draft's own buttons are the only way to spend, so that nothing runs on settings which are not those shown.
  const isSettled = !job.has_draft && job.has_results && isAtRest(job);
  const onClose = (): void => setAsked(undefined);
  return (
    <div class="actions">
      {!job.has_results && state !== "running" && <Button onClick={() => setAsked("delete")}>Delete draft</Button>}
      {(state === "running" || (state === "paused" && isSettled)) && (
        <Button onClick={() => setAsked("cancel")}>Cancel job</Button>
      )}
      {isSettled && state !== "cancelled" && counts.failed > 0 && (
        <Button onClick={() => ask({ verb: "retry", title: "Retry what failed" })}>Retry failed</Button>
      )}
      {isSettled && state === "finished" && job.has_source && (
        <Button onClick={() => ask({ verb: "refresh", title: "Read the source again" })}>Refresh</Button>
      )}
      {isSettled && state === "cancelled" && (
        <Button tone="primary" onClick={() => ask({ verb: "retry", title: "Run the rest" })}>
          Run the rest
        </Button>
      )}
      {((isSettled && state === "paused") || isStranded) && (
        <Button tone="primary" onClick={() => ask(resumeCommand(job))}>
          Resume
        </Button>
      )}
      {asked === "delete" && (
        <Confirm
          title="Delete this draft?"
          verb="Delete"
          onClose={onClose}
          act={() => call("DELETE", `jobs/${id}`).then(() => location.assign("#/"))}
        >
          <p>Its rows and its steps are removed from the server.</p>
        </Confirm>
      )}
      {asked === "cancel" && (
        <Confirm
          title="Cancel this job?"
          verb="Stop the job"
          onClose={onClose}
          act={() => call<JobView>("POST", `jobs/${id}/cancel`).then(onJob)}
        >
          <p>
            Nothing more is sent, and open batches are stopped. What has finished is kept, and you can run the rest
            later.
          </p>
        </Confirm>
      )}
    </div>
  );
}
