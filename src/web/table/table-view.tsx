import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Preview, TablePage, TableRow } from "../../server/api/row-replies.ts";
import { type ApiError, call, queryOf } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { RowsBar, Waiting } from "../job/progress.tsx";
import { Tick } from "../shared/fields.tsx";
import { count, counted } from "../shared/format.ts";
import { Busy, Button, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";
import { StepBar } from "../steps/step-bar.tsx";
import { useChosenRows } from "./chosen-rows.ts";
import { FILTERS, Filters } from "./filters.tsx";
import { Grid } from "./grid.tsx";
import { RowActions } from "./row-actions.tsx";
import { RowDialog } from "./row-dialog.tsx";
import type { TableColumn } from "./table-columns.ts";
import { tableColumns } from "./table-columns.ts";

export function TableView(): VNode {
  const { job, preview } = useJob();
  return (
    <>
      <StepBar />
      {job.has_results ? (
        <Results />
      ) : preview.error ? (
        <Unreadable error={preview.error} />
      ) : preview.value ? (
        <FirstRows preview={preview.value} />
      ) : (
        <Busy text="Reading the rows" />
      )}
    </>
  );
}

function Unreadable({ error }: { error: ApiError }): VNode {
  const { show } = useJob();
  return (
    <Notice tone="bad" text={error.message}>
      <Button onClick={() => show({}, "source")}>Open Source</Button>
    </Notice>
  );
}

/** Until a job has been tried, only the start of its file has been read. */
function FirstRows({ preview }: { preview: Preview }): VNode {
  const { job, definition } = useJob();
  const rows = preview.rows.map(({ row, cells }, index) => ({ index, row, key: "", cells, answers: [] }));
  const table = {
    columns: preview.columns.map(({ name }) => name),
    key: [definition?.key ?? []].flat(),
    steps: [],
    rows,
  };
  const load = async (cursor: number, limit: number): Promise<Pick<TablePage, "rows" | "total">> => ({
    rows: rows.slice(cursor, cursor + limit),
    total: rows.length,
  });
  const nothing = (): void => {};
  return (
    <>
      <Grid
        columns={tableColumns(table, preview)}
        source={JSON.stringify([job.id, preview.input, preview.detected, preview.rows[0]])}
        version=""
        load={load}
        chosen={undefined}
        showsSources={false}
        goal={undefined}
        onScroll={nothing}
        onToggle={nothing}
        onOpen={nothing}
        onEdit={nothing}
      />
      <p class="hint">
        The first {counted(rows.length, "row")} of {preview.input.name}
        {preview.detected.sheets.length > 1 && `, from the sheet "${preview.detected.sheet}"`}.
      </p>
    </>
  );
}

function Results(): VNode {
  const { job, onJob, preview, query, show } = useJob();
  const filter = queryOf({ in_force: "yes", ...Object.fromEntries(FILTERS.map((name) => [name, query[name]])) });
  const path = `jobs/${job.id}/table?${filter}`;
  const source = `${job.snapshot} ${filter}`;
  const [decisions, setDecisions] = useState(0);
  const version = JSON.stringify([job.state, job.counts, job.pins, job.spent_usd, decisions]);
  const whole = useLoaded(
    () => call<TablePage>("GET", `jobs/${job.id}/table?in_force=yes&limit=50`),
    [job.snapshot, version],
  );
  const [total, setTotal] = useState<{ source: string; rows: number }>();
  const [said, setSaid] = useState("");
  const [showsSources = false, setShowsSources] = useStored<boolean>(`sources ${job.id}`);
  const [place, setPlace] = useStored<{ source: string; nth: number }>(`place ${job.id}`, sessionStorage);
  const [asked, setAsked] = useState<{ source: string; nth: number; takesFocus: true }>();
  const kept = useMemo(() => (place?.source === source ? place : { nth: 0 }), [source, showsSources]);
  const { chosen, choose, toggle } = useChosenRows(job);
  const action = useAction();
  const [loadError, setLoadError] = useState("");
  if (!whole.value)
    return whole.error ? <Notice tone="bad" text={whole.error.message} /> : <Busy text="Loading rows" />;

  const columns = tableColumns(whole.value, preview.value);
  const steps = whole.value.steps.map(({ name }) => name);
  const matching = total?.source === source ? total.rows : undefined;
  function onDecided(words: string): void {
    setSaid(words);
    setDecisions((last) => last + 1);
  }
  async function load(cursor: number, limit: number): Promise<TablePage> {
    const page = await call<TablePage>("GET", `${path}&cursor=${cursor}&limit=${limit}`).catch((error: ApiError) => {
      setLoadError(error.message);
      throw error;
    });
    setLoadError("");
    setTotal({ source, rows: page.total });
    return page;
  }
  async function edit({ index, row }: TableRow, column: TableColumn, value: string, was: string): Promise<void> {
    if (column.from !== "step") return;
    const body = { index, step: column.step, field: column.field, value, was, snapshot: job.snapshot, in_force: true };
    const reply = await call<{ job: JobView }>("PUT", `jobs/${job.id}/cell`, body).catch(({ message }: ApiError) => {
      throw new Error(`Row ${row} was not changed. ${message} You typed: ${value}`);
    });
    onJob(reply.job);
    onDecided(`Row ${row} is saved.`);
  }
  async function goToRow(typed: string): Promise<void> {
    const page = await call<TablePage>("GET", `${path}&limit=1&from_row=${typed.replace(/\D/g, "") || 0}`);
    setAsked({ source, nth: page.first, takesFocus: true });
  }
  const chooseAll = async (): Promise<void> =>
    choose((await call<{ indexes: number[] }>("GET", `jobs/${job.id}/matches?${filter}`)).indexes);

  return (
    <>
      <div class="toolbar">
        <Filters table={whole.value} />
        {job.state === "running" && <RowsBar job={job} />}
        {columns.some((column) => column.from === "file" && column.isPicture) && (
          <Tick label="Load source pictures" checked={showsSources} onChange={setShowsSources} />
        )}
      </div>
      {job.state === "running" && <Waiting job={job} />}
      <Notice tone="bad" text={action.error || loadError} />
      <Grid
        columns={columns}
        source={source}
        version={version}
        load={load}
        chosen={chosen}
        showsSources={showsSources}
        goal={asked?.source === source ? asked : kept}
        onScroll={(nth) => setPlace({ source, nth })}
        onToggle={toggle}
        onOpen={({ row }) => show({ row, of: job.snapshot })}
        onEdit={(...change) => action.run(() => edit(...change))}
      />
      <footer class="actions table-foot">
        <span role="status">
          {matching === undefined ? "Searching" : matching === 0 ? "No row matches" : counted(matching, "row")}
          {chosen.size > 0 && `, ${count(chosen.size)} chosen`}
        </span>
        {Boolean(matching) && (
          <Button tone="plain" onClick={() => action.run(chooseAll)}>
            Choose all {count(matching ?? 0)}
          </Button>
        )}
        {chosen.size > 0 && (
          <>
            <Button tone="plain" onClick={() => choose([])}>
              Clear
            </Button>
            <RowActions
              indexes={[...chosen]}
              steps={steps}
              step={query.step}
              onDone={(words) => {
                choose([]);
                onDecided(words);
              }}
            />
          </>
        )}
        <span role="status">{said}</span>
        <span class="spacer" />
        {chosen.size === 0 && (
          <span class="keys">
            <kbd>Space</kbd> chooses <kbd>Enter</kbd> edits a result, or opens the row
          </span>
        )}
        <input
          inputMode="numeric"
          aria-label="Go to row"
          placeholder="Go to row"
          onKeyDown={({ key, currentTarget }) => key === "Enter" && action.run(() => goToRow(currentTarget.value))}
        />
      </footer>
      {query.row && query.of === job.snapshot && (
        <RowDialog
          number={Number(query.row)}
          path={path}
          columns={columns}
          version={version}
          showsSources={showsSources}
          onDecided={onDecided}
        />
      )}
    </>
  );
}
