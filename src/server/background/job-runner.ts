import { setTimeout } from "node:timers/promises";
import { driveAndDeliver } from "../../jobs/delivery/drive-and-deliver.ts";
import { locateJob } from "../../jobs/locate-job.ts";
import { carryOut } from "../../jobs/queue/carry-out.ts";
import { fireSchedules } from "../../jobs/queue/schedules.ts";
import { inSession } from "../../jobs/session.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import { isDrivenByServer } from "../../ledger/jobs/job-record.ts";
import { findAnyJob, findJob, jobsToServe } from "../../ledger/jobs/jobs.ts";
import { isSideJob, payerOf } from "../../ledger/jobs/side-jobs.ts";
import { prepareFeeds } from "../files/feeds.ts";
import { mediaUrl, SERVED_MEDIA } from "../files/media.ts";
import { carryOutComparison } from "../jobs/comparisons.ts";
import { logFault, type Service } from "../service.ts";
import type { Duty, Rounds } from "./rounds.ts";

interface Task {
  commandId: number | undefined;
  isPlanning: boolean;
  interrupt: AbortController;
  done: Promise<void>;
}

/** Planning holds a whole job in memory. Any number of jobs may be driven. */
const PLANNING_AT_ONCE = 4;
const AFTER_LOCKED_MS = 500;
const AFTER_FAULT_MS = 5000;

/** Carries out commands and drives jobs, each under its lock, so that one server of several has each job. */
export class JobRunner implements Duty {
  readonly #service: Service;
  readonly #rounds: Rounds;
  readonly #tasks = new Map<string, Task>();

  constructor(service: Service, rounds: Rounds) {
    this.#service = service;
    this.#rounds = rounds;
  }

  async look(): Promise<void> {
    await fireSchedules(this.#service.ledger, Date.now());
    const jobs = await jobsToServe(this.#service.ledger.db);
    for (const [name, task] of this.#tasks) {
      // A new command interrupts anything, and planning also stops for a command that is no longer there.
      const queued = jobs.get(name);
      if (queued !== task.commandId && (queued !== undefined || task.isPlanning)) task.interrupt.abort();
    }
    for (const [name, commandId] of jobs) {
      const isPlanning = commandId !== undefined;
      if (this.#tasks.has(name) || (isPlanning && this.#planning() >= PLANNING_AT_ONCE)) continue;
      const task: Task = { commandId, isPlanning, interrupt: new AbortController(), done: Promise.resolve() };
      this.#tasks.set(name, task);
      task.done = this.#run(name, task).finally(() => this.#tasks.delete(name));
    }
  }

  async stop(): Promise<void> {
    const tasks = [...this.#tasks.values()];
    for (const { interrupt } of tasks) interrupt.abort();
    await Promise.all(tasks.map(({ done }) => done));
  }

  #planning(): number {
    return [...this.#tasks.values()].filter(({ isPlanning }) => isPlanning).length;
  }

  async #run(name: string, task: Task): Promise<void> {
    const { signal } = task.interrupt;
    let waitMs = AFTER_LOCKED_MS;
    try {
      const unlock = await this.#service.ledger.tryLock(jobHash(name));
      if (unlock) await this.#runLocked(name, task).finally(unlock);
      if (unlock) waitMs = 0;
    } catch (error) {
      if (!signal.aborted) logFault(`working on the job ${JSON.stringify(name)}`, error);
      waitMs = AFTER_FAULT_MS;
    }
    task.isPlanning = false;
    if (waitMs === 0) this.#rounds.hurry();
    else await setTimeout(waitMs, undefined, { signal }).catch(() => {});
  }

  async #runLocked(name: string, task: Task): Promise<void> {
    const { ledger, settings } = this.#service;
    const { signal } = task.interrupt;
    await inSession(ledger, locateJob({ name }, settings), settings, async (session) => {
      const baseUrl = settings.publicUrl ?? (await findAnyJob(ledger.db, payerOf(name)))?.caller?.baseUrl ?? "";
      const host = { mediaUrl: mediaUrl(baseUrl, ""), allowPrivate: settings.allowPrivateUrls, signal };
      if (isSideJob(name)) {
        // It mostly waits for a provider, so it must not hold a place among those that plan.
        task.isPlanning = false;
        return carryOutComparison(this.#service, name, host);
      }
      if (task.commandId !== undefined) await carryOut(session, task.commandId, host);
      task.isPlanning = false;
      const job = await findJob(ledger.db, name);
      if (!job || job.command || !isDrivenByServer(job)) return;
      await driveAndDeliver(session.engine, name, { signal }, job.caller ? { publisher: SERVED_MEDIA } : {});
      const rested = await findJob(ledger.db, name);
      if (rested?.applied?.definition.outputs && !signal.aborted)
        await prepareFeeds(session.engine, rested, baseUrl, signal);
    });
  }
}
