import { once } from "node:events";
import type { Command } from "commander";
import type { ServeOptions } from "../server/serve.ts";
import { jsonFlag, libraryOptions, paceFlags, repeated, wholeNumber, withFlags } from "./flags.ts";
import { stopSignal } from "./stop-signal.ts";
import { printJson, printLines } from "./terminal.ts";

export function addServeCommand(program: Command): void {
  const serve = program
    .command("serve")
    .description("serve the HTTP API and its page, and drive their jobs in the background")
    .option("--port <number>", "default: 8700; 0 takes any free one", wholeNumber)
    .option("--host <address>", "default: 127.0.0.1; 0.0.0.0 listens on every address")
    .option("--public-url <url>", "where others reach the server, for links to media and feeds")
    .option("--allow-private-urls", "let input_url and webhook_url reach this machine and its network")
    .option("--allow-provider <name>", "let jobs use this named provider, such as ollama (repeatable)", repeated)
    .option("--allow-bubble <type>", "let jobs read and write this type of Thing (repeatable)", repeated)
    .option("--state <dir|url>", "the ledger: a folder or postgres://… (default: ROWMILL_STATE, else ./.rowmill)");
  withFlags(serve, jsonFlag, paceFlags).action((given) => serveUntilStopped(libraryOptions(given), given.json));
}

/** `whileUp` runs once the server listens, and is told when to stop. */
export async function serveUntilStopped(
  options: ServeOptions,
  json: boolean | undefined,
  whileUp?: (signal: AbortSignal, pageUrl: string) => Promise<unknown>,
): Promise<void> {
  const signal = stopSignal(() => printLines(process.stderr, ["Stopping. Jobs carry on at the next start."]));
  const stopped = once(signal, "abort");
  const { url, signInUrl, close } = await (await import("../server/serve.ts")).serve(options);
  if (json) printJson({ url, sign_in_url: signInUrl ?? "" });
  printLines(process.stderr, [
    `rowmill is listening on ${url}. Ctrl-C stops it.`,
    signInUrl
      ? `Sign in at ${signInUrl}\nThe key in that link is also the API's bearer token.`
      : "Calls and the page need the key in ROWMILL_API_KEY.",
  ]);
  await Promise.all([stopped, whileUp?.(signal, signInUrl ?? url)]).finally(close);
}
