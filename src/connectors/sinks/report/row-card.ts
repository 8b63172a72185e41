import type { Blobs } from "../../../blobs/blobs.ts";
import { type MediaFile, mediaKey } from "../../../media/media-file.ts";
import { formatCount } from "../../../problems/format-amounts.ts";
import { type Cell, cellText } from "../../formats/table.ts";
import { type LocateMedia, namedResultCells, valueColumns } from "../columns/result-columns.ts";
import type { ResultRow, StepLayout, StepResult } from "../job-results.ts";
import { type Html, html } from "./html.ts";
import { MAX_EMBEDDED_BYTES } from "./sample-rows.ts";
import { embeddedImage } from "./source-images.ts";

const MAX_SHOWN_CHARACTERS = 2000;
const MAX_SHOWN_EMBEDDING_CHARACTERS = 120;

/** A card's row has these as its `optional` cells, for each step in turn. */
export const PIN_MARKS = ["edited", "approved", "stale"] as const;

export type Field = [name: string, value: Cell];

export interface RowSource {
  key: string;
  /** What the steps read, and the row's other cells. */
  used: Field[];
  others: Field[];
  images: Html[];
}

export function isEmbedded({ mediaType, bytes }: MediaFile): boolean {
  return mediaType.startsWith("image/") && bytes <= MAX_EMBEDDED_BYTES;
}

/** `locate` knows the files that are not embedded. */
export async function rowCard(
  row: ResultRow,
  { key, used, others, images }: RowSource,
  steps: StepLayout[],
  blobs: Blobs,
  locate: LocateMedia,
): Promise<Html> {
  const parts = await Promise.all(
    steps.map((step, at) => {
      const marks = PIN_MARKS.filter((_, nth) => cellText(row.optional?.[at * PIN_MARKS.length + nth]) === "true");
      return stepPart(step, row.results[at] as StepResult, marks, blobs, locate);
    }),
  );
  return html`<article>
<h3>Row ${formatCount(row.number)}${key && html` <span class="quiet">${shortened(key)}</span>`}</h3>
<div class="source">${fieldList(used)}${images.length > 0 && html`<div class="images">${images}</div>`}
${others.length > 0 && html`<details><summary>Other columns</summary>${fieldList(others)}</details>`}</div>
<div class="results">${parts}</div>
</article>
`;
}

async function stepPart(
  step: StepLayout,
  result: StepResult,
  marks: string[],
  blobs: Blobs,
  locate: LocateMedia,
): Promise<Html> {
  const { status, error, text, media } = result;
  const cells = namedResultCells(step, result, (file) => locate(file) || file.name);
  const columns = text && step.yields !== "image" ? valueColumns(step).slice(0, step.fields?.length ?? 1) : [];
  const fields = columns.map((column, at): Field => [step.fields?.[at] ?? "", cells[column]]);
  const limit = step.yields === "embedding" ? MAX_SHOWN_EMBEDDING_CHARACTERS : MAX_SHOWN_CHARACTERS;
  const files = await Promise.all(
    media.map(async (file) => {
      const size = file.width ? `${file.width} × ${file.height}` : `${formatCount(Math.ceil(file.bytes / 1000))} kB`;
      const shown = isEmbedded(file)
        ? embeddedImage(file.mediaType, await blobs.get(mediaKey(file.name)), `Result of ${step.name}`)
        : html`<a href="${locate(file)}">${file.name}</a>`;
      return html`<figure>${shown}<figcaption>${size}</figcaption></figure>`;
    }),
  );
  return html`<div class="step">
<h4>${step.name} <span class="status ${status}">${[status, ...marks].join(", ")}</span></h4>
${error && html`<p class="text error">${shortened(error)}</p>`}${fieldList(fields, limit)}
${files.length > 0 && html`<div class="images">${files}</div>`}
</div>`;
}

export function fieldList(fields: Field[], limit?: number): Html {
  const items = fields.map(([name, value]) => {
    const text = shortened(cellText(value), limit);
    return html`${name && html`<dt>${name}</dt>`}<dd class="text" dir="auto">${text}</dd>`;
  });
  return html`${items.length > 0 && html`<dl>${items}</dl>`}`;
}

function shortened(text: string, limit = MAX_SHOWN_CHARACTERS): Html {
  if (text.length <= limit) return html`${text}`;
  const rest = html`<span class="quiet">… ${formatCount(text.length - limit)} more characters</span>`;
  return html`${text.slice(0, limit).toWellFormed()}${rest}`;
}
