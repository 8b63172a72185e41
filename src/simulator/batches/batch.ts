import type { BilledBatch } from "../bill.ts";
import type { ProviderName } from "../calls.ts";
import type { Cashier } from "../cashier.ts";
import { FaultDuration } from "../faults/fault-duration.ts";
import type { FaultName } from "../faults/fault-table.ts";
import type { Fault, Faults } from "../faults/faults.ts";
import type { Duration, SimulatorOptions } from "../options.ts";
import { isBilled, type Outcome, type Row } from "./row.ts";
import type { RowTable } from "./row-table.ts";
import { shuffledIndexes } from "./shuffled-indexes.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export interface BatchOrder {
  id: string;
  provider: ProviderName;
  account: string;
  model: string;
  rows: RowTable;
  bytes: number;
  /** How long it may take before it expires. */
  windowMs: number;
  /** Expiry leaves no results. Such a batch runs no rows, so that sending them again is not paying twice. */
  losesResultsOnExpiry?: boolean;
  /** Rows run in the order sent. Otherwise they are shuffled. */
  inOrder?: boolean;
  /** It fails once validated, and runs nothing. */
  failure?: boolean;
}

/** What a batch needs of the world that holds it. */
interface BatchWorld {
  options: SimulatorOptions;
  batches: readonly Batch[];
  faults: Faults;
  cashier: Cashier;
  now(): number;
  random(): number;
  decide(row: Row, provider: ProviderName): Outcome;
}

type Ending = "completed" | "failed" | "expired" | "cancelled";

/** One batch of any provider. Its whole course is fixed when it is made, and only a cancel changes it. */
export class Batch {
  readonly order: BatchOrder;
  readonly rows: RowTable;
  readonly createdAtMs: number;
  readonly startsAtMs: number;
  /** Row indexes, in the order in which they run and appear in results. */
  readonly sequence: Uint32Array;
  /** By row index; undefined until the row has run or the batch has ended. */
  readonly outcomes: (Outcome | undefined)[];
  readonly usage = { succeeded: 0, failed: 0, inputTokens: 0, outputTokens: 0, reasoningTokens: 0 };
  /** How far along `sequence` it has come. */
  position = 0;
  cancelledAtMs: number | undefined;
  endedAtMs: number | undefined;
  readonly #world: BatchWorld;
  readonly #faults: Fault[];
  readonly #runMs: number;
  readonly #hidden: FaultDuration;
  readonly #stuck: FaultDuration;
  readonly #filesLate: FaultDuration;
  #end: { as: Ending; atMs: number; rows: number };

  constructor(world: BatchWorld, order: BatchOrder) {
    const { rows, provider, model } = order;
    const facts = { provider, model, index: world.batches.length, rows: rows.length, inputTokens: rows.inputTokens };
    const lengthOf = (duration: Duration = 0): number => (typeof duration === "number" ? duration : duration(facts));
    this.#world = world;
    this.order = order;
    this.rows = rows;
    this.#faults = order.failure ? [] : world.faults.takeAll({ site: "batch", provider, rows });
    this.#hidden = new FaultDuration(this.fault("batch_hidden"), 1);
    this.#stuck = new FaultDuration(this.fault("stuck_finalizing"), 3);
    this.#filesLate = new FaultDuration(this.fault("file_ids_late"), 1);
    const stall = this.fault("batch_stalled");
    this.createdAtMs = world.now();
    this.startsAtMs =
      this.createdAtMs + lengthOf(world.options.validateMs) + (stall ? (stall.forMs ?? 30 * HOUR_MS) : 0);
    this.#runMs = order.failure ? 0 : lengthOf(world.options.runMs);
    this.#end = this.#plannedEnd();
    const count = order.failure ? 0 : rows.length;
    this.outcomes = new Array(count).fill(undefined);
    this.sequence = order.inOrder ? Uint32Array.from(this.outcomes.keys()) : shuffledIndexes(count, world.random);
  }

  fault(name: FaultName): Fault | undefined {
    return this.#faults.find((fault) => fault.name === name);
  }

  get state(): BilledBatch["state"] {
    if (this.endedAtMs !== undefined) return this.#end.as;
    if (this.cancelledAtMs !== undefined) return "cancelling";
    return this.#world.now() < this.startsAtMs ? "validating" : "running";
  }

  /** The state that clients are told, which a fault may hold back. */
  get shownState(): BilledBatch["state"] | "finalizing" {
    return this.endedAtMs !== undefined && this.#stuck.holds(this.#sinceEndMs) ? "finalizing" : this.state;
  }

  get showsEnded(): boolean {
    return this.endedAtMs !== undefined && this.shownState !== "finalizing";
  }

  get showsResults(): boolean {
    return this.showsEnded && !this.#filesLate.holds(this.#sinceEndMs);
  }

  get isListed(): boolean {
    return !this.#hidden.holds(this.#world.now() - this.createdAtMs);
  }

  /** Rows that succeeded and failed, as clients are told. */
  get shownCounts(): { succeeded: number; failed: number } {
    const { succeeded, failed } = this.usage;
    return this.fault("wrong_counts") ? { succeeded: succeeded + failed, failed: 0 } : { succeeded, failed };
  }

  noteListing(): void {
    this.#hidden.look();
  }

  noteRead(): void {
    if (this.endedAtMs === undefined) return;
    this.#stuck.look();
    if (this.showsEnded) this.#filesLate.look();
  }

  /** `keptMs` counts from creation. */
  isPastRetention(keptMs: number): boolean {
    return (
      this.showsEnded && (this.fault("results_expired") !== undefined || this.#world.now() >= this.createdAtMs + keptMs)
    );
  }

  cancel(): void {
    if (this.cancelledAtMs !== undefined || this.endedAtMs !== undefined) return;
    this.cancelledAtMs = this.#world.now();
    this.#end = {
      as: "cancelled",
      atMs: this.cancelledAtMs + (this.#world.options.cancelMs ?? 0),
      rows: this.position,
    };
  }

  advance(nowMs: number): void {
    const hasEnded = nowMs >= this.#end.atMs;
    const due = hasEnded ? this.#end.rows : Math.min(this.#end.rows, this.#rowsDueBy(nowMs));
    for (; this.position < due; this.position++) this.#run(this.sequence[this.position] as number);
    if (!hasEnded) return;
    this.endedAtMs = this.#end.atMs;
    if (this.#end.as === "cancelled") this.cancelledAtMs ??= this.endedAtMs;
    const leftOver = this.#end.as === "expired" ? "expired" : "cancelled";
    for (const index of this.sequence.subarray(this.position)) this.outcomes[index] ??= leftOver;
  }

  summary(): BilledBatch {
    const { id, provider, model, bytes } = this.order;
    const { length: rows, inputTokens } = this.rows;
    const times = { createdAtMs: this.createdAtMs, endedAtMs: this.endedAtMs ?? null };
    return { id, provider, model, rows, bytes, inputTokens, state: this.state, ...times };
  }

  get #sinceEndMs(): number {
    return this.#world.now() - (this.endedAtMs ?? 0);
  }

  #rowsDueBy(atMs: number): number {
    return atMs <= this.startsAtMs ? 0 : Math.floor((this.rows.length * (atMs - this.startsAtMs)) / this.#runMs);
  }

  #plannedEnd(): { as: Ending; atMs: number; rows: number } {
    const halfway = { atMs: this.startsAtMs + this.#runMs / 2, rows: Math.floor(this.rows.length / 2) };
    const expiry = (atMs: number, rows: number) =>
      ({ as: "expired", atMs, rows: this.order.losesResultsOnExpiry ? 0 : rows }) as const;
    const expiresAtMs = this.createdAtMs + this.order.windowMs;
    if (this.order.failure) return { as: "failed", atMs: this.startsAtMs, rows: 0 };
    if (this.fault("batch_cancelled")) return { as: "cancelled", ...halfway };
    if (this.fault("batch_expired")) return expiry(halfway.atMs, halfway.rows);
    if (this.fault("batch_expired_empty")) return expiry(halfway.atMs, 0);
    if (this.startsAtMs + this.#runMs > expiresAtMs) return expiry(expiresAtMs, this.#rowsDueBy(expiresAtMs));
    return { as: "completed", atMs: this.startsAtMs + this.#runMs, rows: this.rows.length };
  }

  #run(index: number): void {
    // Sume's runs can be cancelled one by one.
    if (this.outcomes[index]) return;
    const row = this.rows.at(index);
    const outcome = this.#forcedOutcome() ?? this.#world.decide(row, this.order.provider);
    this.outcomes[index] = outcome;
    if (!isBilled(outcome)) {
      this.usage.failed++;
      return;
    }
    const output = this.#world.cashier.charge(row, outcome, "batch");
    if (row.purchase) this.rows.purchases.set(index, row.purchase);
    if (row.flaw) this.rows.flaws.set(index, row.flaw);
    if (row.hasHit) this.rows.hits.add(index);
    this.usage.succeeded++;
    this.usage.inputTokens += row.inputTokens;
    this.usage.outputTokens += output.tokens;
    this.usage.reasoningTokens += output.reasoningTokens;
  }

  #forcedOutcome(): Outcome | undefined {
    if (this.#faults.length === 0) return undefined;
    if (this.fault("all_rows_fail")) return "row_invalid";
    if (this.fault("wrong_counts") && this.position === 0) return "row_server_error";
    return this.fault("credit_runs_out") && this.position >= this.rows.length >> 1 ? "no_credit" : undefined;
  }
}
