import type { Command } from "commander";
import type { ImportOptions, PinOptions } from "../jobs/commands/edits.ts";
import type { SheetChanges } from "../jobs/decisions/import-sheet.ts";
import type { PinnedCell } from "../jobs/decisions/list-pins.ts";
import type { JobStatus } from "../jobs/job-status.ts";
import { formatCount, plural } from "../problems/format-amounts.ts";
import { commandFor } from "./command-for.ts";
import * as flags from "./flags.ts";
import { findingLines } from "./show-report.ts";
import { statusLines } from "./show-status.ts";
import { ask, inert, painter, printJson, printLines } from "./terminal.ts";

type Given = Record<string, unknown>;

const TARGET = "a job file (.yaml) or a data file";
const EDITS_SHOWN = 20;
const CHARACTERS_SHOWN = 100;
/** How much of what two texts share is shown before the first difference. */
const CONTEXT_CHARACTERS = 30;
const CHANGES: Record<PinnedCell["changed"], string> = {
  row: "stale, as its row has changed",
  files: "stale, as its row's files have changed",
  inputs: "stale, as a result that it reads has changed",
  fields: "stale, as its step has a new field",
  "": "current",
};

/** What was done, and why other cells were left as they were. */
const OUTCOMES = {
  approve: ["Approved", "either not done, or approved already"],
  undo: ["Took back the approval of", "no approval to take back"],
  restore: ["Restored", "no earlier value"],
};

export function addEditCommands(program: Command): void {
  const command = (name: string, summary: string, ...groups: flags.Flags[]): Command =>
    flags
      .withFlags(program.command(name).description(summary), ...groups, flags.ledgerFlags, flags.unusedRunFlags)
      .argument("<target>", TARGET);
  const importFlags: flags.Flags = (own) =>
    own
      .option("-y, --yes", "pin the changes without asking")
      .option("--dry-run", "only show the changes")
      .option("--as-is", "take a value that its cell has had before for an edit too");
  const choiceFlags: flags.Flags = (own) =>
    own
      .option(
        "--rows <keys>",
        "keys, groups, row numbers such as row:7,12-20, or @FILE for the keys in a file",
        flags.repeated,
      )
      .option("--all", "every row")
      .option("--stale", "only the cells that are stale")
      .option("--step <name>", "only this step");

  command(
    "import",
    "take the results that a person changed in an output as edits, and pin them",
    importFlags,
    flags.readFlags,
  )
    .argument("<file>", "the edited table, as XLSX or CSV")
    .action(importCommand);
  command("approve", "pin cells to the values that they show", choiceFlags, (own) =>
    own.option("--undo", "take the approvals back"),
  ).action((target: string, given: Given) => pinCommand("approve", target, given));
  command("restore", "pin cells to the values that they had before", choiceFlags, (own) =>
    own.option("--dry-run", "only show the changes"),
  ).action((target: string, given: Given) => pinCommand("restore", target, given));
  command("edits", "list the stale cells, and the edits that have no row", (own) =>
    own.option("--all", "list every pinned cell"),
  ).action(editsCommand);
}

async function importCommand(target: string, file: string, given: Given): Promise<void> {
  const { importEdits } = await import("../jobs/commands/edits.ts");
  const imported = await importEdits(target, file, {
    ...flags.libraryOptions<ImportOptions>(given),
    onFound: (changes) => printLines(process.stderr, changeLines(changes)),
    confirm: ask && (({ edits }) => (ask as NonNullable<typeof ask>)(`Pin ${plural(edits.length, "edit")}?`)),
  });
  const { cells, status, warnings } = imported;
  if (cells > 0) tell(`Pinned ${plural(cells, "cell")}.`, target, given, status);
  else printLines(process.stderr, ["Nothing was pinned."]);
  if (given.json) printJson(imported);
  const isLeftOut = warnings.some(({ code }) => ["unknown_row", "ambiguous_row", "stale_edit"].includes(code));
  process.exitCode = status.outputs.some(({ error }) => error) ? 3 : isLeftOut ? 2 : 0;
}

async function pinCommand(verb: "approve" | "restore", target: string, given: Given): Promise<void> {
  const pinned = await (await import("../jobs/commands/edits.ts"))[verb](
    target,
    flags.libraryOptions<PinOptions>(given),
  );
  const { cells, unchanged, differing, status, changes } = pinned;
  const [done, why] = OUTCOMES[given.undo ? "undo" : verb];
  const left = [
    unchanged > differing ? ` ${plural(unchanged - differing, "cell")} did not change: ${why}.` : "",
    differing > 0
      ? ` Not approved, since the file shows another value: ${formatCount(differing)}. If you corrected those, import the file first.`
      : "",
  ].join("");
  const summary = `${changes ? "This would restore" : done} ${plural(changes?.length ?? cells, "cell")}.${left}`;
  if (changes)
    printLines(process.stderr, differenceLines(changes.map((change) => ({ ...change, column: change.step }))));
  if (cells > 0) tell(summary, target, given, status);
  else printLines(process.stderr, [summary]);
  if (given.json) printJson(pinned);
  process.exitCode = status.outputs.some(({ error }) => error) ? 3 : 0;
}

async function editsCommand(target: string, given: Given): Promise<void> {
  const pins = await (await import("../jobs/commands/edits.ts")).edits(target, flags.libraryOptions(given));
  const lines = pins.map(({ key, step, kind, state, changed, value }) =>
    inert(
      `${key}  ${step}  ${kind}, ${state === "without_row" ? "without a row" : CHANGES[changed]}: ${cut(value, 0)}`,
    ),
  );
  const none = given.all ? "No cell is pinned." : "No cell is stale, and every edit has its row.";
  if (given.json) printJson({ pins });
  else printLines(process.stdout, lines.length > 0 ? lines : [none]);
  process.exitCode = pins.some(({ state }) => state === "stale") ? 2 : 0;
}

function tell(summary: string, target: string, given: Given, status: JobStatus): void {
  printLines(process.stderr, [
    summary,
    ...statusLines(status, commandFor(target, given, status), painter(process.stderr)),
  ]);
}

function changeLines({ rows, edits, warnings }: SheetChanges): string[] {
  return [
    ...findingLines(warnings, "warning", painter(process.stderr)),
    `${plural(edits.length, "edit")} in ${plural(rows, "row")}`,
    ...differenceLines(edits),
  ];
}

function differenceLines(edits: SheetChanges["edits"]): string[] {
  const paint = painter(process.stderr);
  const shown = edits.slice(0, EDITS_SHOWN).flatMap(({ row, key, column, before, after }) => {
    let same = 0;
    while (same < before.length && before[same] === after[same]) same++;
    const from = Math.max(before.length, after.length) > CHARACTERS_SHOWN ? Math.max(0, same - CONTEXT_CHARACTERS) : 0;
    return [
      inert(`  row ${row}${key && ` (${key})`}, ${column}`),
      paint("red", `    - ${inert(cut(before, from))}`),
      paint("green", `    + ${inert(cut(after, from))}`),
    ];
  });
  return [
    ...shown,
    ...(edits.length > EDITS_SHOWN
      ? [`  and ${formatCount(edits.length - EDITS_SHOWN)} more, which --json lists`]
      : []),
  ];
}

function cut(text: string, from: number): string {
  const part = text.slice(from, from + CHARACTERS_SHOWN).toWellFormed();
  return `${from > 0 ? "…" : ""}${part}${from + CHARACTERS_SHOWN < text.length ? "…" : ""}`;
}
