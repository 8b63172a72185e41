import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { buffersOf } from "./buffer-pool.ts";

export type ThreadCall =
  | { kind: "start"; session: number; task: string; setup: unknown }
  | { kind: "run"; session: number; input: object }
  | { kind: "end"; session: number };

/** These come in the order of the `run` calls. The input comes back with its output. */
type RunReply = { pair: [input: object, output: unknown] } | { error: unknown };
export type ThreadReply = RunReply | { ready: number };

/** Beside this file in a build. Run from its source, rowmill keeps to one thread. */
const ENTRY = new URL("./thread.js", import.meta.url);
/** The thread holds some 60 MB, so it ends soon after its last session. */
const IDLE_MS = 300;
const BACKLOG = 3;

/** The one worker that a process shares its pure work with. It never keeps the process alive while idle. */
export class SecondThread {
  static #shared: SecondThread | undefined;
  readonly #worker: Worker;
  readonly #waiting: ((reply: RunReply) => void)[] = [];
  /** Whether each open session is ready for chunks. */
  readonly #sessions = new Map<number, boolean>();
  #idle: NodeJS.Timeout | undefined;

  static get isUp(): boolean {
    return SecondThread.#shared !== undefined;
  }

  static shared(): SecondThread | undefined {
    if (availableParallelism() < 2 || !existsSync(ENTRY)) return undefined;
    SecondThread.#shared ??= new SecondThread();
    return SecondThread.#shared;
  }

  private constructor() {
    this.#worker = new Worker(ENTRY, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 24 } });
    this.#worker.on("message", (reply: ThreadReply) => {
      if (!("ready" in reply)) this.#waiting.shift()?.(reply);
      else if (this.#sessions.has(reply.ready)) this.#sessions.set(reply.ready, true);
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    this.#worker.on("error", (error) => {
      this.#retire();
      for (const settle of this.#waiting.splice(0)) settle({ error });
    });
    this.#worker.unref();
  }

  /** One that is still starting would hold up the chunks behind this one, and one that has failed takes no more. */
  hasRoomFor(session: number): boolean {
    return SecondThread.#shared === this && this.#sessions.get(session) === true && this.#waiting.length < BACKLOG;
  }

  start(session: number, task: string, setup: unknown): void {
    this.#sessions.set(session, false);
    clearTimeout(this.#idle);
    this.#worker.postMessage({ kind: "start", session, task, setup } satisfies ThreadCall);
  }

  run(session: number, input: object): Promise<[object, unknown]> {
    this.#worker.ref();
    this.#worker.postMessage({ kind: "run", session, input } satisfies ThreadCall, buffersOf(input));
    return new Promise((resolve, reject) => {
      this.#waiting.push((reply) => ("error" in reply ? reject(reply.error) : resolve(reply.pair)));
    });
  }

  end(session: number): void {
    this.#worker.postMessage({ kind: "end", session } satisfies ThreadCall);
    this.#sessions.delete(session);
    if (this.#sessions.size === 0) this.#idle = setTimeout(() => this.#retire(), IDLE_MS).unref();
  }

  #retire(): void {
    if (SecondThread.#shared === this) SecondThread.#shared = undefined;
    void this.#worker.terminate();
  }
}
