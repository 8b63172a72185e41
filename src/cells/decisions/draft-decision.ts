import type { Blobs } from "../../blobs/blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { DecisionKind, DecisionRow } from "../../ledger/tables.ts";
import { DIGEST_WORDS, writeDigest } from "../../memory/digests.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { newToken } from "../../providers/request-id.ts";
import type { Cells } from "../cells.ts";
import {
  type CellValue,
  type Decision,
  decisionKey,
  type Entry,
  type Naming,
  type RowName,
  type StoredValue,
  saveDecision,
} from "./decision-store.ts";
import { applyDecision, type Decided, type Pin, type Pins, pinOf } from "./pins.ts";
import { nameCells, namingsOf } from "./row-names.ts";
import { inputLabels } from "./stale-inputs.ts";

/** Without a label, it is known by its content. */
export type NewValue = CellValue & Partial<Pick<StoredValue, "label" | "isEdited">>;

/** What is decided about one cell. */
export interface Choice extends Pick<Entry, "isLifted" | "revertsTo" | "had" | "inputs"> {
  /** A group's leader's. */
  position: number;
  value: NewValue | StoredValue;
  before?: NewValue | StoredValue;
  /** Whether it was made on a row with other values, and so is stale from the start. */
  isStale?: boolean;
}

/** A decision whose blobs are stored. It counts once `insertDecision` has taken its `row`. */
export interface Draft {
  row: Omit<DecisionRow, "id" | "at">;
  /** The job's pins as they will be. `seen` is still the decision that this one follows. */
  pins: Pins;
  /** By position. */
  entries: Map<number, Entry>;
}

/** Nothing if there are no choices. */
export async function draftDecision(
  blobs: Blobs,
  cells: Cells,
  kind: Exclude<DecisionKind, "carry">,
  choices: AsyncIterable<Choice[]> | Choice[][],
): Promise<Draft | undefined> {
  const { plan } = cells;
  const row = { job_hash: jobHashOf(plan), kind, token: newToken() };
  const chosen = await storeValues(blobs, row, choices);
  if (chosen.length === 0) return undefined;

  const width = plan.layout.steps.length;
  const namings = await namingsOf(blobs, plan);
  const named = new Map(chosen.map(({ position }) => [position, namings[position % width] as Naming]));
  const names = await nameCells(blobs, cells, named);
  let cellCount = cells.pins?.decided.length ?? 0;
  const entries = new Map<number, Entry>();
  for (const { position, value, before, isStale, isLifted, revertsTo, had, inputs } of chosen) {
    const cell = cells.pins?.placed.get(position)?.entry.cell ?? cellCount++;
    const name = names.get(position) as RowName;
    entries.set(position, {
      cell,
      naming: position % width,
      value,
      before,
      isStale: isStale || undefined,
      isLifted,
      revertsTo,
      had,
      inputs,
      ...name,
    });
  }
  const decision = { namings, entries: [...entries.values()] };
  const pins = withDecision(cells.pins, kind, decision, entries);

  // A cell is vouched for beside the results that this decision leaves, or, while those are being renewed, those that it met.
  const labels = await inputLabels(blobs, cells.withPins(pins), named);
  const unlabelled = [...named].filter(([position]) => !labels.has(position));
  for (const [position, label] of [...labels, ...(await inputLabels(blobs, cells, unlabelled))])
    (entries.get(position) as Entry).inputs ??= label;
  await saveDecision(blobs, decisionKey(row.job_hash, row.token, "cells"), decision);
  return { row, pins, entries };
}

/**
 * For a plan that is being put in force with another key, group or step than some pins were made under: gives those
 * the names that their rows have now. A pin from before the job had a key then follows its row through a change.
 */
export async function draftCarry(blobs: Blobs, cells: Cells): Promise<Draft | undefined> {
  const { plan, pins } = cells;
  if (!pins) return undefined;
  const steps = await namingsOf(blobs, plan);
  const carried = new Map<Naming, Naming | undefined>();
  const named = new Map<number, Naming>();
  for (const [position, { kind, naming }] of pins.placed) {
    if (!carried.has(naming)) {
      const { step, asked, group, key, id } = steps[position % steps.length] as Naming;
      const now = { ...naming, step, asked, group, key, id };
      carried.set(naming, JSON.stringify(now) === JSON.stringify(naming) ? undefined : now);
    }
    if (kind !== "lift" && carried.get(naming)) named.set(position, carried.get(naming) as Naming);
  }
  if (named.size === 0) return undefined;

  const namings = [...new Set(named.values())];
  const entries = new Map<number, Entry>();
  for (const [position, { name, isGroup, repeat, row, values }] of await nameCells(blobs, cells, named)) {
    const { entry, stale } = pins.placed.get(position) as Pin;
    const naming = namings.indexOf(named.get(position) as Naming);
    const isNewGroup = isGroup && !entry.isGroup && stale !== "row";
    entries.set(position, { ...entry, naming, name, isGroup, repeat, row, ...(isNewGroup && { values }) });
  }
  const row = { job_hash: jobHashOf(plan), kind: "carry" as const, token: newToken() };
  await saveDecision(blobs, decisionKey(row.job_hash, row.token, "cells"), { namings, entries: [...entries.values()] });
  return { row, pins, entries };
}

type Stored = Omit<Choice, "value" | "before"> & Pick<Entry, "value" | "before">;

/** Writes the texts as they come, so that memory holds none of them. */
async function storeValues(
  blobs: Blobs,
  { job_hash, token }: Draft["row"],
  choices: AsyncIterable<Choice[]> | Choice[][],
): Promise<Stored[]> {
  const chosen: Stored[] = [];
  const digest = new Uint32Array(DIGEST_WORDS);
  let [texts, offset]: [Buffer[], number] = [[], 0];
  function stored(value: NewValue | StoredValue): StoredValue {
    if (typeof value.text !== "string") return value as StoredValue;
    const { text, media, runId, label, isEdited } = value as NewValue;
    const bytes = Buffer.from(text);
    if (!label) writeDigest(digest, 0, text + media.map(({ name }) => name).join());
    texts.push(bytes);
    offset += bytes.length;
    return {
      text: [token, offset - bytes.length, bytes.length],
      label: label ?? [digest[0] as number, digest[1] as number],
      media: media.length > 0 ? media : undefined,
      runId: runId || undefined,
      isEdited,
    };
  }
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (const some of choices) {
      for (const each of some)
        chosen.push({ ...each, value: stored(each.value), before: each.before && stored(each.before) });
      yield Buffer.concat(texts);
      texts = [];
    }
  }
  const key = decisionKey(job_hash, token, "values");
  await writeBlob(await blobs.create(key), pieces());
  if (chosen.length === 0) await blobs.remove(key);
  return chosen;
}

function withDecision(
  pins: Pins | undefined,
  kind: DecisionKind,
  decision: Decision,
  entries: Map<number, Entry>,
): Pins {
  const [decided, placed] = [[...(pins?.decided ?? [])], new Map(pins?.placed)];
  applyDecision(decided, kind, Date.now(), decision);
  for (const [position, { cell, isStale }] of entries)
    placed.set(position, pinOf(decided[cell] as Decided, isStale && "row", true));
  return { seen: pins?.seen ?? 0, decided, placed, unplaced: pins?.unplaced ?? [] };
}
