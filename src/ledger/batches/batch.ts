import type { Json, JsonObject } from "../../json/json.ts";
import type { Advice } from "../../problems/remedies.ts";
import type { Refusal } from "../../providers/refusal.ts";

export type BatchState =
  /** Its rows are claimed and its cost reserved. Nothing has left this machine. */
  | "planned"
  /** Uploaded. A crash before this leaves a harmless file at the provider. */
  | "prepared"
  /**
   * Committed before the create goes out. Whoever finds it so does not know the outcome, and looks it up.
   * A live batch stays so while its calls are made, and whoever finds it so settles it from its journal.
   */
  | "submitting"
  /** The provider has it. Polled until it ends. */
  | "accepted"
  /** Its results wait at the provider. A crash while collecting only repeats the download. */
  | "ended"
  /** Its answers are durable here, and its rows and cost are settled. */
  | "collected"
  /** It never ran: refused, or withdrawn before it was sent. Its rows are settled. */
  | "released"
  /** Its create went unanswered and two listings did not show it. Its rows are free; it is watched for a twin. */
  | "abandoned";

export const UNSENT_STATES: BatchState[] = ["planned", "prepared"];
/** An open batch holds its rows, its reservation and its room in the queue. */
export const OPEN_STATES: BatchState[] = [...UNSENT_STATES, "submitting", "accepted", "ended"];

export interface Batch {
  /** Also the id of its manifest. */
  id: number;
  job: string;
  token: string;
  queue: string;
  /** A hash of the step that made it. What is measured is kept by definition. */
  definition: string;
  spec: BatchSpec;
  live: boolean;
  pilot: boolean;
  /** A second batch from one create. It is cancelled, and collected for what it cost. */
  twin: boolean;
  /** We asked for it to stop, so its cancelled rows are no surprise. */
  cancelling: boolean;
  state: BatchState;
  stateSinceMs: number;
  version: number;
  /** Absent when it has nothing left to do, or is parked until a person acts. */
  nextAtMs: number | undefined;
  remoteId: string | undefined;
  submittedAtMs: number | undefined;
  notes: BatchNotes;
  requests: number;
  /** In the unit that the provider's queue counts. */
  queueLoad: number;
  reservedMicroUsd: number;
  costMicroUsd: number;
  done: number;
  failed: number;
}

/** All that sending and collecting need besides the manifest, so that an open batch outlives its plan. */
export interface BatchSpec {
  step: string;
  lane: { provider: string; host: string; model: string; endpoint: string };
  settings: JsonObject;
  price: Price | undefined;
  bytes: number;
  items: number;
  estimatedTokens: number;
  /** See `settingsDigest`. Format 1 has none. */
  settingsDigest?: string;
  /** For live calls whose cost has no bound, so that what they reserve is only an estimate. */
  isUnbounded?: boolean;
  /** For a live batch. Format 1 has none, and its live batches are of one call. */
  calls?: LiveSpec;
  /** Whether its requests go without their marks for caching, which would not pay. */
  isUncached?: boolean;
}

export interface LiveSpec {
  mostAtOnce: number;
  /** Whether its step names that number. */
  isExact?: boolean;
  /** The most that one of its calls reserves. */
  dearestMicroUsd: number;
  isFlex?: boolean;
  /** Its step runs in Batch, and is sent there if the provider refuses these calls. */
  isUnasked?: boolean;
}

/** USD per million tokens, which is micro-USD per token. The last tier that the input passes applies. */
export type Price = [Rates, ...(Rates & { aboveInputTokens: number })[]];

/** Those of Batch. What is optional here, format 1 did not store. */
export interface Rates extends TokenRates {
  live?: Record<LiveTier, TokenRates>;
  /** Micro-USD for one of each, in Batch or not. */
  fees?: { webSearches: number; fileSearches: number; imageInputTokens: number; imageOutputTokens: number };
  /** The model's context window. */
  contextTokens?: number;
  /** These are a step's own rates, and far under those that the list has for its model. */
  isUnderList?: boolean;
}

export type LiveTier = "standard" | "flex" | "priority";

export interface TokenRates {
  input: number;
  output: number;
  cachedInput: number;
  cacheWrite: number;
  hourCacheWrite?: number;
  imageInput: number;
  imageOutput: number;
}

/** What a batch's tasks leave for each other. */
export interface BatchNotes {
  prepared?: Json;
  /** The credentials that it was uploaded and sent with. */
  account?: string;
  /** The load of the queue's sent batches when this one was sent. */
  queuedAhead?: number;
  /** When a listing first did not show it. */
  absentSinceMs?: number;
  /** For an abandoned batch: the job is ending, so the next look is the last. */
  lastLook?: boolean;
  admitted?: boolean;
  phase?: string;
  phaseSinceMs?: number;
  finished?: number;
  /** A live batch's calls go in order. This many may have left, and of those the provider turned away the `refused` slots. */
  begun?: number;
  refused?: number[];
  cancelSent?: boolean;
  ended?: {
    how: "completed" | "expired" | "cancelled";
    files: Json;
    succeeded: number | undefined;
    collectByMs?: number;
    refusal?: Refusal;
  };
  /** Collections that came up short, and how many lines the latest had. */
  shortLooks?: { count: number; lines: number; sinceMs: number };
  /** Why it was last parked. */
  parkedFor?: Advice & { reason: string };
  /** The current run of failed calls. */
  trouble?: { count: number; sinceMs: number; message: string; isGone: boolean };
}

/** What a settled batch did. */
export interface BatchTally {
  costMicroUsd: number;
  done: number;
  failed: number;
  again: number;
  /** Requests that reported usage or cost, and of those the ones with no known price. */
  billed: number;
  unpriced: number;
  /** The rest describe the billed requests. */
  billedItems: number;
  estimatedTokens: number;
  inputTokens: number;
  outputTokens: number;
  resultBytes: number;
  /** The part of the cost that is for tools. */
  feesMicroUsd: number;
  /** Of the input, what was read from the cache and written to it. */
  cachedTokens: number;
  cacheWriteTokens: number;
}

export const NO_TALLY: Readonly<BatchTally> = {
  costMicroUsd: 0,
  done: 0,
  failed: 0,
  again: 0,
  billed: 0,
  unpriced: 0,
  billedItems: 0,
  estimatedTokens: 0,
  inputTokens: 0,
  outputTokens: 0,
  resultBytes: 0,
  feesMicroUsd: 0,
  cachedTokens: 0,
  cacheWriteTokens: 0,
};

/** The shortest that any provider keeps results, counted from the create. */
const RETENTION_MS = 29 * 24 * 3_600_000;

/** When the provider may drop a sent batch's results. */
export function collectByMs({ notes, submittedAtMs = 0 }: Batch): number {
  return notes.ended?.collectByMs ?? submittedAtMs + RETENTION_MS;
}
