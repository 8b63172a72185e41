import type { Batch } from "../../ledger/batches/batch.ts";
import { holderOf, workerAt } from "../../ledger/jobs/presence.ts";
import type { SharedDatabase, Unlock } from "../../ledger/ledger.ts";
import type { Lane } from "../../providers/adapter.ts";
import type { Engine } from "../engine.ts";

/** Which batches this process's keys and hosts are good for. Taking any other would pause its job. */
export class Keys {
  readonly #engine: Engine;
  readonly #database: SharedDatabase;
  readonly #job: string | undefined;
  readonly #announced: Unlock[] = [];
  readonly #providers = new Set<string>();

  /** `job` is the one that this process drives. A worker has none. */
  constructor(engine: Engine, database: SharedDatabase, job?: string) {
    this.#engine = engine;
    this.#database = database;
    this.#job = job;
  }

  /** Tells the other processes which of `lanes` this one has keys for, until `withdraw`. */
  async announce(lanes: Lane[]): Promise<void> {
    for (const lane of lanes) {
      const account = await this.#accountFor(lane);
      if (account === undefined) continue;
      this.#providers.add(lane.provider);
      this.#announced.push(await this.#database.announce(holderOf(account, this.#job)));
      if (this.#job === undefined) this.#announced.push(await this.#database.announce(workerAt(lane)));
    }
  }

  async withdraw(): Promise<void> {
    for (const unlock of this.#announced.splice(0)) await unlock();
  }

  async areWrongFor({ spec, notes, job }: Batch): Promise<boolean> {
    const { isAnnounced } = this.#database;
    // A name such as ollama has a host and needs no key, wherever the worker is.
    const account =
      this.#job === undefined && !this.#providers.has(spec.lane.provider)
        ? undefined
        : await this.#accountFor(spec.lane);
    // With no worker to leave it to, the job's own driver goes ahead, and so says which key it lacks.
    if (account === undefined) return this.#job === undefined || isAnnounced(workerAt(spec.lane));
    if (notes.account === undefined || notes.account === account) return false;
    // When no one has the key that it was sent with, that key may have been replaced by ours.
    return (await isAnnounced(holderOf(notes.account))) || isAnnounced(holderOf(notes.account, job));
  }

  #accountFor(lane: Lane): Promise<string | undefined> {
    return this.#engine.connection(lane).then(
      ({ account }) => account,
      () => undefined,
    );
  }
}
