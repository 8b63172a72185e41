import { setImmediate, setTimeout } from "node:timers/promises";
import { keyOf, type Task } from "../../ledger/jobs/due-tasks.ts";
import { CLOCK_SLACK_MS } from "../../ledger/ledger.ts";
import { LOOK_EVERY_MS } from "../../threads/clock.ts";
import type { Engine } from "../engine.ts";

export interface Loop {
  /** All the work there is, soonest first. Nothing ends the loop, once the tasks under way are done. */
  scheduled(): Promise<Task[] | undefined>;
  /** If this throws, the loop stops and throws it too. */
  take(task: Task): Promise<void>;
  /** End as soon as nothing is due, and leave what falls due after the start for another time. */
  noWait?: boolean;
  signal?: AbortSignal;
}

/** One upload fills a link, and lets the first batch start soonest. A third download covers the others' syncs. */
const AT_ONCE_BY_KIND = { upload: 1, download: 3, call: 32, live: 64 };
/**
 * A job's task reads all its open batches, and each of theirs wakes it. So while they keep finishing it waits for this
 * share of them, or its work would grow with the square of their number.
 */
const SHARE_BETWEEN_JOB_TASKS = 1 / 8;
const FEW_TASKS = 32;

/** Runs tasks as they fall due, in this process, never two at once for one job or batch. */
export async function runLoop(engine: Engine, loop: Loop): Promise<void> {
  const running = new Map<string, { kind: string; done: Promise<void> }>();
  const failed = new AbortController();
  const ended = loop.signal ? AbortSignal.any([loop.signal, failed.signal]) : failed.signal;
  const startedMs = engine.now();
  let believedMs = 0;
  /** How many tasks have finished: by now, by the last look, and by the start of each job's last task. */
  let [finished, finishedAtLook] = [0, 0];
  const finishedAtJobTask = new Map<string, number>();
  // Live calls leave by the thousand each second, so they are stopped at once, and not at the next look.
  const stop = (): void => void engine.stop();
  ended.addEventListener("abort", stop);
  try {
    while (!ended.aborted) {
      // A task that ends during the read leaves a stale entry, which is harmless, or hides a new one, which is not.
      const wasRunning = [...running.values()].map(({ done }) => done);
      const scheduled = await loop.scheduled();
      const horizonMs = loop.noWait ? startedMs : engine.now();
      const isCrowded = (scheduled?.length ?? 0) > FEW_TASKS && running.size > 0 && finished > finishedAtLook;
      const betweenJobTasks = isCrowded ? (scheduled?.length ?? 0) * SHARE_BETWEEN_JOB_TASKS : 0;
      finishedAtLook = finished;
      let nextAtMs = Infinity;
      for (const task of scheduled ?? []) {
        const key = keyOf(task);
        const kind = kindOf(task);
        if (running.has(key)) continue;
        if (task.nextAtMs > horizonMs) {
          nextAtMs = task.nextAtMs;
          break;
        }
        if ([...running.values()].filter((each) => each.kind === kind).length >= AT_ONCE_BY_KIND[kind]) continue;
        if (task.kind === "job") {
          if (finished - (finishedAtJobTask.get(task.job) ?? -Infinity) < betweenJobTasks) continue;
          finishedAtJobTask.set(task.job, finished);
        }
        const done = loop
          .take(task)
          .catch((error: unknown) => failed.abort({ error }))
          .finally(() => {
            running.delete(key);
            finished++;
          });
        running.set(key, { kind, done });
      }

      const underWay = [...wasRunning, ...[...running.values()].map(({ done }) => done)];
      if (underWay.length > 0) {
        const waitMs = loop.noWait ? LOOK_EVERY_MS : Math.min(LOOK_EVERY_MS, nextAtMs - engine.now());
        const timer = new AbortController();
        await Promise.race([...underWay, setTimeout(Math.max(1, waitMs), undefined, { signal: timer.signal })]);
        timer.abort();
        await setImmediate();
      } else if (!scheduled || loop.noWait) return;
      else {
        const waitMs = nextAtMs - engine.now();
        const isDoubtful = waitMs > CLOCK_SLACK_MS && waitMs < Infinity && nextAtMs !== believedMs;
        believedMs = nextAtMs;
        // A long wait may have been set by a clock that was fast, which any write finds out.
        await (isDoubtful ? engine.change(async () => {}).catch(() => {}) : engine.clock.sleep(waitMs, ended));
      }
    }
  } finally {
    ended.removeEventListener("abort", stop);
    if (ended.aborted || running.size > 0) await engine.stop();
    await Promise.all([...running.values()].map(({ done }) => done));
  }
  if (failed.signal.aborted) throw failed.signal.reason.error;
}

function kindOf(task: Task): keyof typeof AT_ONCE_BY_KIND {
  if (task.kind === "job") return "call";
  if (task.live) return "live";
  return task.state === "planned" ? "upload" : task.state === "ended" ? "download" : "call";
}
