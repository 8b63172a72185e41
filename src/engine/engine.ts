import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { Selection } from "../cells/selection.ts";
import { Selections } from "../cells/selections.ts";
import { liveQueueKey } from "../cost/mode.ts";
import { findUpload, recordUpload } from "../ledger/batches/uploads.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import { type Change, change, type Ledger } from "../ledger/ledger.ts";
import type { MediaFile } from "../media/media-file.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { Environment, Lane } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { normalHost } from "../providers/calls/credentials.ts";
import type { Connection } from "../providers/connection.ts";
import { type Clock, REAL_CLOCK } from "../threads/clock.ts";
import { Pacer } from "./live/pacer.ts";

interface EngineOptions {
  environment: Environment;
  /** A fixed wait in place of every adaptive one. */
  pollMs?: number;
  /** How long an unanswered create must stay unlisted before its rows are sent again. */
  settleMs?: number;
  clock?: Clock;
}

const DEFAULT_SETTLE_MS = 5 * 60_000;
/** How long a stop waits for the reply to a create. */
const GRACE_MS = 10_000;

/** What the tasks share in one process. None of it is needed after a crash: the ledger is the truth. */
export class Engine {
  readonly ledger: Ledger;
  readonly environment: Environment;
  readonly clock: Clock;
  readonly settleMs: number;
  readonly selections: Selections;
  /** By batch, the media saved from URLs, so that a repeated collection does not fetch what may have expired. */
  readonly downloads = new Map<number, Map<string, MediaFile>>();
  /** By job, a finding that its budget covers every row. It stands while the grounds do, until so much is spent. */
  readonly ampleBudgets = new Map<string, { grounds: Set<string>; untilSpentMicroUsd: number }>();
  readonly #pollMs: number | undefined;
  readonly #connections = new Map<string, Promise<Connection>>();
  readonly #calls = new AbortController();
  /** Each with how long a stop waits for it. */
  readonly #spending = new Map<Promise<unknown>, number>();
  readonly #pacers = new Map<string, Pacer>();
  readonly #uploading = new Map<string, Promise<string>>();
  #isStopping = false;

  constructor(ledger: Ledger, options: EngineOptions) {
    this.ledger = ledger;
    this.environment = options.environment;
    this.clock = options.clock ?? REAL_CLOCK;
    this.settleMs = options.settleMs ?? DEFAULT_SETTLE_MS;
    this.#pollMs = options.pollMs;
    this.selections = new Selections(ledger);
    setMaxListeners(0, this.#calls.signal);
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Aborted when the engine has stopped. */
  get signal(): AbortSignal {
    return this.#calls.signal;
  }

  now(): number {
    return this.clock.now();
  }

  /** The time after an adaptive wait. A wait that the provider asked for is kept even under `--poll`. */
  after(adaptiveMs: number, askedMs = 0): number {
    return Math.ceil(this.now() + Math.max(this.#pollMs ?? adaptiveMs, askedMs));
  }

  change<T>(apply: (change: Change) => Promise<T>): Promise<T> {
    return change(this.ledger, this.now(), apply);
  }

  selection(job: JobRecord): Promise<Selection> {
    return this.selections.of(job.setup, { started: job.started });
  }

  /** Throws unless the environment names the lane's host, since a key goes only where it is configured to. */
  async connection(lane: Lane): Promise<Connection> {
    const adapter = adapterFor(lane.provider);
    const host = adapter.host(this.environment);
    if (normalHost(host) !== normalHost(lane.host)) {
      const message = `This job's batches are at ${lane.host}, but the environment names ${host}. Set it back, and run again.`;
      throw new RowmillError("host_changed", message);
    }
    const connection: Promise<Connection> =
      this.#connections.get(lane.provider) ??
      adapter.connect(this.environment, {
        signal: this.signal,
        once: async (key, make) => this.#once(`${host} ${(await connection).account} ${key}`, make),
      });
    this.#connections.set(lane.provider, connection);
    return connection;
  }

  pacerOf(lane: Lane): Pacer {
    const pacer = this.#pacers.get(liveQueueKey(lane)) ?? new Pacer(adapterFor(lane.provider).limits(lane));
    this.#pacers.set(liveQueueKey(lane), pacer);
    return pacer;
  }

  /** Marks a call whose reply is worth waiting for, because losing it leaves its outcome unknown. */
  async spend<T>(call: Promise<T>, graceMs = GRACE_MS): Promise<T> {
    this.#spending.set(call, graceMs);
    try {
      return await call;
    } finally {
      this.#spending.delete(call);
    }
  }

  /** Starts no more spending, lets what is under way be answered, and then ends all calls. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    const graceMs = Math.max(0, ...this.#spending.values());
    await Promise.race([Promise.allSettled(this.#spending.keys()), setTimeout(graceMs, undefined, { ref: false })]);
    this.#calls.abort();
  }

  async #once(key: string, make: () => Promise<string>): Promise<string> {
    const known = await findUpload(this.ledger.db, key);
    if (known !== undefined) return known;
    const making =
      this.#uploading.get(key) ??
      make()
        .then((made) => this.change((change) => recordUpload(change, key, made)).then(() => made))
        .finally(() => this.#uploading.delete(key));
    this.#uploading.set(key, making);
    return making;
  }
}
