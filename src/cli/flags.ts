import { type Command, InvalidArgumentError, Option } from "commander";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function durationMs(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)$/.exec(text === "0" ? "0s" : text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Write a number and a unit, such as 200ms, 30s, 5m or 2h.");
  return Math.round(Number(amount) * (UNIT_MS[unit] as number));
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Write a whole number.");
  return Number(text);
}

export function decimal(text: string): number {
  if (!/^\$?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(text))
    throw new InvalidArgumentError("Write a number with no grouping, such as 200 or 12.50.");
  return Number(text.replace("$", ""));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Adds a group of flags to a command. */
export type Flags = (command: Command) => unknown;

export function withFlags(command: Command, ...groups: Flags[]): Command {
  for (const add of groups) add(command);
  return command;
}

const stateFlag: Flags = (command) =>
  command.option(
    "--state <dir|url>",
    "the ledger: a folder or postgres://… (default: ROWMILL_STATE, else .rowmill beside the target)",
  );

export const jsonFlag: Flags = (command) => command.option("--json", "print one JSON object on stdout");

export const ledgerFlags: Flags = (command) =>
  withFlags(command.optionsGroup("Ledger:"), stateFlag, jsonFlag).option(
    "--name <name>",
    "the job's name in the ledger (default: the job's own name, else the target's file name)",
  );

export const readFlags: Flags = (command) =>
  command
    .optionsGroup("Reading (each overrides what is detected):")
    .option("--encoding <name>", "such as utf-8 or windows-1252")
    .option("--delimiter <character>", "such as ; or tab")
    .option("--sheet <name>", "the sheet of a workbook")
    .option("--header-row <number>", "the row that holds the column names", wholeNumber);

export const stepFlags: Flags = (command) =>
  command
    .optionsGroup("The step (with a job file, these override it):")
    .option(
      "--provider <name>",
      "openai, azure, sume, anthropic, gemini, or another server's name, such as ollama (default: from the model's name)",
    )
    .option("--kind <kind>", "text (default), image or embedding")
    .option("--model <name>", "such as gpt-6-luna")
    .option("--prompt <template>", "such as 'Write a title for {{Product name}}'")
    .option("--system <template>", "the system prompt")
    .addOption(new Option("--prompt-file <file>", "the prompt, from a file in the job's folder").conflicts("prompt"))
    .addOption(new Option("--system-file <file>", "the same for the system prompt").conflicts("system"))
    .option("--schema <file>", "a JSON Schema; each top-level field becomes a column")
    .option("--image <template>", "an input image: a URL, a path, file:ID or asset:ID (repeatable)", repeated)
    .option("--format <handle/slug>", "a Sume Format")
    .option("--set <key=value>", "any step key, such as max_output_tokens=800 (repeatable)", repeated)
    .option("--key <column>", "the column that identifies a row (repeatable)", repeated);

export const spendFlags: Flags = (command) =>
  command
    .optionsGroup("Spending:")
    .option("--budget <usd>", "the most this job may spend over all its runs; it is remembered", decimal)
    .option("-y, --yes", "do not ask before spending")
    .option("--live", "use the ordinary endpoint, at its full price")
    .option(
      "--deadline <when>",
      "finish by then, sending live what Batch will not return in time: 6h, 17:30, an ISO time, or none",
    )
    .option("--no-pilot", "do not send a few requests ahead of a large new step")
    .option("--skip-invalid", "run the good rows; the bad ones come out as invalid");

export const scopeFlags: Flags = (command) =>
  command
    .option("--sample <rows>", "only this many rows, spread over the file", wholeNumber)
    .option(
      "--input <source>",
      "run the same job on the rows of this file, URL or bubble:TYPE, or - for standard input",
    )
    .option("--keep-done", "keep the done cells of a step that has changed; it then serves new and changed rows")
    .option("--urls", "also try each media URL");

export const outputFlags: Flags = (command) =>
  command
    .optionsGroup("Output:")
    .option(
      "--out <file>",
      "the extension picks the format, and - is standard output (repeatable; default: <stem>.out.<ext>)",
      repeated,
    )
    .option("--raw-cells", "do not guard cells that a spreadsheet would run as formulas")
    .option("--allow-shrink", "go on even if a feed, or an input that is fetched, loses a large share of its rows");

export const paceFlags: Flags = (command) =>
  command
    .optionsGroup("Waiting:")
    .option("--poll <duration>", "a fixed wait, such as 200ms, in place of every adaptive one", durationMs)
    .option(
      "--settle <duration>",
      "how long an unanswered create must stay unlisted before it is sent again (default: 5m)",
      durationMs,
    );

export const waitFlags: Flags = (command) =>
  withFlags(command, paceFlags).option("--no-wait", "do what can be done now and exit, for cron and CI");

/** Lets a command take, and ignore, the flags of `run` that it lacks, so that one command line serves with any verb. */
export const unusedRunFlags: Flags = (command) => {
  const all = withFlags(command.createCommand(), stepFlags, readFlags, spendFlags, scopeFlags, outputFlags, waitFlags);
  // Each keeps its parser, since `show` and `retry` compare some of them with those of the last run.
  for (const option of all.options) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option.hideHelp());
  }
};

/** The flags that describe a job, less those that the command has in a form of its own. */
export const sharedRunFlags: Flags = (command) => {
  command.optionsGroup("For all variants:").option("--input <file>", "take the rows from this file");
  for (const option of withFlags(command.createCommand(), stepFlags, readFlags).options) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  }
};

/** The library's names for what commander parsed. */
export function libraryOptions<T>(given: Record<string, unknown>): T {
  const { image, budget, poll, settle, promptFile, systemFile, ...same } = given;
  if (promptFile !== undefined) same.prompt = { file: promptFile };
  if (systemFile !== undefined) same.system = { file: systemFile };
  return { ...same, images: image, budgetUsd: budget, pollMs: poll, settleMs: settle } as T;
}
