import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import { count, moment } from "../shared/format.ts";
import { Card } from "../shared/parts.tsx";
import { Progress, Spend } from "./progress.tsx";
import { SpendTable } from "./spend-table.tsx";
import { Timeline } from "./timeline.tsx";

export function Overview({ job }: { job: JobView }): VNode {
  return (
    <>
      <div class="columns">
        <Progress job={job} />
        <Spend job={job} />
      </div>
      <div class="columns ragged side-first">
        <div class="stack">
          <Timeline job={job} />
          {job.events.length > 0 && <Events job={job} />}
        </div>
        <div class="stack">
          <SpendTable job={job} />
          <Errors job={job} />
        </div>
      </div>
    </>
  );
}

function Errors({ job }: { job: JobView }): VNode {
  const status = job.counts.failed > 0 ? "failed" : "invalid";
  const link = job.errors.length > 0 && <a href={`#/jobs/${job.id}/?status=${status}`}>See the rows</a>;
  return (
    <Card title="Errors" aside={link}>
      {job.errors.length === 0 && <p class="quiet">No row has failed.</p>}
      <ul class="lines">
        {job.errors.map(({ code, check, message, count: times }) => (
          <li key={`${code} ${check}`}>
            <div class="between">
              <code>{code}</code>
              <b>{count(times)}</b>
            </div>
            <p class="hint">{message}</p>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Events({ job }: { job: JobView }): VNode {
  return (
    <details class="card events">
      <summary>The latest faults that were met and dealt with</summary>
      <ul class="lines">
        {job.events.toReversed().map(({ at, message }) => (
          <li key={at + message}>
            <p>{message}</p>
            <p class="hint">{moment(at)}</p>
          </li>
        ))}
      </ul>
    </details>
  );
}
