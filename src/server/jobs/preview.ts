import { openTable } from "../../connectors/formats/open-table.ts";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { previewed } from "../../definition/resolve/resolve-job.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { createTemplates } from "../../definition/templates.ts";
import { output } from "../../init/quoting.ts";
import { inputFileOf, isStored, joinChunks } from "../../jobs/drafts/stored-input.ts";
import { uploadedFiles } from "../../jobs/drafts/uploaded-files.ts";
import type { Edition } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Preview } from "../api/row-replies.ts";
import { shortened } from "./result-pages.ts";

interface Head {
  columns: string[];
  rows: Cell[][];
  numbers: number[];
}

const HEAD_ROWS = 20;
const HEADS_KEPT = 20;

/** By what they were read from, so that a preview at each keystroke reads the file once. */
const heads = new Map<string, Promise<Head>>();

/** An edition's first rows, and `template` as each of them renders it. */
export async function previewOf(ledger: Ledger, name: string, edition: Edition, template: string): Promise<Preview> {
  const { columns, rows, numbers } = await headOf(ledger, name, edition);
  const problems: Preview["problems"] = [];
  const note = ({ code, message }: Problem): void => void problems.push({ code, message });
  const bound = await previewed(template, edition.definition, uploadedFiles(ledger.blobs, edition)).catch(
    (error: unknown) => {
      if (!(error instanceof RowmillError)) throw error;
      note(error);
      return "";
    },
  );
  const render = createTemplates(columns, note).text(bound);
  // A runaway loop holds up other calls, so it is run for one row and not for each.
  let overLimit = "";
  return {
    columns: columns.map((column) => ({ name: column, tag: output({ name: column }) })),
    rows: rows.map((cells, index) => {
      const row = { row: numbers[index] ?? 0, cells: columns.map((_, column) => shortened(cellText(cells[column]))) };
      try {
        return { ...row, text: overLimit ? "" : shortened(render(cells)), error: overLimit };
      } catch (error) {
        if (!(error instanceof TemplateError)) throw error;
        if (error.code === "template_limit") overLimit = error.message;
        return { ...row, text: "", error: error.message };
      }
    }),
    problems,
  };
}

function headOf(ledger: Ledger, name: string, { number, definition, input }: Edition): Promise<Head> {
  if (input.url && !isStored(input)) {
    throw new RowmillError("missing_rows", "The file at input_url has not been fetched yet, so check the job first.");
  }
  const { encoding, delimiter, sheet, header_row: headerRow } = definition;
  const options = { encoding, delimiter, sheet, headerRow };
  const key = JSON.stringify([name, input.blobKey ?? number, options]);
  async function read(): Promise<Head> {
    const stored = isStored(input) ? input : await joinChunks(ledger, name, input, HEAD_ROWS);
    try {
      const { columns, chunks } = await openTable(await inputFileOf(ledger.blobs, stored), options);
      for await (const { rows, numbers } of chunks) {
        if (rows.length > 0) return { columns, rows: rows.slice(0, HEAD_ROWS), numbers: numbers.slice(0, HEAD_ROWS) };
      }
      return { columns, rows: [], numbers: [] };
    } finally {
      if (stored !== input) await ledger.blobs.remove(stored.blobKey);
    }
  }
  const head = heads.get(key) ?? read();
  heads.set(key, head);
  head.catch(() => heads.delete(key));
  for (const oldest of heads.keys()) if (heads.size > HEADS_KEPT) heads.delete(oldest);
  return head;
}
