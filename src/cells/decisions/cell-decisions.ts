import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import type { Cells } from "../cells.ts";
import { type Decided, withEarlier } from "./decision-log.ts";
import { type CellValue, readStoredValues } from "./decision-store.ts";

/** A decision with its value. That of a lift is the one which it let go. */
type CellDecision = CellValue & Pick<Decided, "kind" | "atMs">;

/** What people have decided about a cell, the latest first. */
export async function decisionsAt(blobs: Blobs, cells: Cells, position: number): Promise<CellDecision[]> {
  return (await decisionsAtEach(blobs, cells, [position])).flat();
}

export async function decisionsAtEach(blobs: Blobs, cells: Cells, positions: number[]): Promise<CellDecision[][]> {
  const lists = positions.map((position) => withEarlier(cells.pins?.at(leaderOf(cells.leaders, position))));
  const values = await valuesOf(blobs, cells, lists.flat());
  let next = 0;
  return lists.map((list) => list.map(({ kind, atMs }) => ({ kind, atMs, ...(values[next++] as CellValue) })));
}

export function valuesOf(blobs: Blobs, { plan }: Cells, decisions: Decided[]): Promise<CellValue[]> {
  const ranges = new BlobRanges(blobs);
  const stored = decisions.map(({ outcome }) => outcome.value);
  return readStoredValues(ranges, jobHashOf(plan), stored).finally(() => ranges.close());
}
