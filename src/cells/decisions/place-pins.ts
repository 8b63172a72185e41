import { setImmediate } from "node:timers/promises";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cell } from "../../connectors/formats/table.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import type { DecisionRow } from "../../ledger/tables.ts";
import { WordList } from "../../memory/digests.ts";
import { firstFrom } from "../../memory/first-from.ts";
import { groupBy } from "../../memory/group-by.ts";
import { cellCount, type Plan } from "../../plan/plan.ts";
import { type Leaders, leaderOf } from "../../plan/snapshot/row-identities.ts";
import { cellsOf, rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { imagesLabelAt } from "../carry/images-label.ts";
import { isBlankLabel, joinLabels, type Label, LabelIndex, quickLabel } from "../carry/labels.ts";
import { Decided, type DecisionLog } from "./decision-log.ts";
import { type Naming, readDecision } from "./decision-store.ts";
import { Lookalikes } from "./lookalikes.ts";
import { Matches } from "./matches.ts";
import { type Pin, Pins, type Staleness } from "./pins.ts";
import { isSkipped, RowNamer, stepNaming } from "./row-names.ts";

interface Table {
  plan: Plan;
  leaders: Leaders;
}

/** One way of knowing a row. */
interface Way {
  /** Whether it is for the entries of groups, or for the others. */
  isGroup: boolean;
  /** Absent if no entry is looked for in this way. */
  ofRow: ((cells: Cell[], values: () => Label) => Label) | undefined;
  matches: Matches;
  /** For the way that goes by values alone. */
  lookalikes?: Lookalikes;
}

/** The search for the cells that were decided under one naming. */
interface Search {
  step: number;
  now: Naming;
  namer: RowNamer;
  /** The surest first. */
  ways: Way[];
  /** Ascending, the rows that were found, and for each the two halves of the label of its values. */
  found: WordList;
  values: WordList;
}

/** `known` with further decisions, each of whose cells is looked for among the plan's rows. */
export async function loadPins(
  blobs: Blobs,
  table: Table,
  known: Pins | undefined,
  rows: DecisionRow[],
): Promise<Pins> {
  const { plan } = table;
  const pins = new Pins(cellCount(plan), (rows.at(-1) as DecisionRow).id, known);
  for (const row of rows) {
    const namers = new Map<Naming, RowNamer>();
    await readDecision(blobs, row, (entry, naming, line) => {
      const namer = namers.get(naming) ?? new RowNamer(plan.layout, naming);
      namers.set(naming, namer);
      if (!namer.hasAllColumns) entry.values = entry.values.map((values) => namer.comparable(values));
      pins.log.setRow(pins.add(row.kind, row.at, naming, entry), entry, line);
    });
  }
  const searches = searchesFor(plan, pins);
  await findRows(blobs, plan, [...new Set(searches.values())]);
  place(table, pins, searches);
  await markChangedFiles(blobs, plan, pins, searches);
  return pins;
}

/** Gives the entries that have no cell, and the group, key or id of a row. */
export function finderByName(layout: ResultLayout, { log, unplaced }: Pins): (cells: Cell[]) => Decided[] {
  const lookups = [...groupBy(unplaced, (entry) => log.naming.get(entry))].map(([naming, entries]) => ({
    entries,
    namer: new RowNamer(layout, naming),
    byName: new LabelIndex((nth, half) => log.nameLabel(entries[nth] as number, half), entries.length),
  }));
  return (cells) =>
    lookups.flatMap(({ entries, namer: { group, key, id }, byName }) => {
      const name = group?.(cells) || (key ?? id)?.(cells);
      return name ? byName.all(quickLabel(name), 0).map((nth) => new Decided(log, entries[nth] as number)) : [];
    });
}

/** A naming has none if its step has gone, or now makes another kind of value. */
function searchesFor(plan: Plan, { log, latest }: Pins): Map<Naming, Search> {
  const steps = plan.layout.steps.map((_, step) => stepNaming(plan, step));
  const byNaming = groupBy(latest.words, (entry) => log.naming.get(entry));
  const namings = [...byNaming.keys()];
  const searches = new Map<Naming, Search>();
  for (const alike of groupBy(namings, (naming) => JSON.stringify(naming)).values()) {
    const naming = alike[0] as Naming;
    const now =
      steps.find(({ step }) => step === naming.step) ??
      steps.find(({ step, asked }) => asked === naming.asked && !namings.some((other) => other.step === step));
    if (!now || now.yields !== naming.yields || !now.fields !== !naming.fields) continue;
    const namer = new RowNamer(plan.layout, naming, now);
    const entries = new WordList();
    for (const each of alike) entries.append(byNaming.get(each) ?? []);
    const ways = waysOf(naming, namer, log, entries.words, plan.rowCount);
    const search = { step: steps.indexOf(now), now, namer, ways, found: new WordList(), values: new WordList() };
    for (const each of alike) searches.set(each, search);
  }
  return searches;
}

/** A cell is known by its group, else by the job's key, else by the values that its step reads. Never by position. */
function waysOf({ key }: Naming, namer: RowNamer, log: DecisionLog, entries: Uint32Array, rowCount: number): Way[] {
  function way(ofEntry: Label, ofRow: Way["ofRow"], isGroup = false): Way[] {
    if (!ofRow) return [];
    // A blank name finds no row.
    const isSought = (entry: number): boolean =>
      log.isGroup.get(entry) === isGroup && !(ofEntry === log.nameLabel && isBlankLabel(ofEntry, entry));
    const sought = entries.filter(isSought);
    return [{ isGroup, ofRow: sought.length > 0 ? ofRow : undefined, matches: new Matches(sought, ofEntry) }];
  }
  const byName = (nameOf: RowNamer["key"], isGroup?: true): Way[] =>
    way(log.nameLabel, nameOf && ((cells) => quickLabel(nameOf(cells))), isGroup);
  const byGroup = byName(namer.group, true);
  if (namer.key) return [...byGroup, ...byName(namer.key)];
  const byBoth = way(
    joinLabels(log.valuesLabel, log.nameLabel),
    key.length > 0 ? undefined : (cells, values) => joinLabels(values(), quickLabel(namer.tieOf(cells))),
  );
  const byValues = way(log.valuesLabel, namer.goesByValues ? (_, values) => values() : undefined);
  for (const each of byValues) each.lookalikes = new Lookalikes(rowCount);
  return [...byGroup, ...byBoth, ...byValues, ...byName(namer.id)];
}

async function findRows(blobs: Blobs, plan: Plan, searches: Search[]): Promise<void> {
  for await (const { indexes, rows } of rowsAsRead(blobs, plan)) {
    for (const [at, index] of indexes.entries()) {
      const cells = cellsOf(plan, rows[at]);
      for (const { namer, ways, found, values } of searches) {
        let known: Label | undefined;
        const valuesOf = (): Label => (known ??= quickLabel(namer.valuesOf(cells)));
        let isFound = false;
        for (const { ofRow, matches, lookalikes } of ways) {
          if (!ofRow || !matches.add(index, ofRow(cells, valuesOf))) continue;
          isFound = true;
          lookalikes?.add(index, valuesOf(), quickLabel(namer.tieOf(cells)));
        }
        if (!isFound) continue;
        found.push(index);
        values.push(valuesOf()(index, 0));
        values.push(valuesOf()(index, 1));
      }
    }
    await setImmediate();
  }
}

/** Where entries want one cell, a pin goes before a lift, then the surer way, and then the later decision. */
function place(table: Table, pins: Pins, searches: Map<Naming, Search>): void {
  const { log, latest } = pins;
  const isPlaced = new Uint8Array(latest.length);
  const byTime = [...groupBy(latest.words, (entry) => log.atMs.get(entry))].sort(([a], [b]) => b - a);
  const wayCount = Math.max(0, ...[...new Set(searches.values())].map(({ ways }) => ways.length));
  for (const isLifted of [false, true]) {
    for (let nth = 0; nth < wayCount; nth++) {
      for (const [, entries] of byTime) {
        for (const entry of entries) {
          if (isPlaced[log.cell.get(entry)] || (log.kind.get(entry) === "lift") !== isLifted) continue;
          const search = searches.get(log.naming.get(entry));
          const way = search?.ways[nth];
          if (way?.isGroup === log.isGroup.get(entry) && placeBy(table, pins, search as Search, way, entry))
            isPlaced[log.cell.get(entry)] = 1;
        }
      }
    }
  }
  pins.unplaced = latest.words.filter((_, cell) => !isPlaced[cell]);
}

function placeBy({ plan, leaders }: Table, pins: Pins, search: Search, way: Way, entry: number): boolean {
  const { log } = pins;
  const width = plan.layout.steps.length;
  const positionOf = (row: number): number => leaderOf(leaders, row * width + search.step);
  const own = (rows: Uint32Array): number | undefined =>
    way.isGroup ? rows.find((row) => !isSkipped(plan, row * width + search.step)) : rows[log.repeat.get(entry)];
  const row = way.matches.choose(entry, own, way.isGroup, (other) => !pins.at(positionOf(other)));
  if (row === undefined) return false;
  const decided = new Decided(log, entry);
  if (way.lookalikes && (decided.has("hasLookalikes") || way.lookalikes.has(row))) return false;
  const stale = stalenessOf(decided, search, way.isGroup ? Math.floor(positionOf(row) / width) : row, row);
  pins.place(positionOf(row), entry, stale, decided.naming.asked === search.now.asked);
  return true;
}

/** A group is as it was while it is asked from values that one of its rows had, so it may be sorted, and lose rows. */
function stalenessOf(
  decided: Decided,
  { now, found, values }: Search,
  leader: number,
  row: number,
): Staleness | undefined {
  const rows = found.words;
  const ofLeader = firstFrom(rows, leader);
  const at = 2 * (rows[ofLeader] === leader ? ofLeader : firstFrom(rows, row));
  if (decided.has("isStale") || !decided.log.hasValues(decided.entry, values.at(at), values.at(at + 1))) return "row";
  return now.fields?.some((field) => !decided.naming.fields?.includes(field)) ? "fields" : undefined;
}

async function markChangedFiles(blobs: Blobs, plan: Plan, pins: Pins, searches: Map<Naming, Search>): Promise<void> {
  const ranges = new BlobRanges(blobs);
  try {
    for (const position of pins.positions) {
      const { entry, naming, stale, hasSameStep } = pins.at(position) as Pin;
      const images = pins.log.images.get(entry);
      if (stale || !images || naming.files !== searches.get(naming)?.now.files) continue;
      if (plan.requests.isRequest(position) && (await imagesLabelAt(ranges, plan, position)) >>> 0 !== images)
        pins.place(position, entry, "files", hasSameStep);
    }
  } finally {
    ranges.close();
  }
}
