import type { JobSetup } from "../ledger/jobs/job-setup.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { isPipelinePrefix, loadPlan, loadSegment } from "../plan/plan-store.ts";
import { Cells } from "./cells.ts";
import { Selection } from "./selection.ts";

type PlanName = Pick<JobSetup, "planId" | "segments" | "runSettings">;

interface Entry {
  name: PlanName;
  /** The start of the job in which it has gained segments, if it has. */
  grewIn?: number;
  cells: Promise<Cells>;
  /** The whole plan, and the latest part of it that was asked for. */
  byScope: Map<string, Selection>;
  records: number;
}

/** Beyond the plan in use, the plans kept in memory have at most this many records in all. */
const MAX_KEPT_RECORDS = 1_000_000;
const MAX_KEPT_PLANS = 200;

/** Keeps the states of recent plans in memory, so that each task folds only what is new. */
export class Selections {
  readonly #ledger: Ledger;
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /**
   * Up to date with the ledger. `made` saves loading a plan that the caller has just made. Within one start of a job
   * its segments are only added to, so with `started` a plan that is in memory grows, and is not loaded again.
   */
  async of(name: PlanName, { made, started }: { made?: Cells; started?: number } = {}): Promise<Selection> {
    const entry = this.#entries.get(keyOf(name)) ??
      this.#grown(name, started) ?? { name, cells: this.#load(name, made), byScope: new Map(), records: 0 };
    const key = keyOf(entry.name);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    const cells = await entry.cells.catch((error: unknown) => {
      this.#entries.delete(key);
      throw error;
    });
    entry.records = cells.plan.requests.length;
    this.#evict(entry);
    await cells.refresh(this.#ledger);
    const { sample, only } = name.runSettings;
    const scope = sample || only ? JSON.stringify([sample, only]) : "";

    const selection = entry.byScope.get(scope) ?? new Selection(cells, name.runSettings);
    for (const other of entry.byScope.keys()) if (scope && other) entry.byScope.delete(other);
    entry.byScope.set(scope, selection);
    return selection;
  }

  #grown(name: PlanName, started: number | undefined): Entry | undefined {
    for (const [key, entry] of started === undefined ? [] : this.#entries) {
      if (entry.grewIn === started && key.startsWith(keyOf(name))) return entry;
      const added = name.segments.slice(entry.name.segments.length);
      if (!keyOf(name).startsWith(key) || !added.every((prefix) => isPipelinePrefix(name.planId, prefix))) continue;
      this.#entries.delete(key);
      const cells = entry.cells.then(async (known) => {
        for (const prefix of added)
          await known.add(this.#ledger, await loadSegment(this.#ledger.blobs, known.plan, prefix));
        return known;
      });
      return { ...entry, name, cells, grewIn: started };
    }
    return undefined;
  }

  async #load(name: PlanName, made: Cells | undefined): Promise<Cells> {
    return made ?? Cells.of(await loadPlan(this.#ledger.blobs, name), this.#ledger);
  }

  #evict(inUse: Entry): void {
    let records = -inUse.records;
    for (const entry of this.#entries.values()) records += entry.records;
    for (const [key, entry] of this.#entries) {
      if (entry === inUse || (records <= MAX_KEPT_RECORDS && this.#entries.size <= MAX_KEPT_PLANS)) return;
      this.#entries.delete(key);
      records -= entry.records;
    }
  }
}

function keyOf({ planId, segments }: PlanName): string {
  return [planId, ...segments, ""].join();
}
