import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import { openResults } from "../../cells/open-results.ts";
import { Selections } from "../../cells/selections.ts";
import type { OutputContext } from "../../connectors/sinks/output-context.ts";
import { OutputTally } from "../../connectors/sinks/output-tally.ts";
import { bubbleSink } from "../../connectors/sinks/records/bubble-sink.ts";
import { recordOutputsOf, recordValues } from "../../connectors/sinks/records/record-output.ts";
import { bubbleTypeOf } from "../../definition/places.ts";
import type { Engine } from "../../engine/engine.ts";
import { Outage } from "../../ledger/drivers/outage.ts";
import { deliveryOf, resultsStamp, saveDelivery } from "../../ledger/jobs/deliveries.ts";
import type { Delivery, JobRecord } from "../../ledger/jobs/job-record.ts";
import { findJob, holdJob, wakeJob } from "../../ledger/jobs/jobs.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { deliverRecords } from "./deliver-records.ts";

/** Writes a job's results back while its driver runs it: as batches come in, and in full before it comes to rest. */
export class Deliverer {
  readonly #engine: Engine;
  readonly #context: OutputContext;
  readonly #selections: Selections;
  readonly #closed = new AbortController();
  readonly #signal: AbortSignal;
  /** For each output, the rows that this process has delivered with all their steps settled. */
  readonly #seen = new Map<string, Uint8Array>();
  #underWay: Promise<void> | undefined;
  #thrown: { error: unknown } | undefined;

  constructor(engine: Engine, context: OutputContext) {
    this.#engine = engine;
    this.#signal = AbortSignal.any([this.#closed.signal, ...(context.signal ? [context.signal] : [])]);
    this.#context = { ...context, signal: this.#signal };
    // The engine's own change under a reader.
    this.#selections = new Selections(engine.ledger);
  }

  /** Starts a pass if there are new results. If the job waits for nothing else, it returns when that has ended. */
  async look(job: JobRecord): Promise<void> {
    if (job.progress.awaitsDelivery) await this.#underWay;
    if (this.#thrown) throw this.#thrown.error;
    if (this.#underWay || job.cancelled || deliveryOf(job).stamp === resultsStamp(job.progress)) return;
    this.#underWay = this.#pass(job.name)
      .catch((error: unknown) => {
        if (!this.#signal.aborted) this.#thrown = { error };
      })
      .finally(() => {
        this.#underWay = undefined;
      });
    if (job.progress.awaitsDelivery) await this.settle();
  }

  /** Waits for the pass that is under way. */
  async settle(): Promise<void> {
    await this.#underWay;
    const thrown = this.#thrown;
    this.#thrown = undefined;
    if (thrown) throw thrown.error;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#underWay;
  }

  async #pass(name: string): Promise<void> {
    const engine = this.#engine;
    const job = (await findJob(engine.ledger.db, name)) as JobRecord;
    const isLast = job.progress.awaitsDelivery ?? false;
    const delivery: Delivery = { ...deliveryOf(job), ...(isLast && { refused: 0 }) };
    // A sink that has stopped the job is not tried again in this run.
    if (delivery.failure && job.reason === delivery.failure.code) delivery.refused = deliveryOf(job).refused;
    else delivery.failure = await this.#deliver(job, delivery, isLast);
    await engine.change(async (change) => {
      await saveDelivery(change, name, { ...delivery, stamp: resultsStamp(job.progress) });
      // What cannot be delivered is not worth buying more of.
      if (delivery.failure && delivery.failure.code !== "bubble_unreachable")
        await holdJob(change, name, delivery.failure.code, delivery.failure);
      if (isLast) await wakeJob(change, name);
    });
  }

  async #deliver(job: JobRecord, delivery: Delivery, isLast: boolean): Promise<Delivery["failure"]> {
    const engine = this.#engine;
    const runSettings = { ...job.setup.runSettings, only: undefined };
    const selection = await this.#selections.of({ ...job.setup, runSettings }, { started: job.started });
    const results = await openResults(engine.ledger, job.name, selection);
    let refusal: string | undefined;
    try {
      for (const output of recordOutputsOf(results.job)) {
        const seen = this.#seen.get(output.path) ?? new Uint8Array(results.rowCount);
        this.#seen.set(output.path, seen);
        // A redo or an edit changes a value and no status, so the last pass looks at every row.
        const isWanted = (index: number, steps: number[]): boolean => {
          const settled = steps.filter((step) => results.statusAt(index, step) !== "pending").length;
          const isNew = settled > (seen[index] as number);
          seen[index] = settled;
          return isLast || isNew;
        };
        const sink = bubbleSink(bubbleTypeOf(output.path), {
          environment: engine.environment,
          clock: engine.clock,
          signal: this.#signal,
        });
        const tally = new OutputTally();
        const records = recordValues(results, output, this.#context, tally, isWanted);
        const refused = await deliverRecords(
          { engine, job: job.name, sink, delivery, signal: this.#signal },
          records,
        ).finally(sink.close);
        refusal ??= refused ?? tally.warnings.map(({ row, message }) => `In row ${row}: ${message}`)[0];
      }
    } catch (error) {
      if (!(error instanceof RowmillError) || error instanceof Outage || error instanceof DamagedBlob) throw error;
      return { code: error.code, ...adviceOf(error) };
    }
    if (!isLast || refusal === undefined) return undefined;
    return {
      code: "bubble_refused",
      message: `Some results could not be written back. ${refusal} Mend that and run the job again, which buys nothing.`,
    };
  }
}
