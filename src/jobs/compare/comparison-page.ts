import type { Blobs } from "../../blobs/blobs.ts";
import { type Html, html } from "../../connectors/sinks/report/html.ts";
import { REPORT_STYLE } from "../../connectors/sinks/report/report-style.ts";
import { fieldList } from "../../connectors/sinks/report/row-card.ts";
import { embeddedImage } from "../../connectors/sinks/report/source-images.ts";
import { type MediaFile, mediaKey } from "../../media/media-file.ts";
import type { Comparison } from "./comparison-schema.ts";
import { comparisonTables } from "./comparison-tables.ts";

/** One page without scripts, which fetches nothing. It goes out a row at a time, as its pictures are in it. */
export async function* comparisonPage(
  comparison: Comparison,
  files: Map<string, MediaFile>,
  blobs: Blobs,
): AsyncGenerator<string> {
  const { job, step, message, variants, rows } = comparison;
  const tables = comparisonTables(comparison).map(
    ([
      head = [],
      ...body
    ]) => html`<div class="wide" style="margin-top: 2rem"><table><tr>${head.map((name) => html`<th>${name}</th>`)}</tr>
${body.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</table></div>`,
  );
  yield html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${job}: rowmill comparison</title>
<style>${REPORT_STYLE}
body { max-width: 100rem; }
.answers { table-layout: fixed; min-width: ${14 * (variants.length + 1)}rem; }
.answers td { vertical-align: top; }
.answers th { text-transform: none; white-space: normal; }</style>
<body>
<h1>${job} <span class="quiet">${step}</span></h1>
${message && html`<p class="error">${message}</p>`}${tables}
<h2>Answers</h2>
<div class="wide"><table class="answers">
<tr><th>Row</th>${variants.map(({ label, given }) => html`<th><h3>${label}</h3>${fieldList(Object.entries(given), 300)}</th>`)}</tr>
`.source;

  async function picture(name: string): Promise<Html> {
    const file = files.get(name) as MediaFile;
    return file.mediaType.startsWith("image/")
      ? embeddedImage(file.mediaType, await blobs.get(mediaKey(name)), "An answer")
      : html`<p class="quiet">${name}</p>`;
  }
  for (const { row, key, values, approved, answers } of rows) {
    const cells: Html[] = [];
    for (const { status, text, media, error } of answers) {
      cells.push(html`<td><span class="status ${status}">${status}</span>${text && fieldList([["", text]])}
${await Promise.all(media.map(picture))}${error !== null && html`<p class="text error">${error.message}</p>`}</td>`);
    }
    const source = fieldList(
      [...Object.entries(values), ...Object.entries(approved === null ? {} : { approved })],
      500,
    );
    yield html`<tr><td><h3>Row ${row} <span class="quiet">${key}</span></h3>${source}</td>${cells}</tr>\n`.source;
  }
  yield "</table></div>\n</body>\n</html>\n";
}
