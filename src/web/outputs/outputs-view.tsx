import type { VNode } from "preact";
import type { TablePage } from "../../server/api/row-replies.ts";
import { call, download } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { Busy, Button, Card, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { ImportCard } from "./import-card.tsx";
import { OutputCard } from "./output-card.tsx";
import { OutputDialog } from "./output-dialog.tsx";

const TABLES = [
  ["results.xlsx", "Excel"],
  ["results.csv", "CSV"],
  ["results.tsv", "TSV"],
  ["results.json", "JSON"],
  ["results.jsonl", "JSON Lines"],
  ["results.parquet", "Parquet"],
] as const;
const STANDARD: string[] = [...TABLES.map(([name]) => name), "report.html", "pictures.zip"];

export function OutputsView(): VNode {
  const { job, definition, canEdit, query, show } = useJob();
  const drafted = definition?.outputs ?? [];
  const names = [
    ...new Set([
      ...drafted.map(({ path }) => path),
      ...job.outputs.map(({ name }) => name).filter((name) => !STANDARD.includes(name)),
    ]),
  ];
  return (
    <div class="columns ragged">
      <div class="stack">
        {names.map((name) => (
          <OutputCard key={name} name={name} output={drafted.find(({ path }) => path === name)} />
        ))}
        <Card title="Feeds and import files">
          <p class="quiet">
            A feed has a link that stays the same, for Google Merchant Center or Meta. An import file takes the results
            back to Shopify or WooCommerce.
          </p>
          {definition && (
            <div class="actions below">
              <Button disabled={!canEdit} onClick={() => show({ output: "@" })}>
                Add a feed or import file
              </Button>
            </div>
          )}
        </Card>
      </div>
      <div class="stack">
        <Downloads />
        {job.has_results && <ImportCard />}
      </div>
      {query.output && definition && <OutputDialog name={query.output.slice(1)} />}
    </div>
  );
}

function Downloads(): VNode {
  const { job } = useJob();
  const action = useAction();
  const steps =
    useLoaded(() => call<TablePage>("GET", `jobs/${job.id}/table?limit=1`), [job.snapshot]).value?.steps ?? [];
  const stem = job.title.replace(/\.\w+$/, "");
  const link = (name: string, label: string): VNode => (
    <a
      key={name}
      class="button"
      href={job.outputs.find((each) => each.name === name)?.url}
      target={name.endsWith(".html") ? "_blank" : undefined}
      rel="noreferrer"
    >
      {label}
    </a>
  );
  const fetched = (path: string, name: string, label: string): VNode => (
    <Button
      key={label}
      disabled={action.isBusy}
      onClick={() => action.run(() => download(`jobs/${job.id}/${path}`, `${stem}.${name}`))}
    >
      {label}
    </Button>
  );
  return (
    <Card title="Download">
      <div class="stack">
        <div class="downloads">
          {job.has_results &&
            TABLES.map(([name, label]) =>
              name.endsWith(".xlsx") ? fetched(`outputs/${name}`, name, label) : link(name, label),
            )}
          {job.has_results && link("report.html", "Report")}
          {steps.some(({ yields }) => yields === "image" || yields === "files") && link("pictures.zip", "Pictures")}
          {!job.from_command_line && fetched("definition?format=yaml", "yaml", "Job file")}
        </div>
        {action.isBusy && <Busy text="Making the file" />}
        <Notice tone="bad" text={action.error} />
        {job.counts.pending > 0 && <p class="hint">A download holds every row, with the results that are in so far.</p>}
      </div>
    </Card>
  );
}
