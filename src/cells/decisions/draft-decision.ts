import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { DecisionKind, DecisionRow } from "../../ledger/tables.ts";
import { DIGEST_WORDS, writeDigest } from "../../memory/digests.ts";
import { cellCount } from "../../plan/plan.ts";
import { jobHashOf } from "../../plan/plan-store.ts";
import { newToken } from "../../providers/request-id.ts";
import { ByteSpool } from "../../threads/byte-spool.ts";
import type { Cells } from "../cells.ts";
import type { Decided } from "./decision-log.ts";
import {
  type CellValue,
  decisionKey,
  type Entry,
  type Naming,
  type Outcome,
  PIECE_BYTES,
  readEntries,
  type StoredValue,
  saveDecision,
} from "./decision-store.ts";
import { type Pin, Pins } from "./pins.ts";
import { nameCells, namingsOf } from "./row-names.ts";
import { inputLabels } from "./stale-inputs.ts";

/** Without a label, it is known by its content. */
export type NewValue = CellValue & Partial<Pick<StoredValue, "label" | "isEdited">>;

/** What is to be decided about one cell. */
export interface Choice extends Pick<Outcome, "isLifted" | "revertsTo" | "had" | "inputs"> {
  /** A group's leader's. */
  position: number;
  value: NewValue | StoredValue;
  before?: NewValue | StoredValue;
  /** Whether it was made on a row with other values, and so is stale from the start. */
  isStale?: boolean;
}

/** A few at a time, since there may be millions. */
export type Choices = AsyncIterable<Choice[]> | Iterable<Choice[]>;

/** A decision whose blobs are stored. It counts once `insertDecision` has taken its `row`. */
export interface Draft {
  row: Omit<DecisionRow, "id" | "at">;
  /** The job's pins as they will be. `seen` is still the decision that this one follows. */
  pins: Pins;
  /** How many cells it is about. */
  count: number;
}

/** The same for a cell that has no row in the plan. */
export type ChoiceWithoutRow = [Decided, Omit<Outcome, "cell">];

/** Nothing if there are no choices. */
export async function draftDecision(
  blobs: Blobs,
  cells: Cells,
  kind: Exclude<DecisionKind, "carry">,
  choices: Choices,
  withoutRow: ChoiceWithoutRow[] = [],
): Promise<Draft | undefined> {
  const { plan } = cells;
  const width = plan.layout.steps.length;
  const row = { job_hash: jobHashOf(plan), kind, token: newToken() };
  const namings = await namingsOf(blobs, plan);
  const pins = cells.pins?.filter(() => true) ?? new Pins(cellCount(plan), 0, undefined);
  const isChosen = new Uint8Array(cellCount(plan));
  const atMs = Date.now();
  let count = 0;
  await storeValues(blobs, row, choices, (position, outcome) => {
    const last = pins.at(position);
    const cell = last ? pins.log.cell.get(last.entry) : pins.latest.length;
    const entry = pins.add(kind, atMs, namings[position % width] as Naming, { ...outcome, cell });
    pins.place(position, entry, outcome.isStale && "row", true);
    if (!isChosen[position]) count++;
    isChosen[position] = 1;
  });
  count += withoutRow.length;
  if (count === 0) return undefined;

  const allNamings = [...new Set([...namings, ...withoutRow.map(([{ naming }]) => naming)])];
  const after = cells.withPins(pins);
  const namingAt = (position: number): Naming | undefined =>
    isChosen[position] ? namings[position % width] : undefined;
  async function* entries(): AsyncGenerator<Entry[]> {
    for await (const names of nameCells(blobs, cells, namings, namingAt)) {
      // A cell is vouched for beside the results that this decision leaves, or, while those are being renewed, those that it met.
      for (const beside of [after, cells]) {
        const positions = names.map(([position]) => position).filter((each) => !pins.at(each)?.has("hasInputs"));
        for (const [position, label] of await inputLabels(blobs, beside, pins, positions))
          pins.log.setInputs((pins.at(position) as Pin).entry, label);
      }
      yield names.map(([position, name]) =>
        Object.assign((pins.at(position) as Pin).outcome, { naming: position % width }, name),
      );
    }
    const ranges = new BlobRanges(blobs);
    const stored = await readEntries(
      ranges,
      row.job_hash,
      withoutRow.map(([{ line }]) => line),
    ).finally(() => ranges.close());
    yield withoutRow.map(([decided, outcome], nth) => {
      const { name, isGroup, repeat, hasLookalikes, row, values, images, cell } = stored[nth] as Entry;
      const naming = allNamings.indexOf(decided.naming);
      return { ...outcome, cell, naming, name, isGroup, repeat, hasLookalikes, row, values, images };
    });
  }
  await saveDecision(blobs, row, allNamings, entries());
  return { row, pins, count };
}

/**
 * For a plan that is being put in force with another key, group or step than some pins were made under: gives those
 * the names that their rows have now. A pin from before the job had a key then follows its row through a change.
 */
export async function draftCarry(blobs: Blobs, cells: Cells, pins: Pins): Promise<Draft | undefined> {
  const steps = await namingsOf(blobs, cells.plan);
  const carried = new Map<Naming, Naming | undefined>();
  function namingAt(position: number): Naming | undefined {
    const pin = pins.at(position);
    if (!pin || pin.kind === "lift") return undefined;
    const { naming } = pin;
    if (!carried.has(naming)) {
      const { step, asked, group, key, id } = steps[position % steps.length] as Naming;
      const now = { ...naming, step, asked, group, key, id };
      carried.set(naming, JSON.stringify(now) === JSON.stringify(naming) ? undefined : now);
    }
    return carried.get(naming);
  }
  const count = pins.positions.filter(namingAt).length;
  if (count === 0) return undefined;

  const namings = [...carried.values()].filter((naming) => naming !== undefined);
  const row = { job_hash: jobHashOf(cells.plan), kind: "carry" as const, token: newToken() };
  const ranges = new BlobRanges(blobs);
  async function* entries(): AsyncGenerator<Entry[]> {
    for await (const names of nameCells(blobs, cells, namings, namingAt)) {
      const pinned = names.map(([position]) => pins.at(position) as Pin);
      const stored = await readEntries(
        ranges,
        row.job_hash,
        pinned.map(({ line }) => line),
      );
      yield names.map(([position, { name, isGroup, repeat, hasLookalikes, row, values }], nth) => {
        const entry = stored[nth] as Entry;
        const naming = namings.indexOf(namingAt(position) as Naming);
        const isNewGroup = isGroup && !entry.isGroup && pinned[nth]?.stale !== "row";
        return { ...entry, naming, name, isGroup, repeat, hasLookalikes, row, ...(isNewGroup && { values }) };
      });
    }
  }
  await saveDecision(blobs, row, namings, entries()).finally(() => ranges.close());
  return { row, pins, count };
}

/** Writes the texts as they come, so that memory holds none of them. Without any choice it leaves no blob. */
async function storeValues(
  blobs: Blobs,
  { job_hash, token }: Draft["row"],
  choices: Choices,
  take: (position: number, outcome: Omit<Outcome, "cell">) => void,
): Promise<void> {
  const digest = new Uint32Array(DIGEST_WORDS);
  let [texts, offset, isEmpty] = [new ByteSpool(new Uint8Array()), 0, true];
  function stored(value: NewValue | StoredValue): StoredValue {
    if (typeof value.text !== "string") return value as StoredValue;
    const { text, media, runId, label, isEdited } = value as NewValue;
    const bytes = texts.write(text);
    if (!label) writeDigest(digest, 0, text + media.map(({ name }) => name).join());
    offset += bytes;
    return {
      text: [token, offset - bytes, bytes],
      label: label ?? [digest[0] as number, digest[1] as number],
      media: media.length > 0 ? media : undefined,
      runId: runId || undefined,
      isEdited,
    };
  }
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (const some of choices) {
      for (const { position, value, before, isStale, isLifted, revertsTo, had, inputs } of some) {
        const outcome = { value: stored(value), before: before && stored(before), isLifted, revertsTo, had, inputs };
        take(position, { ...outcome, isStale: isStale || undefined });
        isEmpty = false;
      }
      if (texts.length < PIECE_BYTES) continue;
      yield texts.since();
      texts = new ByteSpool(new Uint8Array());
    }
    yield texts.since();
  }
  const key = decisionKey(job_hash, token, "values");
  await writeBlob(await blobs.create(key), pieces());
  if (isEmpty) await blobs.remove(key);
}
