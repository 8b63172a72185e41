import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import { call, newIdempotencyKey } from "../api.ts";
import { Confirm } from "../job/confirm.tsx";
import { isAtRest, useJob } from "../job/open-job.ts";
import { count, counted } from "../shared/format.ts";
import { Button, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";

interface Props {
  indexes: number[];
  /** The job's steps, and the one that is meant, if only one is. */
  steps: string[];
  step: string | undefined;
  onDone(said: string): void;
}

/** Approving, going back and redoing, for one row or a million. */
export function RowActions({ indexes, steps, step, onDone }: Props): VNode {
  const { job, onJob, ask } = useJob();
  const action = useAction();
  const [asking, setAsking] = useState<"approve" | "restore">();
  const rows = { indexes, snapshot: job.snapshot, in_force: true, step };
  async function pin(verb: "approve" | "restore", done: string, more: object = {}): Promise<void> {
    const reply = await call<{ cells: number; unchanged: number; job: JobView }>("POST", `jobs/${job.id}/${verb}`, {
      ...rows,
      ...more,
      idempotency_key: newIdempotencyKey(),
    });
    onJob(reply.job);
    onDone(
      `${counted(reply.cells, "cell")} ${done}.${reply.unchanged > 0 ? ` ${count(reply.unchanged)} stayed as they were.` : ""}`,
    );
  }
  async function redo(): Promise<void> {
    if (!isAtRest(job)) throw new Error("Rows can be redone once the job has come to rest.");
    if (job.has_draft)
      throw new Error(
        `A redo would not use the draft, so ${job.has_run ? "apply or discard that" : "run every row"} first.`,
      );
    ask({
      verb: "retry",
      title: `Redo ${counted(indexes.length, "row")}`,
      body: rows,
      steps,
      onSent: () => onDone(""),
    });
  }
  return (
    <div class="actions">
      <Button
        disabled={action.isBusy}
        onClick={() => (indexes.length > 1 ? setAsking("approve") : action.run(() => pin("approve", "approved")))}
      >
        Approve
      </Button>
      <Button
        disabled={action.isBusy}
        onClick={() => action.run(() => pin("approve", "no longer approved", { undo: true }))}
      >
        Unapprove
      </Button>
      {indexes.length > 1 && <Button onClick={() => setAsking("restore")}>Restore</Button>}
      <Button onClick={() => action.run(redo)}>Redo</Button>
      <Notice tone="bad" text={action.error} />
      {asking === "approve" && (
        <Confirm
          title={`Approve ${counted(indexes.length, "row")}?`}
          verb="Approve them"
          act={() => pin("approve", "approved")}
          onClose={() => setAsking(undefined)}
        >
          <p>
            These are all the chosen rows, with any that the search now hides. Their results then stay through new
            prompts and new files.
          </p>
        </Confirm>
      )}
      {asking === "restore" && (
        <Confirm
          title={`Restore ${counted(indexes.length, "row")}?`}
          verb="Restore them"
          act={() => pin("restore", "restored")}
          onClose={() => setAsking(undefined)}
        >
          <p>
            Each cell goes back to the value that it had before its latest edit, redo or change of step. This costs
            nothing.
          </p>
        </Confirm>
      )}
    </div>
  );
}
