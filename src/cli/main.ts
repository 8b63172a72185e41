#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addEditCommands } from "./edit-commands.ts";
import { addFolderCommands } from "./folder-commands.ts";
import { addJobCommands } from "./job-commands.ts";
import { addServeCommand } from "./serve-command.ts";
import { showError } from "./show-error.ts";
import { addSimulatorCommands } from "./simulator-commands.ts";
import { printJson } from "./terminal.ts";
import { addViewCommands } from "./view-commands.ts";
import { addWorkerCommand } from "./worker-command.ts";

const program = new Command("rowmill")
  .description("Run every row of a spreadsheet through an AI batch API. New here? Try `rowmill demo`.")
  .version(manifest.version)
  .exitOverride();
addJobCommands(program);
addViewCommands(program);
addEditCommands(program);
addFolderCommands(program);
addSimulatorCommands(program);
addServeCommand(program);
addWorkerCommand(program);

// A reader that has gone, as `head` does, is no reason to abandon a job.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const json = process.argv.includes("--json");
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = error instanceof CommanderError ? error.exitCode : showError(error, json);
  if (json && error instanceof CommanderError && error.exitCode !== 0) {
    printJson({ ok: false, error: { code: "invalid_option", message: error.message } });
  }
}
