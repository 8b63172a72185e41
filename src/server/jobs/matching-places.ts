import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import { Cause, loadChanges, WAS_DONE } from "../../cells/changes.ts";
import type { Selection } from "../../cells/selection.ts";
import type { RowStatus } from "../../connectors/sinks/job-results.ts";
import { firstFrom } from "../../memory/first-from.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { rowsWithText } from "./text-search.ts";

export interface Filter {
  status?: RowStatus;
  step?: string;
  text?: string;
  error?: string;
  change?: "new" | "changed" | "edited" | "approved" | "stale";
}

const FILTERS_KEPT = 8;

/** A place counts a selection's rows and steps together: the nth row's are from `nth * steps` on. */
class Places {
  readonly #places: Uint32Array;
  readonly #steps: number;
  #rows: Uint32Array | undefined;

  constructor(places: Uint32Array, steps: number) {
    this.#places = places;
    this.#steps = steps;
  }

  fromPlace(first: number): Uint32Array {
    return this.#places.subarray(firstFrom(this.#places, first));
  }

  /** The rows that have any of the places. */
  rows(): Uint32Array {
    if (this.#steps === 1) return this.#places;
    this.#rows ??= this.#places
      .map((place) => place / this.#steps)
      .filter((nth, at, all) => at === 0 || nth !== all[at - 1]);
    return this.#rows;
  }
}

/** So that paging through a large job looks at all its rows once for each batch that comes in, and not for each page. */
const known = new WeakMap<Selection, Map<string, { revision: number; places: Places }>>();

/** The index in the plan of a selection's nth row. */
export function indexOf({ rows }: Selection, nth: number): number {
  return rows ? (rows[nth] as number) : nth;
}

export async function matchingPlaces(blobs: Blobs, selection: Selection, filter: Filter): Promise<Places> {
  const byFilter = known.get(selection) ?? new Map();
  known.set(selection, byFilter);
  const { status, step, text, error, change } = filter;
  const key = JSON.stringify([status, step, text, error, change]);
  const revision = (status ?? text ?? error ?? change) ? selection.cells.version : 0;
  const last = byFilter.get(key);
  if (last?.revision === revision) return last.places;
  const places = findPlaces(selection, step, await testsOf(blobs, selection.cells, filter));
  byFilter.set(key, { revision, places });
  for (const oldest of byFilter.keys()) if (byFilter.size > FILTERS_KEPT) byFilter.delete(oldest);
  return places;
}

type CellTest = (position: number) => boolean;

async function testsOf(blobs: Blobs, cells: Cells, { status, text, error, change }: Filter): Promise<CellTest[]> {
  const steps = cells.plan.layout.steps.length;
  const tests: CellTest[] = [];
  if (text) {
    const hasText = await rowsWithText(blobs, cells, text);
    tests.push((position) => hasText[Math.floor(position / steps)] === 1);
  }
  if (status) tests.push((position) => cells.resolve(position).status === status);
  if (error)
    tests.push((position) => {
      const fault = cells.faultAt(position);
      return (fault?.code === error || fault?.check === error) && !cells.isPinned(position);
    });
  if (change === "new" || change === "changed") {
    const { causes } = (await loadChanges(blobs, cells.plan.id)) ?? {};
    tests.push((position) => {
      if (!cells.plan.requests.isRequest(position)) return false;
      const cause = (causes?.[leaderOf(cells.leaders, position)] ?? Cause.newRow) & ~WAS_DONE;
      return change === "new" ? cause === Cause.newRow : cause > Cause.carried;
    });
  }
  if (change === "edited")
    tests.push((position) => cells.isPinned(position) && cells.resolve(position).pin?.has("isEdited") === true);
  if (change === "approved") tests.push((position) => cells.pinAt(position)?.kind === "approval");
  if (change === "stale") tests.push((position) => cells.pinAt(position)?.stale !== undefined);
  return tests;
}

function findPlaces(selection: Selection, name: string | undefined, tests: CellTest[]): Places {
  const { plan, rowCount } = selection;
  const names = plan.layout.steps.map((step) => step.name);
  if (name !== undefined && !names.includes(name)) {
    throw new RowmillError("unknown_step", `The job has no step "${name}".${didYouMean(name, names)}`);
  }
  const steps = names.length;
  const [firstStep, lastStep] = name === undefined ? [0, steps - 1] : [names.indexOf(name), names.indexOf(name)];
  const places = new Uint32Array(rowCount * steps);
  let count = 0;
  for (let nth = 0; nth < rowCount; nth++) {
    for (let step = firstStep; step <= lastStep; step++) {
      const position = indexOf(selection, nth) * steps + step;
      if (tests.every((test) => test(position))) places[count++] = nth * steps + step;
    }
  }
  return new Places(places.slice(0, count), steps);
}
