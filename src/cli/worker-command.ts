import type { Command } from "commander";
import { type WorkOptions, work } from "../jobs/commands/work.ts";
import { tuneV8 } from "../memory/tune-v8.ts";
import { libraryOptions, paceFlags, withFlags } from "./flags.ts";
import { stopSignal } from "./stop-signal.ts";
import { inert, printLines } from "./terminal.ts";

/** An outage fails every try in the same words. */
const REPEAT_AFTER_MS = 60_000;

export function addWorkerCommand(program: Command): void {
  const worker = program
    .command("worker")
    .description("take the tasks of every job in a PostgreSQL ledger, on any number of machines")
    .option("--state <url>", "the ledger: postgres://… (default: ROWMILL_STATE)");
  withFlags(worker, paceFlags).action(workerCommand);
}

async function workerCommand(given: Record<string, unknown>): Promise<void> {
  tuneV8();
  const signal = stopSignal(() =>
    log(
      "Finishing the tasks under way. Press Ctrl-C again to stop at once, which loses only the replies to live calls under way.",
    ),
  );
  const told = new Set<string>();
  await work({
    ...libraryOptions<WorkOptions>(given),
    signal,
    onReady(providers) {
      const places = providers.map(({ provider, host }) => `${provider} at ${host}`).join(", ");
      log(`The worker is ready, with keys for ${places}. It leaves other batches to other workers.`);
    },
    onError(error, job) {
      const line = `Will try again${job ? ` with "${job}"` : ""}: ${error instanceof Error ? error.message : error}`;
      if (told.has(line)) return;
      told.add(line);
      setTimeout(() => told.delete(line), REPEAT_AFTER_MS).unref();
      log(line);
    },
  });
  log("The worker has stopped.");
}

function log(line: string): void {
  printLines(process.stderr, [`${new Date().toISOString()} ${inert(line)}`]);
}
