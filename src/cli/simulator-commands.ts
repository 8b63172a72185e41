import { once } from "node:events";
import { type Command, InvalidArgumentError } from "commander";
import type { DemoOptions, DemoResult } from "../jobs/demo/demo.ts";
import { simulate } from "../jobs/demo/simulate.ts";
import { didYouMean } from "../problems/did-you-mean.ts";
import { formatCount, formatUsd } from "../problems/format-amounts.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { FaultName } from "../simulator/faults/fault-table.ts";
import { demoUi } from "./demo-ui.ts";
import { exitCodeOf } from "./exit-code.ts";
import { decimal, durationMs, jsonFlag, repeated, wholeNumber, withFlags } from "./flags.ts";
import { driven } from "./job-commands.ts";
import { stopSignal } from "./stop-signal.ts";
import { printJson, printLines, shortPath } from "./terminal.ts";

interface SimulateFlags {
  port?: number;
  runTime?: number;
  chaos?: number;
  seed?: number;
  queueTokens?: number;
  credit?: number;
  liveTime?: number;
  cacheHits?: number;
  rpm?: number;
  things?: number;
  fault?: string[];
  json?: boolean;
}

export function addSimulatorCommands(program: Command): void {
  const demo = program
    .command("demo")
    .description("run a sample catalog against the built-in simulator: no key, no network, no cost")
    .option("--ui", "serve the page on the simulator, with the sample job running in it")
    .option("--port <number>", "for --ui (default: any free port)", wholeNumber)
    .option("--chaos", "have the simulator lose replies, cut downloads and expire batches")
    .option("--bubble", "take the rows from a simulated Bubble app, and write titles and pictures back to it")
    .option("--seed <number>", "picks the faults", wholeNumber)
    .option("--dir <folder>", "where to make the demo's folder (default: here)");
  withFlags(demo, jsonFlag).action(demoCommand);

  const simulator = program
    .command("simulate")
    .description("serve doubles of every provider on loopback, and print the variables that point at them")
    .option("--port <number>", "default: any free port", wholeNumber)
    .option("--run-time <duration>", "how long a batch runs (default: no time)", durationMs)
    .option("--queue-tokens <number>", "the queue's limit for each model", wholeNumber)
    .option("--live-time <duration>", "how long a live call takes (default: no time)", durationMs)
    .option("--rpm <number>", "the limit on live calls in a minute", wholeNumber)
    .option("--cache-hits <rate>", "the share, from 0 to 1, of requests that find a cached prefix (default: 0)", rate)
    .option("--things <number>", "give the simulated Bubble app the type product, with this many Things", wholeNumber)
    .option("--credit <usd>", "what the wallet holds", decimal)
    .option("--fault <name>", "meet this fault once (repeatable)", repeated)
    .option("--chaos <rate>", "the chance, from 0 to 1, that a call or a batch meets a fault", rate)
    .option("--seed <number>", "picks the faults, the ids and the order of results", wholeNumber);
  withFlags(simulator, jsonFlag).action(simulateCommand);
}

async function demoCommand(given: DemoOptions & Record<string, unknown>): Promise<void> {
  if (given.ui) return demoUi(given);
  const { demo } = await import("../jobs/demo/demo.ts");
  const result = await driven("job.yaml", given, ({ signal, onProgress }) => demo({ ...given, signal, onProgress }));
  printLines(process.stderr, ["", ...demoLines(result)]);
  process.exitCode = exitCodeOf(result);
}

function demoLines({ rows_in, rows_out, faults, billed, billed_twice, billed_usd, folder }: DemoResult): string[] {
  const met = Object.values(faults).reduce((sum, count) => sum + count, 0);
  return [
    `Rows in:           ${formatCount(rows_in)}`,
    `Rows out:          ${formatCount(rows_out)}`,
    `Faults met:        ${formatCount(met)}${met > 0 ? `, of ${Object.keys(faults).length} kinds` : ""}`,
    `Rows billed twice: ${formatCount(billed_twice)}`,
    `The simulator's bill: ${formatCount(billed)} requests, ${formatUsd(billed_usd)} of play money.`,
    `The job file and the results are in ${shortPath(folder)}. Open report.html there to see them side by side.`,
  ];
}

async function simulateCommand({
  port,
  runTime,
  chaos,
  seed,
  queueTokens,
  credit,
  liveTime,
  cacheHits,
  rpm,
  things,
  fault = [],
  json,
}: SimulateFlags): Promise<void> {
  const { FAULT_NAMES } = await import("../simulator/faults/fault-table.ts");
  const unknown = fault.find((name) => !FAULT_NAMES.includes(name as FaultName));
  if (unknown)
    throw new RowmillError(
      "invalid_option",
      `The simulator has no fault "${unknown}".${didYouMean(unknown, FAULT_NAMES)}`,
    );
  const simulator = await simulate({
    port,
    runMs: runTime,
    chaos,
    seed,
    maxQueuedTokens: queueTokens,
    creditUsd: credit,
    liveMs: liveTime,
    liveLimits: { requestsPerMinute: rpm },
    cacheHitRate: cacheHits,
    things,
  });
  for (const name of fault) simulator.inject(name as FaultName);
  const { url, environment } = simulator;
  if (json) printJson({ url, environment });
  else
    printLines(
      process.stdout,
      Object.entries(environment).map(([name, value]) => `export ${name}=${value}`),
    );
  printLines(process.stderr, [`The simulator is at ${url}, and its bill at ${url}/simulator/bill. Ctrl-C stops it.`]);
  await once(stopSignal(), "abort");
  await simulator.close();
}

function rate(text: string): number {
  if (decimal(text) > 1) throw new InvalidArgumentError("Write a number from 0 to 1.");
  return decimal(text);
}
