import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Plan } from "../../plan/plan.ts";
import { rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { Comparison } from "./comparison.ts";
import { nameLabel } from "./earlier.ts";
import { isSameLabel } from "./labels.ts";
import { PastCells, type PastHeader, type PastRequest } from "./past-cells.ts";

export interface PastOfRow {
  step: string;
  header: PastHeader;
  request: PastRequest;
}

/** The requests of the cells that were set aside for a row, the oldest first. */
export async function pastOfRow(blobs: Blobs, plan: Plan, history: string[], index: number): Promise<PastOfRow[]> {
  if (history.length === 0) return [];
  const comparison = await Comparison.of(blobs, plan, plan.layout, plan.readyMade !== undefined);
  for await (const { rows } of rowsAsRead(blobs, plan, [index])) comparison.labelNewRows(0, rows);
  const names = comparison.steps.map(({ group }) => nameLabel(group.after, comparison.row.after));
  const found: PastOfRow[] = [];
  const ranges = new BlobRanges(blobs);
  try {
    for (const past of (await PastCells.of(blobs, { history })).reverse()) {
      const [{ header }, entries] = [past, await past.index()];
      for (let entry = 0; entry < entries.count; entry++) {
        if (!names.some((name) => isSameLabel(entries.row, entry, name, 0))) continue;
        for (const request of (await entries.read(ranges, entry)).requests) {
          const step = header.routes[request.route]?.step ?? "";
          const name = names[plan.layout.steps.findIndex((each) => each.name === step)];
          if (name && isSameLabel(entries.row, entry, name, 0)) found.push({ step, header, request });
        }
      }
    }
  } finally {
    ranges.close();
  }
  return found;
}
