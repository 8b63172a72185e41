import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import type { FileSurvey } from "../../server/api/row-replies.ts";
import { ApiError, call } from "../api.ts";
import { editDefinition } from "../job/open-job.ts";
import { FileButton, TextField } from "../shared/fields.tsx";
import { Busy, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useTitle } from "../shared/use-title.ts";

/** These are mended under Source, so the draft is kept. */
const MENDABLE = ["set_encoding", "name_encoding", "set_header_row", "set_sheet"];

export function uploadRows(id: string, file: File): Promise<JobView> {
  return call("PUT", `jobs/${id}/input?name=${encodeURIComponent(file.name)}`, file);
}

/** Proposes the sheet and the key, and for a shop that rowmill knows, the steps and the import file. */
async function makeDraft(rows: File | string): Promise<void> {
  const { id } = await call<JobView>("POST", "jobs", typeof rows === "string" ? { input_url: rows } : {});
  try {
    if (typeof rows !== "string") await uploadRows(id, rows);
    const { sheet, keys, shop, recipe } = await call<FileSurvey>("GET", `jobs/${id}/survey`);
    await editDefinition(id, (blank) => ({ ...blank, ...(shop && JSON.parse(recipe)), sheet, key: keys[0] }));
  } catch (error) {
    if (error instanceof ApiError && MENDABLE.includes(error.remedy)) return location.assign(`#/jobs/${id}/source`);
    await call("DELETE", `jobs/${id}`).catch(() => {});
    throw error;
  }
  location.assign(`#/jobs/${id}`);
}

export function NewJob(): VNode {
  const [isOver, setIsOver] = useState(false);
  const [link, setLink] = useState("");
  const action = useAction();
  useTitle("New job");
  function take(rows: File | string | undefined): void {
    if (rows && !action.isBusy) action.run(() => makeDraft(rows));
  }
  function onDrag(event: DragEvent): void {
    event.preventDefault();
    setIsOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer?.files[0]);
  }
  return (
    <main class="page-width stack" onDragOver={onDrag} onDragLeave={onDrag} onDrop={onDrag}>
      <header class="heading">
        <h1>New job</h1>
      </header>
      <Notice tone="bad" text={action.error} />
      <div class={`drop ${isOver ? "over" : ""}`}>
        {action.isBusy ? (
          <Busy text="Reading the rows" />
        ) : (
          <>
            <b>Drop a spreadsheet here</b>
            <span class="quiet">CSV, Excel, JSON, Parquet or a product feed, up to 2 GB</span>
            <FileButton label="Choose a file" onFile={take} />
          </>
        )}
      </div>
      <Form onSubmit={() => take(link.trim())}>
        <div class="with-button">
          <TextField label="Or a link" placeholder="https://…" value={link} onChange={setLink} />
          <button type="submit" disabled={action.isBusy}>
            Use the link
          </button>
        </div>
      </Form>
      <p class="hint">
        A link may lead to a file or a Google Sheet that opens without a login. A job with a link can keep itself
        current. Nothing is spent until you have seen the plan.
      </p>
    </main>
  );
}
