import { type Command, Option } from "commander";
import type { ShowOptions } from "../jobs/commands/show.ts";
import type { CompareOptions } from "../jobs/compare/variants.ts";
import type { CheckReport } from "../jobs/start/check-report.ts";
import * as flags from "./flags.ts";
import { question } from "./job-commands.ts";
import { ProgressDisplay } from "./progress-display.ts";
import { stopSignal } from "./stop-signal.ts";
import { ask, painter, printJson, printLines } from "./terminal.ts";

type Given = Record<string, unknown>;

const { libraryOptions, withFlags, repeated } = flags;
const TARGET = "a job file (.yaml) or a data file";
const EXIT_CODES = { finished: 0, paused: 3, running: 4 };

export function addViewCommands(program: Command): void {
  const showing = program
    .command("show")
    .description("explain one row: what is or will be sent, what came back, its checks, cost and history")
    .argument("<target>", TARGET)
    .requiredOption("--row <key>", "a key, a group, or a row's number such as row:7")
    .option("--step <name>", "only this step")
    .option("--input <file>", "take the row from this file");
  withFlags(showing, flags.stepFlags, flags.readFlags, flags.ledgerFlags, flags.unusedRunFlags).action(showCommand);

  const comparing = program
    .command("compare")
    .description("run several models or prompts on the same rows, without touching the job")
    .argument("<target>", TARGET)
    .option("--step <name>", "the step to compare, if the job has several")
    .option("--model <name>", "a model to try (repeatable, as are the next four)", repeated)
    .option("--prompt <template>", "a prompt to try", repeated)
    .option("--prompt-file <file>", "the same, from a file in the job's folder", repeated)
    .option("--system <template>", "a system prompt to try", repeated)
    .option("--system-file <file>", "the same, from a file in the job's folder", repeated)
    .option("--sample <rows>", "this many rows, spread over the file (default: 20)", flags.wholeNumber)
    .option("--page <file>", "where the page goes (default: <stem>.compare.html)")
    .option("--budget <usd>", "the most this comparison may spend; the job's budget holds too", flags.decimal)
    .option("-y, --yes", "do not ask before spending")
    .option("--live", "use the ordinary endpoint, at its full price");
  withFlags(comparing, flags.sharedRunFlags, flags.waitFlags, flags.ledgerFlags).action(compareCommand);

  const spending = program
    .command("spend")
    .description("list requests, tokens and dollars, of removed jobs too")
    .argument("[target]", "only this job")
    .option("--by <names>", "any of job, step, model and month, with commas between (default: job)")
    .option("--since <date>", "a month or a day in UTC, such as 2026-03 or 2026-03-15")
    .addOption(new Option("--csv", "print CSV on stdout").conflicts("json"));
  withFlags(spending, flags.ledgerFlags).action(spendCommand);
}

async function showCommand(target: string, given: Given): Promise<void> {
  const [{ show }, { rowLines }] = await Promise.all([import("../jobs/commands/show.ts"), import("./show-views.ts")]);
  const row = await show(target, libraryOptions<ShowOptions>(given));
  if (given.json) printJson(row);
  else printLines(process.stdout, rowLines(row, painter(process.stdout)));
}

async function compareCommand(target: string, given: Given): Promise<void> {
  const { compare } = await import("../jobs/commands/compare.ts");
  const { comparisonLines } = await import("./show-views.ts");
  const { model, prompt, promptFile, system, systemFile, ...rest } = given;
  const texts = (inline: unknown = [], files: unknown = []): CompareOptions["prompts"] => [
    ...(inline as string[]),
    ...(files as string[]).map((file) => ({ file })),
  ];
  const display = new ProgressDisplay();
  const comparison = await compare(target, {
    ...libraryOptions<CompareOptions>(rest),
    models: model as string[] | undefined,
    prompts: texts(prompt, promptFile),
    systems: texts(system, systemFile),
    signal: stopSignal(),
    confirm: ask && (async (report: CheckReport) => (await ask?.(question(report))) ?? false),
    onProgress: display.show,
  }).finally(() => display.print([]));
  if (given.json) printJson(comparison);
  else printLines(process.stdout, comparisonLines(comparison, painter(process.stdout), process.stdout.columns || 120));
  process.exitCode = EXIT_CODES[comparison.state];
}

async function spendCommand(target: string | undefined, given: Given): Promise<void> {
  const { spend, spendCsv } = await import("../jobs/commands/spend.ts");
  const { spendLines, unpricedLines } = await import("./show-views.ts");
  const spent = await spend(target, libraryOptions(given));
  if (given.json) return printJson(spent);
  if (given.csv) process.stdout.write(await spendCsv(spent));
  else printLines(process.stdout, spendLines(spent, painter(process.stdout)));
  printLines(given.csv ? process.stderr : process.stdout, unpricedLines(spent));
}
