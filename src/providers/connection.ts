import type { Json, JsonObject } from "../json/json.ts";
import type { MediaFile } from "../media/media-file.ts";
import type { RateLimit } from "./calls/rate-limits.ts";
import type { Lane } from "./lane.ts";
import type { Refusal } from "./refusal.ts";

/**
 * The calls to a provider. None retries: the engine decides what is safe to repeat. Each throws
 * `Refused` for a definite no and `UnknownReply` to fail closed. Any other error from a read
 * means "try later", and from `create` it means that the outcome is unknown.
 */
export interface Connection {
  /** A hash that tells one account's credentials from another's. */
  account: string;
  /** Takes the key out of text that a provider may have echoed it in. */
  redact(text: string): string;
  /** Free and safe to repeat: uploads. What it returns is stored as `prepared`. */
  prepare(batch: OutgoingBatch): Promise<Json>;
  /** The call that spends. Returns the provider's id for the batch. */
  create(batch: OutgoingBatch, prepared: Json, lastCheck: LastCheck): Promise<string>;
  /** Looks for the batches that creates of `batch` made, through the whole listing. */
  recover(batch: SentBatch, isKnown: (remoteId: string) => Promise<boolean>): Promise<Recovery>;
  poll(batch: SentBatch, remoteId: string): Promise<Progress>;
  /** The result files, as JSON Lines. A file that proves not to be whole throws. */
  results(batch: SentBatch, remoteId: string, files: Json): AsyncIterable<AsyncIterable<Buffer>>;
  /** Stops what can be stopped. Called again with each poll until it returns true. */
  cancel(batch: SentBatch, remoteId: string): Promise<boolean>;
  /** Removes what `prepare` uploaded. Called only once nothing needs it. */
  cleanup?(batch: SentBatch): Promise<void>;
  /** Sends one request to the ordinary endpoint. It alone never throws. */
  live?(call: LiveCall): Promise<LiveReply>;
}

export interface LiveCall {
  id: string;
  lane: Lane;
  body: Buffer;
  /** Asks for the slower tier that has Batch's price. */
  isFlex: boolean;
}

export type LiveReply =
  /** A result line for `interpret`, with its newline: an answer, the request's own error, or a fault of the provider. */
  | { kind: "line" | "fault"; line: Buffer; limits: RateLimit[] }
  /** It did not run. Any refusal but `wait` and `blocked` is of this request alone. */
  | { kind: "refused"; refusal: Refusal; limits: RateLimit[] }
  /** It may have been billed. */
  | { kind: "lost"; message: string };

/** Awaited just before the last bytes of a spending call leave. If it throws, they never do. */
export type LastCheck = () => Promise<void>;

export interface Wiring {
  /** Ends the connection's calls. */
  signal: AbortSignal;
  /** Gives what `make` gave the first time that this account used `key`. Survives restarts. */
  once(key: string, make: () => Promise<string>): Promise<string>;
}

interface BatchIdentity {
  /** Unique to this batch, and matches `[a-z0-9]{16}`. */
  token: string;
  lane: Lane;
  count: number;
}

export interface OutgoingBatch extends BatchIdentity {
  settings: JsonObject;
  /** The length of `framed()`, when local images go as base64. */
  bytes: number;
  /** The framed requests. `imageText` gives what stands for a local image; the default is its base64. */
  framed(imageText?: (file: MediaFile, read: () => Promise<Buffer>) => Promise<string>): AsyncIterable<Buffer>;

  /** Stores bytes durably with the batch, for a provider that must be sent the very same ones again. */
  keep(bytes: Buffer): Promise<void>;
  kept(): Promise<Buffer>;
}

export interface SentBatch extends BatchIdentity {
  prepared: Json;
  /** When the first create went out, by our clock. */
  submittedAtMs: number;
}

export type Recovery =
  /** Proven ours. More than one id means twins. */
  | { kind: "found"; remoteIds: string[] }
  /** Batches that may be ours, and cannot be proven until they end. */
  | { kind: "candidates" }
  | { kind: "absent" }
  /** Creates are idempotent: calling `create` again within this time of the first is the lookup. */
  | { kind: "replay"; withinMs: number };

export type Progress =
  | {
      state: "running";
      /** The provider's own word, such as `finalizing`. */
      phase: string;
      /** False while the batch could still be refused for the queue's limit. */
      admitted: boolean;
      /** For display only. */
      finished: number;
      pollAfterMs?: number;
    }
  /** Failed as a whole, before any request ran. */
  | { state: "refused"; refusal: Refusal }
  | {
      state: "ended";
      /** Says what a request with no line means: a fault, never run, or cancelled. */
      how: "completed" | "expired" | "cancelled";
      /** Passed to `results`. */
      files: Json;
      /** How many requests the provider says succeeded, if it says. Only ever a reason to look again. */
      succeeded: number | undefined;
      /** When the provider drops the results, if it says. */
      collectByMs?: number;
      /** For a batch that failed as a whole, and yet names results. It stands for the requests that they lack. */
      refusal?: Refusal;
    };
