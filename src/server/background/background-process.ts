import { type ChildProcess, fork } from "node:child_process";
import { extname } from "node:path";
import { LIVE_GRACE_MS } from "../../engine/live/live-calls.ts";
import type { Secrets } from "../secrets.ts";
import { logFault, type Settings } from "../service.ts";

export type Message = { kind: "start"; settings: Settings; secrets: Secrets } | { kind: "nudge" | "stop" };

const IS_SOURCE = extname(import.meta.url) === ".ts";
/** Beside this file, in a build as in the source. */
const ENTRY = new URL(IS_SOURCE ? "./background.ts" : "./background.js", import.meta.url);
const RESTART_AFTER_MS = 1000;
/** Longer than the engine waits for any reply. */
const STOP_WITHIN_MS = LIVE_GRACE_MS + 10_000;
/** The child says this often that its event loop turns. */
export const BEAT_EVERY_MS = 1000;
/** Planning a large job keeps the loop busy for seconds, at a low priority. */
const STUCK_AFTER_MS = 30_000;
const KILL_AFTER_MS = 120_000;

/** Keeps one child process at work on the jobs and webhooks, so that none of that work delays a call. */
export class BackgroundProcess {
  readonly #start: Message;
  #child: ChildProcess | undefined;
  #restart: NodeJS.Timeout | undefined;
  #isStopping = false;
  /** By a clock that is never set. A start counts only for the first child, so that one which keeps dying shows. */
  #heardAtMs = performance.now();

  constructor(settings: Settings, secrets: Secrets) {
    this.#start = { kind: "start", settings, secrets };
  }

  start(): void {
    // The source needs whatever loader this process has. A build must not inherit flags such as --eval.
    const child = fork(ENTRY, { execArgv: IS_SOURCE ? process.execArgv : [], stdio: ["ignore", "ignore", 2, "ipc"] });
    this.#child = child;
    child.on("error", (error) => logFault("starting the background process", error));
    const startedMs = performance.now();
    child.on("message", () => {
      this.#heardAtMs = performance.now();
    });
    const watch = setInterval(() => {
      if (performance.now() - Math.max(startedMs, this.#heardAtMs) > KILL_AFTER_MS) child.kill("SIGKILL");
    }, BEAT_EVERY_MS);
    child.on("close", (code, signal) => {
      clearInterval(watch);
      this.#child = undefined;
      if (this.#isStopping) return;
      logFault("driving jobs", `The background process ended (${signal ?? code}), and is started again.`);
      this.#restart = setTimeout(() => this.start(), RESTART_AFTER_MS);
    });
    this.#send(this.#start);
  }

  get isAlive(): boolean {
    return performance.now() - this.#heardAtMs < STUCK_AFTER_MS;
  }

  nudge(): void {
    this.#send({ kind: "nudge" });
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    clearTimeout(this.#restart);
    const child = this.#child;
    if (!child) return;
    this.#send({ kind: "stop" });
    const deadline = setTimeout(() => child.kill("SIGKILL"), STOP_WITHIN_MS);
    await new Promise((resolve) => child.once("close", resolve));
    clearTimeout(deadline);
  }

  /** A message to a child that has just died is lost, and nothing with it. */
  #send(message: Message): void {
    this.#child?.send(message, () => {});
  }
}
