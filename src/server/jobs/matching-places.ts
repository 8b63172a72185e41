import type { Selection } from "../../cells/selection.ts";
import type { RowStatus } from "../../connectors/sinks/job-results.ts";
import { firstFrom } from "../../memory/first-from.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

export interface Filter {
  status?: RowStatus;
  step?: string;
}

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

export function matchingPlaces(selection: Selection, filter: Filter): Places {
  const byFilter = known.get(selection) ?? new Map();
  known.set(selection, byFilter);
  const key = JSON.stringify([filter.status, filter.step]);
  const revision = filter.status ? selection.cells.version : 0;
  if (byFilter.get(key)?.revision !== revision) byFilter.set(key, { revision, places: findPlaces(selection, filter) });
  return byFilter.get(key).places;
}

function findPlaces(selection: Selection, { status, step: name }: Filter): Places {
  const { cells, plan, rowCount } = selection;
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
      if (status && cells.resolve(indexOf(selection, nth) * steps + step).status !== status) continue;
      places[count++] = nth * steps + step;
    }
  }
  return new Places(places.slice(0, count), steps);
}
