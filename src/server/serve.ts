import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Selections } from "../cells/selections.ts";
import { allowingOnlyTypes } from "../connectors/bubble/allowed-types.ts";
import { stateOf } from "../jobs/locate-job.ts";
import type { DriveOptions, LedgerOptions } from "../jobs/options.ts";
import { explainFileError } from "../ledger/drivers/storage-errors.ts";
import { openLedger } from "../ledger/open-ledger.ts";
import { advise } from "../problems/remedies.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { allowingOnly } from "../providers/provider-hosts.ts";
import { createApp } from "./app.ts";
import { BackgroundProcess } from "./background/background-process.ts";
import { loadSecrets } from "./secrets.ts";
import type { Settings } from "./service.ts";

export interface ServeOptions
  extends Pick<LedgerOptions, "state" | "environment">,
    Pick<DriveOptions, "pollMs" | "settleMs"> {
  /** Default: 8700. 0 takes any free one. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Where others reach the server, for links to media and feeds. Default: the address that each call came to. */
  publicUrl?: string;
  /** Lets `input_url` and `webhook_url` reach this machine and its network. */
  allowPrivateUrls?: boolean;
  /** The named providers, such as `ollama`, that its jobs may use besides the built-in ones. */
  allowProvider?: string[];
  /** The types of Thing that its jobs may read and write. */
  allowBubble?: string[];
  /** Has the page say that the providers are simulated. */
  simulated?: boolean;
}

export interface Server {
  url: string;
  apiKey: string;
  /** Opens the page, signed in. Absent when the key came from `ROWMILL_API_KEY`. */
  signInUrl: string | undefined;
  /** Answers the calls under way, lets creates under way be answered, and stops. */
  close(): Promise<void>;
}

const DRAIN_MS = 10_000;
/** A caller is better served by a 503 than by a long wait. */
const WAIT_FOR_DATABASE_MS = 5000;

/** Serves the API and the page, and drives their jobs in a child process. */
export async function serve(options: ServeOptions = {}): Promise<Server> {
  const { port = 8700, host = "127.0.0.1", pollMs, settleMs, allowPrivateUrls = false, simulated = false } = options;
  const environment = allowingOnly(
    options.allowProvider ?? [],
    allowingOnlyTypes(options.allowBubble ?? [], options.environment ?? process.env),
  );
  const publicUrl = checkedPublicUrl(options.publicUrl);
  const state = stateOf(options);
  const settings: Settings = { state, environment, pollMs, settleMs, allowPrivateUrls, publicUrl, simulated };
  const ledger = await openLedger(state, environment, WAIT_FOR_DATABASE_MS).catch(explainFileError);
  try {
    const secrets = await loadSecrets(ledger, environment);
    const background = new BackgroundProcess(settings, secrets);
    const app = createApp({
      ledger,
      settings,
      secrets,
      selections: new Selections(ledger),
      nudge: () => background.nudge(),
      isBackgroundAlive: () => background.isAlive,
    });
    // A large upload may take longer than Node allows by default. One that stalls is still cut off.
    const http = createServer({ requestTimeout: 0 }, getRequestListener(app.fetch, { overrideGlobalObjects: false }));
    http.setTimeout(300_000);
    const url = await listen(http, host, port);
    background.start();
    return {
      url,
      apiKey: secrets.apiKey,
      signInUrl: secrets.isKeyStored ? `${publicUrl ?? url}/#key=${secrets.apiKey}` : undefined,
      async close(): Promise<void> {
        await Promise.all([drain(http), background.stop()]);
        await ledger.close();
      },
    };
  } catch (error) {
    await ledger.close();
    throw error;
  }
}

async function listen(http: HttpServer, host: string, port: number): Promise<string> {
  try {
    await once(http.listen(port, host), "listening");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const fact = code === "EADDRINUSE" ? "is in use" : `cannot be listened on (${code})`;
    throw new RowmillError("cannot_listen", advise(`Port ${port} of ${host} ${fact}.`, "choose_port"));
  }
  const shown = ["0.0.0.0", "::"].includes(host) ? "127.0.0.1" : isIPv6(host) ? `[${host}]` : host;
  return `http://${shown}:${(http.address() as AddressInfo).port}`;
}

async function drain(http: HttpServer): Promise<void> {
  const idle = setInterval(() => http.closeIdleConnections(), 50);
  const deadline = setTimeout(() => http.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => http.close(resolve));
  clearInterval(idle);
  clearTimeout(deadline);
}

function checkedPublicUrl(url: string | undefined): string | undefined {
  if (!url) return undefined;
  if (/^https?:\/\/[^@?#]+$/i.test(url) && URL.canParse(url)) return new URL(url).href.replace(/\/+$/, "");
  throw new RowmillError("invalid_option", "The public URL must be like https://rowmill.example.com, with no query.");
}
