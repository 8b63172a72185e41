import { setImmediate } from "node:timers/promises";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cell } from "../../connectors/formats/table.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import type { DecisionRow } from "../../ledger/tables.ts";
import type { Plan } from "../../plan/plan.ts";
import { type Leaders, leaderOf } from "../../plan/snapshot/row-identities.ts";
import { cellsOf, rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { imagesLabelAt } from "../carry/images-label.ts";
import { type Entry, loadDecision, type Naming } from "./decision-store.ts";
import { applyDecision, type Decided, type Pin, type Pins, pinOf, type Staleness } from "./pins.ts";
import { isSkipped, RowNamer, stepNaming } from "./row-names.ts";

interface Table {
  plan: Plan;
  leaders: Leaders;
}

/** One way of knowing a row. A blank name finds none. */
interface Way {
  ofEntry(entry: Entry): string;
  ofRow(cells: Cell[], values: () => string): string;
  /** By each name that is looked for: its rows, and how many of them are known to be taken. */
  found: Map<string, { rows: number[]; taken: number }>;
}

/** The search for the cells that were decided under one naming. */
interface Search {
  step: number;
  now: Naming;
  namer: RowNamer;
  /** The surest first. */
  ways: Way[];
  /** Of the rows that were found. */
  values: Map<number, string>;
}

/** `known` with further decisions, each of whose cells is looked for among the plan's rows. */
export async function loadPins(
  blobs: Blobs,
  table: Table,
  known: Pins | undefined,
  rows: DecisionRow[],
): Promise<Pins> {
  const decided = [...(known?.decided ?? [])];
  for (const row of rows) applyDecision(decided, row.kind, row.at, await loadDecision(blobs, row));
  const placed = await place(blobs, table, decided);
  const isPlaced = new Set([...placed.values()].map(({ entry }) => entry.cell));
  const unplaced = decided.filter(({ entry }) => !isPlaced.has(entry.cell));
  return { seen: (rows.at(-1) as DecisionRow).id, decided, placed, unplaced };
}

/** Gives those of `decided` that have the group, key or id of a row. */
export function finderByName(layout: ResultLayout, decided: Decided[]): (cells: Cell[]) => Decided[] {
  const byNaming = new Map<Naming, Map<string, Decided[]>>();
  for (const each of decided) {
    const byName = byNaming.get(each.naming) ?? new Map<string, Decided[]>();
    byNaming.set(each.naming, byName.set(each.entry.name, [...(byName.get(each.entry.name) ?? []), each]));
  }
  const lookups = [...byNaming].map(([naming, byName]) => ({ namer: new RowNamer(layout, naming), byName }));
  return (cells) =>
    lookups.flatMap(
      ({ namer: { group, key, id }, byName }) => byName.get(group?.(cells) || (key ?? id)?.(cells) || "\0") ?? [],
    );
}

async function place(blobs: Blobs, table: Table, decided: Decided[]): Promise<Map<number, Pin>> {
  const { plan, leaders } = table;
  const width = plan.layout.steps.length;
  const searches = searchesFor(plan, decided);
  await findRows(blobs, plan, [...new Set(searches.values())]);

  const placed = new Map<number, Pin>();
  const latestFirst = decided.filter(({ naming }) => searches.has(naming)).sort((a, b) => b.atMs - a.atMs);
  for (const isLifted of [false, true]) {
    let left = latestFirst.filter(({ kind }) => (kind === "lift") === isLifted);
    for (let nth = 0; left.length > 0; nth++) {
      left = left.filter((each) => {
        const search = searches.get(each.naming) as Search;
        const way = search.ways[nth];
        if (!way) return false;
        const positionOf = (row: number): number => leaderOf(leaders, row * width + search.step);
        const row = chooseRow(table, search, way, each.entry, (other) => !placed.has(positionOf(other)));
        if (row === undefined) return true;
        const leader = Math.floor(positionOf(row) / width);
        const stale = stalenessOf(each, search, (each.entry.isGroup && search.values.get(leader)) || undefined, row);
        placed.set(positionOf(row), pinOf(each, stale, each.naming.asked === search.now.asked));
        return false;
      });
    }
  }

  const ranges = new BlobRanges(blobs);
  try {
    for (const [position, pin] of placed) {
      if (pin.stale || !pin.entry.images || pin.naming.files !== searches.get(pin.naming)?.now.files) continue;
      if (plan.requests.isRequest(position) && (await imagesLabelAt(ranges, plan, position)) !== pin.entry.images)
        pin.stale = "files";
    }
  } finally {
    ranges.close();
  }
  return placed;
}

/** A naming has none if its step has gone, or now makes another kind of value. */
function searchesFor(plan: Plan, decided: Decided[]): Map<Naming, Search> {
  const steps = plan.layout.steps.map((_, step) => stepNaming(plan, step));
  const namings = [...new Set(decided.map(({ naming }) => naming))];
  const alike = new Map<string, Search>();
  const searches = new Map<Naming, Search>();
  for (const naming of namings) {
    const now =
      steps.find(({ step }) => step === naming.step) ??
      steps.find(({ step, asked }) => asked === naming.asked && !namings.some((other) => other.step === step));
    if (!now || now.yields !== naming.yields || !now.fields !== !naming.fields) continue;
    const text = JSON.stringify(naming);
    if (!alike.has(text)) {
      const namer = new RowNamer(plan.layout, naming, now);
      alike.set(text, { step: steps.indexOf(now), now, namer, ways: waysOf(naming, namer), values: new Map() });
    }
    searches.set(naming, alike.get(text) as Search);
  }
  for (const { naming, entry } of decided)
    for (const { ofEntry, found } of searches.get(naming)?.ways ?? [])
      if (ofEntry(entry)) found.set(ofEntry(entry), { rows: [], taken: 0 });
  return searches;
}

/** A cell is known by its group, else by the job's key, else by the values that its step reads. Never by position. */
function waysOf({ key, id }: Naming, namer: RowNamer): Way[] {
  const way = (ofEntry: Way["ofEntry"], ofRow: Way["ofRow"] | undefined, isGroup?: true): Way[] =>
    ofRow ? [{ ofEntry: (entry) => (entry.isGroup === isGroup ? ofEntry(entry) : ""), ofRow, found: new Map() }] : [];
  const name = (entry: Entry): string => entry.name;
  const byGroup = way(name, namer.group, true);
  if (namer.key) return [...byGroup, ...way(name, namer.key)];
  const valuesIn = ({ values }: Entry): string => `=${namer.comparable(values[0] ?? "?")}`;
  const byBoth = way(
    (entry) => `${valuesIn(entry)} ${entry.name}`,
    key.length > 0 ? undefined : (cells, values) => `=${values()} ${namer.tieOf(cells)}`,
  );
  const isIdAlone = id?.isFirm && namer.id;
  const byValues = way(valuesIn, isIdAlone || !namer.hasAllColumns ? undefined : (_, values) => `=${values()}`);
  return [...byGroup, ...byBoth, ...byValues, ...way(name, namer.id)];
}

async function findRows(blobs: Blobs, plan: Plan, searches: Search[]): Promise<void> {
  for await (const { indexes, rows } of rowsAsRead(blobs, plan)) {
    for (const [at, index] of indexes.entries()) {
      const cells = cellsOf(plan, rows[at]);
      for (const { namer, ways, values } of searches) {
        let known: string | undefined;
        const valuesOf = (): string => (known ??= namer.valuesOf(cells));
        for (const { ofRow, found } of ways)
          if (found.size > 0 && found.get(ofRow(cells, valuesOf))?.rows.push(index)) values.set(index, valuesOf());
      }
    }
    await setImmediate();
  }
}

function chooseRow(
  { plan }: Table,
  { step }: Search,
  way: Way,
  entry: Entry,
  isFree: (row: number) => boolean,
): number | undefined {
  const found = way.found.get(way.ofEntry(entry));
  if (!found) return undefined;
  const { rows } = found;
  const own = entry.isGroup
    ? rows.find((row) => !isSkipped(plan, row * plan.layout.steps.length + step))
    : rows[entry.repeat ?? 0];
  if (own !== undefined && isFree(own)) return own;
  if (own !== undefined && entry.isGroup) return undefined;
  while (found.taken < rows.length && !isFree(rows[found.taken] as number)) found.taken++;
  return rows[found.taken];
}

/** A group is as it was while it is asked from values that one of its rows had, so it may be sorted, and lose rows. */
function stalenessOf(
  { naming, entry }: Decided,
  { now, namer, values }: Search,
  ofLeader: string | undefined,
  row: number,
): Staleness | undefined {
  const current = ofLeader ?? values.get(row);
  if (entry.isStale || !entry.values.some((each) => namer.comparable(each) === current)) return "row";
  return now.fields?.some((field) => !naming.fields?.includes(field)) ? "fields" : undefined;
}
