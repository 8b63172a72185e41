import type { OpenOptions, Table } from "../../connectors/formats/table.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { columnIndexes } from "../../connectors/sinks/columns/row-key.ts";
import { openOptionsOf } from "../../connectors/sources/open-rows.ts";
import { foldName } from "../../definition/column-names.ts";
import type { Job, Step } from "../../definition/job-schema.ts";
import { pictureAddressDoubt, promptDoubts } from "../../definition/prompt-doubts.ts";
import { previewed } from "../../definition/resolve/resolve-job.ts";
import { topProperties } from "../../definition/schema-forms.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { createTemplates } from "../../definition/templates.ts";
import { output } from "../../init/quoting.ts";
import { latestEdition } from "../../jobs/drafts/drafts.ts";
import { uploadedFiles } from "../../jobs/drafts/uploaded-files.ts";
import type { AnyJob } from "../../ledger/jobs/job-record.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Preview } from "../api/row-replies.ts";
import type { Service } from "../service.ts";
import { resolvedEdition, withEditionTable } from "./edition-table.ts";
import { shortened } from "./result-pages.ts";

interface Head extends Pick<Table, "columns" | "detected" | "sheets"> {
  rows: Cell[][];
  numbers: number[];
}

const HEAD_ROWS = 200;
const USUAL_ROWS = 20;
const HEADS_KEPT = 20;

/** By what they were read from, so that a preview at each keystroke reads the file once. */
const heads = new Map<string, Promise<Head>>();

/** An edition's first rows, and `template` as each of them renders it. */
export async function previewOf(
  service: Service,
  job: AnyJob,
  { template = "", kind, limit = USUAL_ROWS }: { template?: string; kind?: Step["kind"]; limit?: number },
): Promise<Preview> {
  const { ledger } = service;
  const edition = latestEdition(job);
  const resolved = await resolvedEdition(service, edition);
  const options = openOptionsOf(resolved);
  const { columns, rows, numbers, detected, sheets = [] } = await headOf(service, job, options);
  const results = resultsOf(resolved);
  const known = [...columns, ...results.map(({ name }) => name).filter((name) => !columns.includes(name))];
  const problems: Preview["problems"] = [];
  const note = ({ code, message }: Problem): void => void problems.push({ code, message });
  const bound = await previewed(template, edition.definition, uploadedFiles(ledger.blobs, edition)).catch(
    (error: unknown) => {
      if (!(error instanceof RowmillError)) throw error;
      note(error);
      return "";
    },
  );
  const compiled = createTemplates(known, note).text(bound);
  const marks = known.slice(columns.length).map((name) => `[${name}]`);
  const render = (cells: Cell[]): string => compiled([...columns.map((_, column) => cells[column]), ...marks]);
  const read = new Set(options.expectedColumns?.map(foldName));
  // A runaway loop holds up other calls, so it is run for one row and not for each.
  let overLimit = "";
  const shown = rows.slice(0, limit).map((cells, index) => {
    const row = { row: numbers[index] ?? 0, cells: columns.map((_, column) => shortened(cellText(cells[column]))) };
    try {
      return { ...row, text: overLimit ? "" : shortened(render(cells)), error: overLimit };
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      if (error.code === "template_limit") overLimit = error.message;
      return { ...row, text: "", error: error.message };
    }
  });
  const ofAddress = kind === "image" ? shown.flatMap(({ text }) => pictureAddressDoubt(text) ?? []).slice(0, 1) : [];
  let keyError = "";
  columnIndexes(
    createTemplates(columns, ({ message }) => (keyError ||= message)),
    columns,
    resolved.key,
  );
  const { format, encoding = "", sheet = "", headerRow = 0 } = detected;
  return {
    input: { name: edition.input.name, url: edition.input.url ?? "" },
    detected: { format, encoding, sheet, sheets, header_row: headerRow },
    columns: columns.map((name) => ({ name, tag: output({ name }), is_read: read.has(foldName(name)) })),
    results,
    rows: shown,
    key_error: keyError,
    problems,
    warnings: [...promptDoubts({ prompt: bound }, known), ...ofAddress],
  };
}

function resultsOf({ steps }: Job): Preview["results"] {
  return Object.entries(steps).flatMap(([step, { kind, schema, choose_from, prompt, format }]) => {
    if (prompt === undefined && format === undefined) return [];
    const fields = schema && !choose_from ? [...topProperties(schema).keys()] : [];
    const names = valueColumns({
      name: step,
      fields: fields.length > 0 ? fields : undefined,
      yields: "text",
      runIds: false,
    });
    return names.map((name) => ({ step, name, tag: output({ name }), is_picture: kind === "image" }));
  });
}

function headOf(service: Service, job: AnyJob, options: OpenOptions): Promise<Head> {
  const { number, input, definition } = latestEdition(job);
  const key = JSON.stringify([job.name, input.blobKey ?? number, definition.constraints, options]);
  async function read({ columns, chunks, detected, sheets }: Table): Promise<Head> {
    for await (const { rows, numbers } of chunks)
      if (rows.length > 0)
        return { columns, detected, sheets, rows: rows.slice(0, HEAD_ROWS), numbers: numbers.slice(0, HEAD_ROWS) };
    return { columns, detected, sheets, rows: [], numbers: [] };
  }
  const head = heads.get(key) ?? withEditionTable(service, job, options, read, HEAD_ROWS);
  heads.set(key, head);
  head.catch(() => heads.delete(key));
  for (const oldest of heads.keys()) if (heads.size > HEADS_KEPT) heads.delete(oldest);
  return head;
}
