import type { Output } from "../../../definition/job-schema.ts";
import { createTemplates } from "../../../definition/templates.ts";
import type { Json } from "../../../json/json.ts";
import { plural } from "../../../problems/format-amounts.ts";
import { cellText } from "../../formats/table.ts";
import { isChosen, refuseProblems, renderOrWarn } from "../columns/chosen-rows.ts";
import { joinedCells } from "../columns/joined-rows.ts";
import { compileOutput, type OutputTemplates } from "../columns/output-templates.ts";
import { rowKeyReader } from "../columns/row-key.ts";
import type { JobResults, ResultRow } from "../job-results.ts";
import { MediaLocations, mediaOf } from "../media-locations.ts";
import type { OutputContext } from "../output-context.ts";
import type { OutputTally } from "../output-tally.ts";
import { html } from "./html.ts";
import { REPORT_STYLE } from "./report-style.ts";
import { type Field, isEmbedded, PIN_MARKS, type RowSource, rowCard } from "./row-card.ts";
import { sampleRows } from "./sample-rows.ts";
import { sourceImages } from "./source-images.ts";
import { summary } from "./summary.ts";

const MAX_OTHER_COLUMNS = 100;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data: https: http:";

/** One page without scripts, which fetches nothing when it is opened. */
export async function* renderReport(
  results: JobResults,
  output: Output,
  context: OutputContext,
  tally: OutputTally,
): AsyncGenerator<string> {
  const templates = compileOutput(results, output);
  refuseProblems(templates);
  const sample = await sampleRows(results, templates.when && (await chosenRows(results, templates, tally)));
  const rows = [...sample.failed, ...sample.others];
  const sourceOf = sourceReader(results, templates, context, tally);
  const sources = new Map(rows.map((row) => [row.index, sourceOf(row)]));
  const marks = results.steps.flatMap((_, step) => PIN_MARKS.map((fact) => ({ name: fact, step, fact })));
  const linked = mediaOf(rows).filter((file) => !isEmbedded(file));
  const locate = await new MediaLocations(results.job, output.path, context).publish(linked, false);
  const hasRemote = [...sources.values()].some(({ images }) =>
    images.some(({ source }) => source.includes('"remote"')),
  );

  yield html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${results.name}: rowmill report</title>
<style>${REPORT_STYLE}</style>
<body>
${summary(results)}
${hasRemote && html`<label><input type="checkbox" id="remote"> Load the source images from the web</label>`}
`.source;
  const sections = [
    { title: "Failures", shown: sample.failed, count: sample.failedCount },
    { title: "Sample", shown: sample.others, count: sample.otherCount },
  ];
  for (const { title, shown, count } of sections) {
    if (shown.length === 0) continue;
    const share = `${shown.length < count ? `${shown.length} of ` : ""}${plural(count, "row")}`;
    yield html`<section><h2>${title} <span class="quiet">${share}</span></h2>\n`.source;
    for (const row of (await results.withOptional?.(shown, marks)) ?? shown) {
      context.signal?.throwIfAborted();
      yield (await rowCard(row, sources.get(row.index) as RowSource, results.steps, context.blobs, locate)).source;
    }
    yield "</section>\n";
  }
  yield "</body>\n</html>\n";
  tally.rows = rows.length;
}

async function chosenRows(results: JobResults, templates: OutputTemplates, tally: OutputTally): Promise<Uint8Array> {
  const chosen = new Uint8Array(results.rowCount);
  let position = 0;
  for await (const rows of results.chunks()) {
    for (const row of rows) chosen[position++] = Number(isChosen(results, templates, row, tally));
  }
  return chosen;
}

/** The source side of a row is the output's `columns` if it has any, or else the columns that the steps read. */
function sourceReader(
  results: JobResults,
  templates: OutputTemplates,
  { folder }: OutputContext,
  tally: OutputTally,
): (row: ResultRow) => RowSource {
  const { columns, job } = results;
  const inputs = createTemplates(columns, () => {});
  const read = new Set(inputs.columnsIn(job.steps as Json));
  const keyOf = rowKeyReader(results);
  const imagesOf = sourceImages(results, folder);
  return (row) => {
    const cells = joinedCells(results, row, ({ name }) => name);
    const fields = columns.map((name, column): Field => [name, cells[column]]);
    const shaped = templates.columns.map((shape): Field => [shape.name, renderOrWarn(shape, cells, row, tally)]);
    // Ready-made requests read no column.
    const used = shaped.length > 0 ? shaped : fields.filter(([name]) => read.size === 0 || read.has(name));
    const others = shaped.length > 0 ? [] : fields.filter((field) => !used.includes(field) && cellText(field[1]));
    const key = keyOf?.(cells) ?? "";
    return { key, used, others: others.slice(0, MAX_OTHER_COLUMNS), images: imagesOf(cells) };
  };
}
