import type { Selection } from "../cells/selection.ts";
import { State } from "../plan/requests/request-states.ts";
import { Field } from "../plan/requests/request-table.ts";
import { formatCount } from "../problems/format-amounts.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { Trait } from "../providers/requests/measure.ts";
import { ASSUMED_PAGES } from "../providers/requests/pdfs.ts";

/** What the estimate of a step assumes of the PDFs that it is yet to send. */
export function pdfNote(selection: Selection, step: string): string | undefined {
  const { routes, requests } = selection.plan;
  for (const [index, { step: owner, options, lane }] of routes.entries()) {
    const { pdf } = adapterFor(lane.provider).limits(lane);
    if (owner !== step || options.files === undefined || !pdf) continue;
    const unsent = [selection.requestsIn(index, State.pending), selection.awaitedOf(index)];
    if (unsent.every(({ length }) => length === 0)) continue;
    const assumed = unsent.some((positions) =>
      positions.some((position) => requests.get(position, Field.traits) & Trait.assumesPages),
    )
      ? ` One that is given by URL or id is not opened, and is taken to have ${ASSUMED_PAGES} pages.`
      : "";
    return `Until its cost is measured, a PDF is estimated at ${formatCount(pdf.pageTokens)} tokens a page.${assumed}`;
  }
  return undefined;
}
