import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { Cells } from "../cells.ts";
import { type CellValue, readStoredValues } from "./decision-store.ts";
import { type Decided, withEarlier } from "./pins.ts";

/** A decision with its value. That of a lift is the one which it let go. */
export type CellDecision = CellValue & Pick<Decided, "kind" | "atMs">;

/** What people have decided about a cell, the latest first. */
export async function decisionsAt(blobs: Blobs, cells: Cells, position: number): Promise<CellDecision[]> {
  const decisions = withEarlier(cells.pins?.placed.get(leaderOf(cells.leaders, position)));
  const ranges = new BlobRanges(blobs);
  const stored = decisions.map(({ entry }) => entry.value);
  const values = await readStoredValues(ranges, jobHashOf(cells.plan), stored).finally(() => ranges.close());
  return decisions.map(({ kind, atMs }, nth) => ({ ...(values[nth] as CellValue), kind, atMs }));
}
