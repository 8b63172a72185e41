import type { VNode } from "preact";
import type { WrittenJob } from "../../definition/written-job.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import type { FileSurvey } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import type { Option } from "../shared/fields.tsx";
import { FileButton, SelectField, TextField } from "../shared/fields.tsx";
import { counted } from "../shared/format.ts";
import { Busy, Button, Card, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";
import { textIn } from "../steps/models.ts";
import { uploadRows } from "./new-job.tsx";
import { ScheduleCard } from "./schedule-card.tsx";

const ENCODINGS = [
  "utf-8",
  "utf-16le",
  "windows-1252",
  "windows-1250",
  "windows-1251",
  "windows-1253",
  "windows-1254",
  "windows-1255",
  "windows-1256",
  "windows-1257",
  "macintosh",
  "shift_jis",
  "gb18030",
  "big5",
  "euc-kr",
];
const DELIMITERS: Option[] = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["tab", "Tab"],
  ["|", "Pipe"],
];
const HEADER_ROWS = Array.from({ length: 50 }, (_, nth) => String(nth + 1));

export function SourceView(): VNode {
  const { job } = useJob();
  const action = useAction();
  const copy = async (): Promise<void> =>
    location.assign(`#/jobs/${(await call<JobView>("POST", `jobs/${job.id}/copy`)).id}`);
  return (
    <div class="columns ragged">
      <div class="stack">
        <Rows />
        <Reading />
      </div>
      <div class="stack">
        <ScheduleCard />
        <Card title="Copy">
          <div class="stack">
            <p class="hint">
              A copy is a draft with the same rows and steps. It has its own edits and links, and pays nothing for
              answers that this job has.
            </p>
            <Notice tone="bad" text={action.error} />
            <Button disabled={action.isBusy} onClick={() => action.run(copy)}>
              Make a copy
            </Button>
          </div>
        </Card>
      </div>
    </div>
  );
}

function Rows(): VNode {
  const { job, onJob, preview, canEdit } = useJob();
  const [link = "", setLink] = useStored<string>(`link ${job.id}`);
  const action = useAction();
  const { name, url } = preview.value?.input ?? {};
  async function takeLink(): Promise<void> {
    onJob(await call<JobView>("PUT", `jobs/${job.id}/source`, { input_url: link }));
    setLink(undefined);
  }
  return (
    <Card title="Rows">
      <fieldset class="stack" disabled={!canEdit || action.isBusy}>
        {!preview.error && <p>{url || name}</p>}
        <p class="hint">
          Give the job next week's file, and it pays only for the rows that are new or changed. Its edits and links
          stay.
        </p>
        <Notice tone="bad" text={action.error || preview.error?.message} />
        <div class="actions">
          <FileButton
            label="Upload a new file"
            onFile={(file) => action.run(() => uploadRows(job.id, file).then(onJob))}
          />
          {action.isBusy && <Busy text="Uploading" />}
        </div>
        <Form onSubmit={() => action.run(takeLink)}>
          <div class="with-button">
            <TextField label="Or a link" placeholder="https://…" value={link} onChange={setLink} />
            <button type="submit">Use the link</button>
          </div>
        </Form>
      </fieldset>
    </Card>
  );
}

function Reading(): VNode | null {
  const { job, definition, preview, canEdit, edit } = useJob();
  const action = useAction();
  const survey = useLoaded(() => call<FileSurvey>("GET", `jobs/${job.id}/survey`), [job.edition]).value;
  if (!definition) return null;
  const { columns = [], detected, key_error } = preview.value ?? {};
  const set = (changes: Partial<WrittenJob>): Promise<void> =>
    action.run(() => edit((latest) => ({ ...latest, ...changes })));
  const found = (what: unknown): Option => ["", what ? `As found: ${what}` : "As found"];
  const isText = !detected || ["csv", "tsv"].includes(detected.format);
  const keys = survey?.keys ?? [];
  const key = textIn(definition.key);
  return (
    <Card title="How it is read" aside={survey && <span class="quiet">{counted(survey.rows, "row")}</span>}>
      <fieldset class="side-by-side" disabled={!canEdit}>
        {(definition.sheet || (detected?.sheets.length ?? 0) > 1) && (
          <SelectField
            label="Sheet"
            value={definition.sheet ?? ""}
            options={[found(!definition.sheet && detected?.sheet), ...(detected?.sheets ?? []).toSorted()]}
            onChange={(sheet) => set({ sheet })}
          />
        )}
        <SelectField
          label="Header row"
          value={textIn(definition.header_row)}
          options={[found(!definition.header_row && detected?.header_row), ...HEADER_ROWS]}
          onChange={(row) => set({ header_row: Number(row) || undefined })}
        />
        {isText && (
          <SelectField
            label="Encoding"
            value={definition.encoding ?? ""}
            options={[found(!definition.encoding && detected?.encoding), ...ENCODINGS]}
            onChange={(encoding) => set({ encoding })}
          />
        )}
        {isText && (
          <SelectField
            label="Delimiter"
            value={definition.delimiter ?? ""}
            options={[found(""), ...DELIMITERS]}
            onChange={(delimiter) => set({ delimiter })}
          />
        )}
        <SelectField
          label="Key"
          hint={`It names a row, so that its results and edits follow it from file to file.${keys[0] && !key ? ` ${keys[0]} would do.` : ""}`}
          value={key}
          options={[
            ["", "None"],
            ...columns.map(({ name }): Option => [name, keys.includes(name) ? `${name} (filled and unique)` : name]),
          ]}
          onChange={(next) => set({ key: next })}
        />
      </fieldset>
      <Notice tone="bad" text={action.error || (key_error && `${key_error} Choose another key.`)} />
      {columns.length > 0 && <p class="hint">Its columns are {columns.map(({ name }) => name).join(", ")}.</p>}
    </Card>
  );
}
