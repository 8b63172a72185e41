import { Batch, type BatchOrder } from "./batches/batch.ts";
import { isBilled, type Outcome, type Row } from "./batches/row.ts";
import type { Bill } from "./bill.ts";
import type { ProviderName } from "./calls.ts";
import { Cashier } from "./cashier.ts";
import { BadRows } from "./faults/bad-rows.ts";
import { Faults } from "./faults/faults.ts";
import { Rejection } from "./http/rejection.ts";
import { LiveLimiter } from "./live-limiter.ts";
import type { SimulatorOptions } from "./options.ts";
import { hex32, seededRandom } from "./random.ts";

/** Everything that the provider doubles share: the clock, the batches, the faults and the money. */
export class World {
  readonly options: SimulatorOptions;
  readonly url: string;
  readonly now: () => number;
  readonly random: () => number;
  readonly faults: Faults;
  readonly badRows: BadRows;
  readonly cashier: Cashier;
  readonly liveLimiter: LiveLimiter;
  readonly tracksPrompts: boolean;
  readonly batches: Batch[] = [];
  readonly counts = { refusals: 0, keyLeaks: 0, inputFilesStored: 0 };
  readonly calls: Bill["calls"] = {};
  #open: Batch[] = [];
  readonly #cpuAtStart = process.cpuUsage();

  constructor(options: SimulatorOptions, url: string) {
    const { seed = 1 } = options;
    this.options = options;
    this.url = url;
    this.now = options.now ?? Date.now;
    this.random = seededRandom(seed);
    this.faults = new Faults(seed, options.chaos);
    this.badRows = new BadRows(this.faults);
    this.cashier = new Cashier(options);
    this.liveLimiter = new LiveLimiter(options.liveLimits ?? {}, this.now);
    this.tracksPrompts = options.trackPrompts ?? true;
  }

  newId(length: number): string {
    let id = "";
    while (id.length < length) id += hex32(this.random() * 2 ** 32);
    return id.slice(0, length);
  }

  /** Brings every batch up to the clock. Whatever reads or changes the world calls this first. */
  catchUp(): void {
    const now = this.now();
    for (const batch of this.#open) batch.advance(now);
    this.#open = this.#open.filter((batch) => batch.endedAtMs === undefined);
  }

  start(order: BatchOrder): Batch {
    const batch = new Batch(this, order);
    this.batches.push(batch);
    this.#open.push(batch);
    if (order.failure) this.counts.refusals++;
    return batch;
  }

  /** The batches that take up room in an account's queue. */
  queued(account: string): Batch[] {
    return this.#open.filter(({ order }) => order.account === account && !order.failure);
  }

  /** The model's token limit, and whether `tokens` more would pass it. */
  tokenRoom(account: string, model: string, tokens: number): { limit: number; exceeded: boolean } {
    const { maxQueuedTokens = Infinity } = this.options;
    const limit = typeof maxQueuedTokens === "number" ? maxQueuedTokens : (maxQueuedTokens[model] ?? Infinity);
    const sameModel = this.queued(account).filter(({ order }) => order.model === model);
    return { limit, exceeded: sameModel.reduce((sum, batch) => sum + batch.rows.inputTokens, tokens) > limit };
  }

  requireCredit(): void {
    if (this.cashier.balanceMicroUsd <= 0) throw new Rejection("no_credit");
  }

  /** What becomes of a row that is about to run. */
  decide(row: Row, provider: ProviderName): Outcome {
    if (row.task.kind === "rejected") return "row_invalid";
    if (this.cashier.balanceMicroUsd <= 0) return "no_credit";
    const fault = this.faults.idle ? undefined : this.faults.take({ site: "row", provider, rows: [row] });
    if (fault?.name === "breaks_check") row.flaw = fault;
    return fault?.name ?? "ok";
  }

  /** Runs and bills a live call. A fault that loses a result line has none to lose here, and is a server error. */
  runLive(row: Row, provider: ProviderName): Outcome {
    this.liveLimiter.admit(row);
    const outcome = this.decide(row, provider);
    if (isBilled(outcome)) this.cashier.charge(row, outcome, "live");
    return outcome;
  }

  bill(): Bill {
    const cpu = process.cpuUsage(this.#cpuAtStart);
    return {
      requests: this.cashier.requests,
      liveRequests: this.cashier.liveRequests,
      mostLiveAtOnce: this.liveLimiter.mostInFlight,
      usd: this.cashier.microUsd / 1e6,
      billedTwice: this.tracksPrompts ? this.cashier.billedTwice : null,
      creates: this.batches.length,
      ...this.counts,
      calls: { ...this.calls },
      faults: { ...this.faults.met },
      batches: this.batches.map((batch) => batch.summary()),
      cpuMs: (cpu.user + cpu.system) / 1000,
    };
  }
}
