import type { Job, Output } from "../../../definition/job-schema.ts";
import { isBubble } from "../../../definition/places.ts";
import { excerpt } from "../../../definition/template-error.ts";
import type { JsonObject } from "../../../json/json.ts";
import { type Cell, cellText, isBlank } from "../../formats/table.ts";
import { isChosen, refuseProblems, renderOrWarn } from "../columns/chosen-rows.ts";
import { joinedCells } from "../columns/joined-rows.ts";
import { withOptionalColumns } from "../columns/optional-columns.ts";
import { compileOutput, type OutputTemplate, type OutputTemplates } from "../columns/output-templates.ts";
import { listedColumns } from "../columns/row-key.ts";
import type { JobResults, ResultLayout, ResultRow } from "../job-results.ts";
import { MediaLocations, mediaOf } from "../media-locations.ts";
import type { OutputCheck, RowReport } from "../output-check.ts";
import type { OutputContext } from "../output-context.ts";
import type { OutputTally } from "../output-tally.ts";

/** What Bubble sets by itself. */
const BUILT_IN = ["_id", "created date", "modified date", "created by"];

/** A record's id, and the values that its row has for it now. */
export interface RecordValues {
  id: string;
  values: JsonObject;
}

export function isThingId(id: string): boolean {
  return /^[\w-]{1,100}$/.test(id);
}

export function recordOutputsOf({ outputs = [] }: Job): Output[] {
  return outputs.filter(({ path }) => isBubble(path));
}

/** The column `_id`, or else the job's key, as in a file that Bubble exported. */
export function idColumnOf({ columns, job }: ResultLayout): number {
  const key = listedColumns(job.key, columns);
  return columns.indexOf(columns.includes("_id") || key.length !== 1 ? "_id" : (key[0] as string));
}

/** What is wrong with an output to Bubble, and with a row's id. */
export function checkRecordOutput(layout: ResultLayout, output: Output, templates: OutputTemplates): OutputCheck {
  const { path, columns = {}, format, replace } = output;
  const idColumn = idColumnOf(layout);
  const builtIn = Object.keys(columns).find((name) => BUILT_IN.includes(name.toLowerCase()));
  const hasMedia = templates.columns.some(({ madeBy }) =>
    madeBy.some((step) => /image|files/.test(layout.steps[step]?.yields ?? "")),
  );
  const faults = [
    Object.keys(columns).length === 0 && 'needs "columns": each field to write, with its template.',
    (format ?? replace) !== undefined && 'takes "columns" and "when", and no "format" or "replace".',
    builtIn && `cannot write "${builtIn}", which Bubble sets by itself.`,
    idColumn < 0 && "needs each Thing's unique id, in the column _id or as the job's key.",
    hasMedia &&
      !layout.job.media?.public_url &&
      "writes pictures, which need an address that lasts. Set media.public_url to where media.dir is served.",
  ];
  const problems = faults.flatMap((fault) =>
    fault ? { code: "output_setting_invalid", message: `The output ${path} ${fault}` } : [],
  );

  function row(cells: Cell[], report: RowReport): string[] {
    const id = cellText(cells[idColumn]).trim();
    if (!isThingId(id))
      report.problem("bad_thing_id", `${excerpt(id)} is not the unique id of a Thing.`, layout.columns[idColumn]);
    return [];
  }
  return { problems, warnings: [], row: idColumn < 0 ? undefined : row };
}

/** A field is left out while a cell that it is made from is not done, and when it comes out blank. */
export async function* recordValues(
  stored: JobResults,
  output: Output,
  context: OutputContext,
  tally: OutputTally,
  isWanted: (index: number, steps: number[]) => boolean,
): AsyncGenerator<RecordValues[]> {
  const results = withOptionalColumns(stored, output);
  const templates = compileOutput(results, output, true);
  refuseProblems(templates);
  const steps = [...new Set([...templates.columns, templates.when].flatMap((template) => template?.steps ?? []))];
  const locations = new MediaLocations(results.job, output.path, context);
  const idColumn = idColumnOf(results);
  const isReady = (row: ResultRow, { steps: read, madeBy }: OutputTemplate<unknown>): boolean =>
    read.every(
      (step) =>
        row.results[step]?.status === "done" || (!madeBy.includes(step) && row.results[step]?.status !== "pending"),
    );

  const wanted = new Uint32Array(results.rowCount).map((_, index) => index).filter((index) => isWanted(index, steps));
  for await (const chunk of results.chunks(wanted)) {
    const { when } = templates;
    const isDecided = (row: ResultRow): boolean => !when?.steps.some((step) => row.results[step]?.status === "pending");
    const rows = chunk.filter((row) => isDecided(row) && isChosen(results, templates, row, tally));
    const locate = await locations.publish(mediaOf(rows, steps), false);
    yield rows.flatMap((row) => {
      const cells = joinedCells(results, row, locate);
      const values = templates.columns.flatMap((template) => {
        const cell = isReady(row, template) ? renderOrWarn(template, cells, row, tally) : undefined;
        return isBlank(cell) ? [] : [[template.name, cell]];
      });
      const id = cellText(row.cells[idColumn]).trim();
      return values.length > 0 && isThingId(id) ? { id, values: Object.fromEntries(values) } : [];
    });
  }
}
