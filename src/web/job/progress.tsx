import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import { capitalised, count, counted, duration, usd } from "../shared/format.ts";
import { Card } from "../shared/parts.tsx";
import { STATUSES } from "../shared/statuses.ts";

/** Skipped rows are no work, and would make a job look further on than it is. */
function totalOf({ grouped_counts: counts }: JobView): number {
  return counts.done + counts.failed + counts.invalid + counts.blocked + counts.pending;
}

export function StateBadge({ job }: { job: JobView }): VNode {
  const isTrial = job.sample && job.state === "finished";
  return (
    <span class={`badge ${isTrial ? "draft" : job.state}`}>{isTrial ? "Sample done" : capitalised(job.state)}</span>
  );
}

/** Each part is a class and an amount. One that is not nothing is always wide enough to see. */
function Bar({ parts, whole, label }: { parts: [string, number][]; whole: number; label: string }): VNode {
  return (
    <div class="bar" role="img" aria-label={label}>
      {parts.map(
        ([name, amount]) =>
          amount > 0 && <span key={name} class={name} style={{ width: `${(100 * amount) / whole}%` }} />,
      )}
    </div>
  );
}

export function RowsBar({ job }: { job: JobView }): VNode {
  const { done, failed, invalid, blocked, pending } = job.grouped_counts;
  const parts: [string, number][] = [
    ["done", done],
    ["failed", failed],
    ["invalid", invalid],
    ["blocked", blocked],
    ["underway", Math.min(pending, job.finished_at_provider)],
  ];
  return <Bar parts={parts} whole={totalOf(job)} label={`${count(done)} of ${count(totalOf(job))} done`} />;
}

export function Waiting({ job }: { job: JobView }): VNode | null {
  if (!job.waiting_for) return null;
  return (
    <p class="hint">
      Waiting for {job.waiting_for}, for {duration(Date.now() - Date.parse(job.waiting_since))} so far.
    </p>
  );
}

export function Progress({ job }: { job: JobView }): VNode {
  const total = totalOf(job);
  const percent =
    total > 0 ? Math.floor((100 * (total - job.grouped_counts.pending)) / total) : job.has_results ? 100 : 0;
  return (
    <Card title="Progress" aside={<span class="quiet">{counted(job.rows, "row")}</span>}>
      <p class="figure">
        {percent}%{" "}
        <small>
          {count(total - job.grouped_counts.pending)} of {counted(total, "result")}
        </small>
      </p>
      <RowsBar job={job} />
      <ul class="legend">
        {STATUSES.filter((status) => job.grouped_counts[status] > 0).map((status) => (
          <li key={status}>
            <a href={`#/jobs/${job.id}/?status=${status}`}>
              <span class={`dot ${status}`} /> <b>{count(job.grouped_counts[status])}</b> {status}
            </a>
          </li>
        ))}
      </ul>
      <Waiting job={job} />
    </Card>
  );
}

export function Spend({ job }: { job: JobView }): VNode {
  const { spent_usd: spent, reserved_usd: reserved, budget_usd: budget } = job;
  const parts: [string, number][] = [
    ["done", spent],
    ["underway", reserved],
  ];
  return (
    <Card title="Spend">
      <p class="figure">
        {usd(spent)} <small>{job.has_budget ? `of ${usd(budget)}` : "with no budget"}</small>
      </p>
      {job.has_budget && (
        <Bar parts={parts} whole={Math.max(budget, spent + reserved)} label={`${usd(spent)} of ${usd(budget)} spent`} />
      )}
      <ul class="legend">
        {reserved > 0 && (
          <li>
            <span class="dot underway" /> <b>{usd(reserved)}</b> reserved
          </li>
        )}
        {job.has_budget && (
          <li>
            <span class="dot pending" /> <b>{usd(Math.max(0, budget - spent - reserved))}</b> left
          </li>
        )}
      </ul>
      {job.unpriced_requests > 0 && (
        <p class="hint">This leaves out {counted(job.unpriced_requests, "request")} whose price is not known.</p>
      )}
    </Card>
  );
}
