import type { Blobs } from "../../blobs/blobs.ts";
import type { DecisionRow } from "../../ledger/tables.ts";
import { readDecision } from "./decision-store.ts";

/** The names of the files that decisions hold, as a value or as the one before. */
export async function pinnedMedia(blobs: Blobs, decisions: DecisionRow[]): Promise<Set<string>> {
  const names = new Set<string>();
  for (const row of decisions)
    await readDecision(blobs, row, ({ value, before }) => {
      for (const { name } of [...(value.media ?? []), ...(before?.media ?? [])]) names.add(name);
    });
  return names;
}
