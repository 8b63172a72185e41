import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import type { TablePage } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { SAMPLE_ROWS, sampleCommand } from "../job/draft-bar.tsx";
import type { Command } from "../job/open-job.ts";
import { isAtRest, useJob } from "../job/open-job.ts";
import { AnswerView, Pairs } from "../shared/answer-view.tsx";
import { count } from "../shared/format.ts";
import { Busy, Button, Dialog, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";

export function SampleDialog(): VNode {
  const opened = useJob();
  const { job, onJob, ask, show } = opened;
  const action = useAction();
  const table = useLoaded(
    () => call<TablePage>("GET", `jobs/${job.id}/table`),
    [job.state, job.driven, JSON.stringify(job.counts)],
  ).value;
  const isBusy = !isAtRest(job);
  // Until the sample's rows are checked, the table is still that of the run before.
  const rows = table && table.total <= SAMPLE_ROWS && !(isBusy && job.check.state === "running") ? table.rows : [];
  const needsRetry =
    !job.sample_is_outdated && (job.state === "cancelled" || (job.state === "finished" && job.counts.failed > 0));
  const again: Command = needsRetry ? { verb: "retry", title: "Try the sample again" } : sampleCommand(opened);
  const read = new Set(table?.steps.flatMap(({ reads }) => reads));
  return (
    <Dialog title="Sample" isWide onClose={() => show({ sample: undefined })}>
      <div class="stack">
        <Notice
          tone="warn"
          text={
            job.sample_is_outdated ? "This sample is outdated. The job has been changed since it was run." : job.message
          }
        />
        <Notice tone="bad" text={action.error} />
        {isBusy && <Busy text={`Waiting for ${job.waiting_for || "the model"}`} />}
        <ul class={`lines sample ${job.sample_is_outdated ? "outdated" : ""}`}>
          {rows.map(({ index, row, cells, answers }) => (
            <li key={index} class="whole-row">
              <Pairs
                pairs={[
                  { name: "Row", value: count(row) },
                  ...(table?.columns ?? []).flatMap((name, at) =>
                    read.has(name) ? { name, value: cells[at]?.slice(0, 300) ?? "" } : [],
                  ),
                ]}
              />
              <div class="stack">
                {answers.map((answer) => (
                  <div key={answer.step}>
                    <h3>{answer.step}</h3>
                    <AnswerView answer={answer} />
                  </div>
                ))}
              </div>
            </li>
          ))}
        </ul>
        <footer class="actions end">
          {job.state === "running" && (
            <Button onClick={() => action.run(() => call<JobView>("POST", `jobs/${job.id}/cancel`).then(onJob))}>
              Stop
            </Button>
          )}
          {!isBusy && (needsRetry || job.sample_is_outdated || job.state === "paused") && (
            <Button onClick={() => ask(again)}>Try again</Button>
          )}
          <Button tone="primary" onClick={() => show({ sample: undefined })}>
            Done
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}
