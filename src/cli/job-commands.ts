import type { Command } from "commander";
import { STANDARD_STREAM } from "../definition/places.ts";
import { cancel } from "../jobs/commands/cancel.ts";
import { run } from "../jobs/commands/run.ts";
import { jobs, status } from "../jobs/commands/status.ts";
import type { JobStatus } from "../jobs/job-status.ts";
import type { RunOptions } from "../jobs/options.ts";
import { type CheckReport, requestsToSend } from "../jobs/start/check-report.ts";
import { tuneV8 } from "../memory/tune-v8.ts";
import { plural } from "../problems/format-amounts.ts";
import { commandFor } from "./command-for.ts";
import { exitCodeOf } from "./exit-code.ts";
import * as flags from "./flags.ts";
import { ProgressDisplay } from "./progress-display.ts";
import { costOf, reportLines } from "./show-report.ts";
import { headline, outputLines, statusLines } from "./show-status.ts";
import { stopSignal } from "./stop-signal.ts";
import { ask, inert, painter, printJson, printLines } from "./terminal.ts";

type Given = Record<string, unknown>;

const { libraryOptions, withFlags } = flags;
const TARGET = "a job file (.yaml), a data file, a URL, bubble:TYPE, or - for standard input";

/** The commands that need zod are loaded when they run, so that `status` and an idle `run` do not pay for it. */
export function addJobCommands(program: Command): void {
  const planFlags = [flags.stepFlags, flags.readFlags, flags.spendFlags, flags.scopeFlags, flags.outputFlags];
  const command = (name: string, summary: string, ...groups: flags.Flags[]): Command =>
    withFlags(program.command(name).description(summary), ...groups, flags.ledgerFlags, flags.unusedRunFlags);

  command("check", "list every problem, then the plan and its cost; needs no key and writes nothing", ...planFlags)
    .argument("<target>", TARGET)
    .option("--one-body", "judge the file as a single create")
    .action(checkCommand);

  command(
    "run",
    "check, ask, send, collect and write the outputs; run it again to resume",
    ...planFlags,
    flags.waitFlags,
  )
    .argument("<target>", TARGET)
    .action(async (target: string, given: Given) => {
      process.exitCode = exitCodeOf(await driven(target, given, (options) => run(target, options)));
    });

  command("status", "show where a job stands, or list the jobs").argument("[target]", TARGET).action(statusCommand);

  const retryFlags: flags.Flags = (retry) =>
    retry
      .option(
        "--rows <keys>",
        "redo these rows, done and pinned ones too: keys, groups, row numbers such as row:7,12-20, or @FILE",
        flags.repeated,
      )
      .option("--step <name>", "only this step")
      .option("--set <key=value>", "change the step for the retried rows alone (repeatable)", flags.repeated)
      .option("--resend-unknown", "give up on batches that cannot be found, and send their rows again");
  command(
    "retry",
    "send failed and cancelled rows again",
    retryFlags,
    flags.spendFlags,
    flags.outputFlags,
    flags.waitFlags,
  )
    .argument("<target>", TARGET)
    .action(async (target: string, given: Given) => {
      const { retry } = await import("../jobs/commands/retry.ts");
      process.exitCode = exitCodeOf(
        await driven(target, given, (options) => retry(target, { ...options, rows: given.rows as string[] })),
      );
    });

  command("cancel", "stop a job and keep what finished; it stays cancelled until retry", flags.waitFlags)
    .argument("<target>", TARGET)
    .action(async (target: string, given: Given) => {
      const { state, reason } = await driven(target, given, (options) => cancel(target, options));
      process.exitCode = state === "cancelled" && reason !== "cancelled" ? 3 : 0;
    });

  command("export", "write the outputs from what is there now, finished or not", flags.outputFlags)
    .argument("<target>", TARGET)
    .action(exportCommand);
}

async function checkCommand(target: string, given: Given): Promise<void> {
  const { check } = await import("../jobs/commands/check.ts");
  const display = new ProgressDisplay();
  const report = await check(target, { ...libraryOptions<object>(given), onProgress: display.show }).finally(() =>
    display.print([]),
  );
  const paint = painter(process.stdout);
  if (given.json) printJson(report);
  else
    printLines(process.stdout, [
      ...reportLines(report, paint),
      ...(report.ok ? ["", paint("green", "No problems found.")] : []),
    ]);
  process.exitCode = report.ok ? 0 : 1;
}

async function statusCommand(target: string | undefined, given: Given): Promise<void> {
  const paint = painter(process.stdout);
  const named = target ?? (typeof given.name === "string" ? { name: given.name } : undefined);
  if (named === undefined) {
    const all = await jobs(libraryOptions(given));
    if (given.json) printJson({ jobs: all });
    else
      printLines(
        process.stdout,
        all.length > 0
          ? all.map((job) => headline(job, paint))
          : ["No job has been run here. Name a target, or a ledger with --state."],
      );
    return;
  }
  const job = await status(named, libraryOptions(given));
  if (given.json) printJson(job);
  else printLines(process.stdout, statusLines(job, commandFor(target ?? job.job, given, job), paint));
}

async function exportCommand(target: string, given: Given): Promise<void> {
  const { exportJob } = await import("../jobs/commands/export-job.ts");
  const job = await exportJob(target, { ...libraryOptions<object>(given), signal: stopSignal() });
  printLines(process.stderr, [
    headline(job, painter(process.stderr)),
    ...outputLines(job).map((line) => `  ${inert(line)}`),
  ]);
  if (given.json) printStatus(job);
  process.exitCode = job.outputs.some(({ error }) => error) ? 3 : 0;
}

/** Runs a verb that drives a job, with its progress, its question and its closing summary. */
export async function driven<T extends JobStatus>(
  target: string,
  given: Given,
  verb: (options: RunOptions) => Promise<T>,
): Promise<T> {
  tuneV8();
  const display = new ProgressDisplay();
  const signal = stopSignal(() =>
    display.print([
      "Stopping. Press Ctrl-C again to stop at once, which loses only the replies to live calls under way.",
    ]),
  );
  const confirm = ask && ((report: CheckReport) => (ask as NonNullable<typeof ask>)(question(report)));
  const options = { ...libraryOptions<RunOptions>(given), signal, confirm, onProgress: display.show };
  const job = await verb(options).finally(() => display.print([]));
  display.tell(job);
  display.print(statusLines(job, commandFor(target, given, job), painter(process.stderr)));
  if (given.json) printStatus(job);
  return job;
}

/** Standard output is not shared with rows. */
function printStatus(job: JobStatus): void {
  if (job.outputs.some(({ path }) => path === STANDARD_STREAM)) printLines(process.stderr, [JSON.stringify(job)]);
  else printJson(job);
}

export function question(report: CheckReport): string {
  return `Send ${plural(requestsToSend(report), "request")} (${costOf(report)})?`;
}
