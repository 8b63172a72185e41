import type { IncomingHttpHeaders } from "node:http";
import type { BubbleOptions } from "./bubble/bubble-options.ts";
import type { Operation, ProviderName } from "./calls.ts";
import type { FaultName } from "./faults/fault-table.ts";
import type { Price } from "./prices.ts";

export interface RequestEvent {
  /** `before`: the whole request has arrived and nothing has changed. `after`: it took effect; no reply has left. */
  phase: "before" | "after";
  provider: ProviderName | "bubble";
  operation: Operation;
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** The parsed body of a JSON call. */
  body: unknown;
  /** Set in the `after` phase. */
  status?: number;
}

interface BatchFacts {
  provider: ProviderName;
  model: string;
  /** Counts the simulator's batches from 0. */
  index: number;
  rows: number;
  inputTokens: number;
}

export type Duration = number | ((batch: BatchFacts) => number);

export interface LiveLimits {
  requestsPerMinute?: number;
  /** A call counts its input, and its output cap if it has one. */
  tokensPerMinute?: number;
  /** A call over this gets a 429 with no Retry-After. */
  atOnce?: number;
  /** How much of a minute's allowance can be used at once. Default: all 60,000. */
  burstMs?: number;
  /** Whether OpenAI's and Anthropic's replies state the first two in their headers. Default true. */
  stated?: boolean;
}

export interface SimulatorOptions {
  /** Default: any free port. */
  port?: number;
  /** Decides ids, the order of result lines and chaos. Answers depend on the prompt alone. Default 1. */
  seed?: number;
  /** The clock, in Unix milliseconds. Progress is worked out from it on demand; no timer runs. */
  now?: () => number;
  /** How long a batch validates. Default 0. */
  validateMs?: Duration;
  /** How long a batch runs. Its rows finish, and are billed, evenly over that time. Default 0. */
  runMs?: Duration;
  /** How long a cancelled batch stays `cancelling`. Default 0. */
  cancelMs?: number;
  /** Input tokens that one account may have queued for a model (OpenAI, Azure, Gemini). Default: no limit. */
  maxQueuedTokens?: number | Record<string, number>;
  /** Requests that one Anthropic account may have queued. Default 200,000. */
  maxQueuedRequests?: number;
  /** Makes Anthropic's keys span workspaces, so that each call must name this one. */
  anthropicWorkspace?: string;
  /** Replaces each provider's limit on the rows of a batch. */
  maxBatchRows?: number;
  /** Replaces each provider's limit on the bytes of a batch. */
  maxBatchBytes?: number;
  /** How long a live call takes, on the real clock. Default 0. */
  liveMs?: number;
  /** The limits on live calls, over all accounts and models. Default: none. */
  liveLimits?: LiveLimits;
  /** The share, 0 to 1, of the requests that find a prefix which is in the cache. Default 0. */
  cacheHitRate?: number;
  /** An app with Bubble's Data API. Default: one with no types. */
  bubble?: BubbleOptions;
  /** Gives that app the type `product`, with this many Things. */
  things?: number;
  /** One wallet for all accounts. Default: bottomless. */
  creditUsd?: number;
  /** Batch prices by model, in place of the built-in ones. */
  prices?: Record<string, Price>;
  /** Further keys, good for any provider. Each is an account of its own. */
  keys?: string[];
  /** Pads each picture to this size. Default: no padding. */
  imageBytes?: number;
  /** Caps each download connection, on the real clock. */
  downloadBytesPerSecond?: number;
  /** `false` keeps no prompts and no body hashes, for benchmarks. Default true. */
  trackPrompts?: boolean;
  /** Ends each plain text answer with ` #1`, ` #2`… for each billing of its prompt. Needs `trackPrompts`. */
  numberAnswers?: boolean;
  /** The chance, 0 to 1, that a call or a batch meets a recoverable fault. A row's chance is a tenth of it. */
  chaos?: number | { rate: number; faults?: readonly FaultName[] };
  /** Awaited before and after each provider call takes effect. */
  onRequest?: (event: RequestEvent) => unknown;
}
