import type { Blobs } from "../blobs/blobs.ts";
import { getJson, putJson } from "../blobs/json-blobs.ts";
import { unlessMissing } from "../blobs/unless-missing.ts";
import { planPrefix } from "../plan/plan-store.ts";

/** Why a cell of a new plan may need a request. `changedRow` names no column, and is followed by one for each of `Changes.columnSets`. */
export const Cause = { newRow: 0, carried: 1, changedStep: 2, changedImages: 3, changedRow: 4 } as const;

/** Added to the cause of a cell that was done, or whose request the provider had. */
export const WAS_DONE = 0x8000;

/** How a plan differs from the job's plan before it. A stored format. */
export interface Changes {
  /** By position. */
  causes: Uint16Array;
  columnSets: string[][];
  /** Rows whose input holds the job's own output. */
  returnedRows: number;
  /** Whether any step asks something else, or is new, or has gone. */
  hasNewDefinition: boolean;
  steps: StepChanges[];
}

export interface StepChanges {
  /** Cells that were done or under way. A group counts once. */
  doneBefore: number;
  /** Of those, the ones that stay though the step has changed. */
  kept: number;
  changedKeys: string[];
}

/** A sample's plan is put in force by a later run, which must still be able to say what that changes. */
export async function saveChanges(blobs: Blobs, planId: string, { causes, ...rest }: Changes): Promise<void> {
  const prefix = planPrefix(planId);
  await blobs.put(`${prefix}causes`, Buffer.from(causes.buffer));
  await putJson(blobs, `${prefix}changes`, rest);
}

/** Nothing for a job's first plan. */
export async function loadChanges(blobs: Blobs, planId: string): Promise<Changes | undefined> {
  const prefix = planPrefix(planId);
  const stored = await unlessMissing(getJson<Omit<Changes, "causes">>(blobs, `${prefix}changes`));
  return (
    stored && { ...stored.value, causes: new Uint16Array(Uint8Array.from(await blobs.get(`${prefix}causes`)).buffer) }
  );
}
