import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { WrittenJob } from "../../definition/written-job.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Preview } from "../../server/api/row-replies.ts";
import { call, queryOf } from "../api.ts";
import { OutputsView } from "../outputs/outputs-view.tsx";
import { PlanDialog } from "../plan/plan-dialog.tsx";
import { Busy, Empty, Notice } from "../shared/parts.tsx";
import { useLoaded } from "../shared/use-loaded.ts";
import { useTitle } from "../shared/use-title.ts";
import { SourceView } from "../source/source-view.tsx";
import { CompareDialog } from "../steps/compare-dialog.tsx";
import { SampleDialog } from "../steps/sample-dialog.tsx";
import { StepDialog } from "../steps/step-dialog.tsx";
import { TableView } from "../table/table-view.tsx";
import { DraftBar } from "./draft-bar.tsx";
import { JobActions } from "./job-actions.tsx";
import type { Command, OpenJob } from "./open-job.ts";
import { editDefinition, isAtRest, OpenJobContext } from "./open-job.ts";
import { Overview } from "./overview.tsx";
import { PauseNotice } from "./pause-notice.tsx";
import { StateBadge } from "./progress.tsx";

const PREVIEW_ROWS = 200;

function pollMs({ state, driven }: JobView): number {
  return state === "running" || driven ? 700 : 3000;
}

export function JobPage({ id, view, query }: { id: string; view: string; query: URLSearchParams }): VNode {
  const { value: job, error, replace } = useLoaded(() => call<JobView>("GET", `jobs/${id}`), [id], { everyMs: pollMs });
  useTitle(job?.title ?? "Job");
  if (error?.code === "unknown_job") {
    return (
      <main class="page-width">
        <Empty title="There is no such job">
          <a href="#/">See all jobs</a>
        </Empty>
      </main>
    );
  }
  const outage = <Notice tone="bad" text={error && `${error.message} Trying again.`} />;
  if (!job) return <main class="page-width">{error ? outage : <Busy text="Loading the job" />}</main>;

  return (
    <Opened job={job} onJob={replace} view={view} query={Object.fromEntries(query)}>
      {outage}
    </Opened>
  );
}

function Opened({
  job,
  onJob,
  view,
  query,
  children,
}: Pick<OpenJob, "job" | "onJob" | "query"> & { view: string; children: VNode }): VNode {
  const { id, from_command_line: isTheirs } = job;
  const [command, setCommand] = useState<Command>();
  const definition = useLoaded(
    async () => (isTheirs ? undefined : call<WrittenJob>("GET", `jobs/${id}/definition`)),
    [job.edition],
  ).value;
  const preview = useLoaded(
    async () => (isTheirs ? undefined : call<Preview>("POST", `jobs/${id}/preview`, { limit: PREVIEW_ROWS })),
    [job.edition, job.snapshot],
  );
  const opened: OpenJob = {
    job,
    onJob,
    definition,
    preview,
    canEdit: !isTheirs && isAtRest(job),
    edit: (change) => editDefinition(id, change).then(onJob),
    ask: setCommand,
    query,
    // The address is read afresh, since a caller may have waited.
    show(changes, next) {
      const [path, present] = location.hash.split("?");
      const kept = next === undefined ? Object.fromEntries(new URLSearchParams(present)) : {};
      location.replace(`${next === undefined ? path : `#/jobs/${id}/${next}`}?${queryOf({ ...kept, ...changes })}`);
    },
  };
  const tabs = Object.entries({
    "": "Table",
    progress: "Progress",
    ...(!isTheirs && { source: "Source" }),
    outputs: "Outputs",
  });
  const shown = tabs.some(([name]) => name === view) ? view : "";
  return (
    <OpenJobContext.Provider value={opened}>
      <main class={`page-width stack job ${shown === "" ? "fills" : ""}`}>
        <header class="heading">
          <h1 class="one-line">{job.title}</h1>
          <StateBadge job={job} />
          <span class="spacer" />
          <JobActions />
        </header>
        <nav class="tabs" aria-label="Views of the job">
          {tabs.map(([name, label]) => (
            <a key={name} href={`#/jobs/${id}/${name}`} aria-current={name === shown ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        {children}
        <PauseNotice />
        <DraftBar />
        {shown === "" && <TableView />}
        {shown === "progress" && <Overview job={job} />}
        {shown === "source" && <SourceView />}
        {shown === "outputs" && <OutputsView />}
        {query.edit !== undefined && definition && <StepDialog key={query.edit} name={query.edit.slice(1)} />}
        {query.compare && definition && <CompareDialog step={query.compare} />}
        {query.sample && job.sample && <SampleDialog />}
        {command && <PlanDialog command={command} onClose={() => setCommand(undefined)} />}
      </main>
    </OpenJobContext.Provider>
  );
}
