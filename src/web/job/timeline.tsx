import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Batch } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { count, duration, moment, usd } from "../shared/format.ts";
import { Busy, Card } from "../shared/parts.tsx";
import { useLoaded } from "../shared/use-loaded.ts";

/** For each state of a batch, its name for people and its colour. */
const STATES: Record<string, [string, string]> = {
  planned: ["Uploading", "pending"],
  prepared: ["Uploaded", "pending"],
  submitting: ["Sending", "underway"],
  accepted: ["Running", "underway"],
  ended: ["Collecting", "underway"],
  collected: ["Collected", "done"],
  released: ["Not run", "skipped"],
  abandoned: ["Lost", "invalid"],
};

function spanOf({ sent_at, state_since, state }: Batch): [fromMs: number, toMs: number] {
  const isOver = ["collected", "released", "abandoned"].includes(state);
  return [Date.parse(sent_at || state_since), isOver ? Date.parse(state_since) : Date.now()];
}

export function Timeline({ job }: { job: JobView }): VNode {
  const load = (): Promise<{ batches: Batch[] }> => call("GET", `jobs/${job.id}/batches`);
  const batches = useLoaded(load, [job.state, job.driven], { everyMs: () => (job.driven ? 1000 : 10_000) }).value
    ?.batches;
  const times = batches?.flatMap(spanOf) ?? [];
  const [firstMs, lastMs] = [Math.min(...times), Math.max(...times)];
  const share = (ms: number): string => `${(100 * ms) / Math.max(1, lastMs - firstMs)}%`;
  const when = times.length > 0 && (
    <span class="quiet">{`From ${moment(firstMs)}, over ${duration(lastMs - firstMs)}`}</span>
  );
  return (
    <Card title="Batches" aside={when}>
      {!batches && <Busy text="Loading batches" />}
      {batches?.length === 0 && <p class="quiet">None has been sent for this job.</p>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
      <ol class="timeline" tabIndex={0}>
        {batches?.map((batch) => {
          const [label, tone] = STATES[batch.state] ?? [batch.state, "pending"];
          const [fromMs, toMs] = spanOf(batch);
          const kind = batch.pilot ? "pilot" : batch.live ? "live" : "";
          return (
            <li key={batch.id} title={`Sent ${moment(fromMs)}, and open for ${duration(toMs - fromMs)}`}>
              <span class="one-line">
                {batch.step} <span class="quiet">{`${count(batch.requests)} ${kind}`}</span>
              </span>
              <span class="track">
                <span class={tone} style={{ marginLeft: share(fromMs - firstMs), width: share(toMs - fromMs) }} />
              </span>
              <span class={batch.failed > 0 ? "error-text" : "quiet"}>
                {batch.failed > 0 ? `${count(batch.failed)} failed` : label}
              </span>
              <span class="amount quiet">{batch.state === "collected" && usd(batch.cost_usd)}</span>
            </li>
          );
        })}
      </ol>
    </Card>
  );
}
