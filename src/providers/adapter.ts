import type { Step } from "../definition/job-schema.ts";
import type { CapParam } from "../definition/output-cap.ts";
import type { Json, JsonObject, JsonText } from "../json/json.ts";
import type { MediaFile } from "../media/media-file.ts";
import type { Findings } from "../problems/problem.ts";
import type { Answer, Details } from "./answer.ts";
import type { Connection, Wiring } from "./connection.ts";
import type { Lane } from "./lane.ts";

export type { Lane };

export type Environment = Record<string, string | undefined>;

/**
 * A provider, as limits, pure functions and a connection. Planning loads this and never the
 * network code, so `connect` imports that when it is called.
 */
export interface Adapter {
  /** For messages: "OpenAI". */
  title: string;
  /** Whether a step that names no provider is clearly this one's. */
  claims(step: Step): boolean;
  /** The base URL that the environment configures. Needs no key. */
  host(environment: Environment): string;
  limits(lane: Lane): Limits;
  /** Warns of, or refuses, a model: not in Batch, shut down, about to be. */
  checkLane(lane: Lane, nowMs: number, findings: Findings): void;
  /**
   * Reports what is wrong with a step whatever the row (its strings are still templates), and
   * returns how to make its requests. Returns nothing when no request can be made.
   */
  compile(step: Step, findings: Findings): Compiled | undefined;
  /** The parameter that a step's `max_output_tokens` is sent as. `compile` finds it among the step's `params`. */
  capParam?(step: Step): CapParam | undefined;
  /** For a provider whose own request files can be run as they are. */
  readyMade?: ReadyMade;
  /** Checks one request, of any shape, and measures it. Runs once per row, so it must be cheap. */
  inspect(body: JsonObject, lane: Lane, findings: Findings): Measure;
  /** The text around the requests of a batch. For a lane and `settings`, its length depends only on the ids' length. */
  framing(lane: Lane, settings: JsonObject): Framing;
  /** Keys in a result line whose values may be base64 media. They are cut out and saved before `interpret`. */
  mediaKeys: string[];
  /** A key in a result line whose value, in base64, is of no use and is not stored. */
  unkeptKey?: string;
  /** Rewrites a result line before it is parsed, to spare work on a part that is only passed on. */
  beforeParsing?(line: string, lane: Lane): string;
  /** Reads one parsed result line. Returns nothing for a line that names no request. Never throws. */
  interpret(line: unknown, lane: Lane): Answer | undefined;
  /** Reads a parsed result line for `show` and `<step>_sources`. Absent if its lines cite nothing. Never throws. */
  details?(line: unknown): Details;
  /** What a clean check cannot know, and the like. Shown under the plan. */
  notes: string[];
  /** Throws a `RowmillError` that names the variable when the key is missing. */
  connect(environment: Environment, wiring: Wiring): Promise<Connection>;
}

export type Mode = NonNullable<Step["mode"]>;

export interface Limits {
  maxRows: number;
  /** Of the framed batch. */
  maxBytes: number;
  /** Sum of `Measure.items` in a batch. */
  maxItems?: number;
  maxOpenBatches?: number;
  maxCreatesPerHour?: number;
  /** For a provider on which a lost create cannot be found by its token. */
  maxUnresolvedCreates?: number;
  /** What the provider's queue limit counts: one model's input tokens, or the account's requests. */
  queueCounts: "tokens" | "requests";
  /** What one item comes back as. Sets the expected size and cost until a batch has been measured. */
  yields: "text" | "image" | "embedding" | "files";
  /** The provider's id in the price list, or "" if it is not listed. Absent for one that reports each request's cost itself. */
  priceList?: string;
  /** The ways in which a request can be sent. The first is the default. */
  modes: Mode[];
  /** A model that runs in Batch may take no live call, so none is sent unasked. */
  mayRefuseLive?: boolean;
  /** It may be one machine, which takes any number of calls and queues them. */
  mayBeSmall?: boolean;
  /** Whether a batch that is cancelled is not known to give what it had finished. */
  mayLoseOnCancel?: boolean;
  /** The shortest prefix that it caches. Absent if it caches none, or we do not know. */
  cacheTokens?: number;
  /** Whether results carry a run id, which then gets a column. */
  runIds?: boolean;
  /** How many bytes take the place of a local image's placeholder, at most. Default: its base64. */
  localImageBytes?: number;
  /** Added to the problem of a request that fits in no batch. */
  tooLargeAdvice: string;
  /** Absent for a host that takes none. */
  pdf?: PdfLimits;
}

/** The limits are on all the PDFs of one request. */
export interface PdfLimits {
  /** What a page is expected to be billed as. */
  pageTokens: number;
  maxPages?: number;
  maxBytes: number;
}

export interface Compiled {
  model: string;
  endpoint: string;
  /** Belongs to the batch and not to a request, so it is no part of a fingerprint. */
  settings: JsonObject;
  /**
   * The request for one row. Its JSON is fingerprinted, so what it returns for given values is
   * a stored format. Return the same object, never changed, for a part that all rows share: it is then written once.
   */
  body(values: StepValues, findings: Findings): JsonObject;
  /** For a provider that must be told what to cache: what is sent in place of `body`. The model reads the same. */
  withCacheMark?(body: JsonObject, values: StepValues, shared: SharedPrefix | undefined): JsonObject;
}

/** Where the text that a step's requests start with ends. It is long enough to be cached. */
export interface SharedPrefix {
  part: "system" | "examples" | "prompt";
  /** The start of that part, or "" for the examples, which are shared whole. */
  text: string;
  /** The same for the same prefix. */
  key: string;
}

/** A step's templates, rendered for a row. A value with no template in it is the same object for every row. */
export interface StepValues {
  system?: string;
  examples?: Example[];
  prompt?: string;
  images: Image[];
  /** PDFs. */
  files?: Image[];
  schema?: JsonObject;
  input?: JsonObject;
  params?: JsonObject;
}

export interface Example {
  prompt: string;
  answer: string;
}

/** An image or a PDF that goes in. */
export type Image =
  | { kind: "url"; url: string }
  | { kind: "file" | "asset"; id: string }
  | {
      kind: "local";
      file: MediaFile;
      /** A JSON string of `prefix` and a mark, which `OutgoingBatch` replaces when the request is sent. */
      placeholder(prefix?: string): JsonText;
    };

export interface ReadyMade {
  /** Whether a file's first record, with a step that has no prompt, makes it a file of requests. */
  recognises(record: Json, step: Step): boolean;
  /** Checks the step and the keys beside `items`, if the file has any. Returns the batches' settings. */
  settings(step: Step, envelope: JsonObject, findings: Findings): JsonObject;
  /** Returns nothing, after reporting why, for a record that cannot be sent. */
  request(record: Json, step: Step, findings: Findings): ReadyRequest | undefined;
  /** Whether results go out as the provider's own result lines and not as a table. */
  resultLines: boolean;
}

export interface ReadyRequest {
  model: string;
  endpoint: string;
  body: JsonObject;
  /** What is stored and sent, where that is `body` with marks for caching. They are no part of its fingerprint. */
  sent?: JsonObject;
  /** The user's own id. It must be unique in the file. */
  id?: string;
  /** The JSON Schema that the request asks its answer to follow. */
  schema?: JsonObject;
  /** The PDFs in the body, if a step put them there. */
  files?: Image[];
}

export interface Measure {
  /** Embedding inputs, or images or choices asked for. At least 1. */
  items: number;
  /** Images and files that go in, whose tokens the body's size says nothing of. */
  attachments: number;
  /** Whether some of those are documents. */
  hasDocuments?: boolean;
  /** Those of a step's PDFs, which `countPages` counts in place of the attachments that they were. */
  pages?: number;
  /** Bytes of the body that are inline media and not text. */
  inlineBytes?: number;
  /** The most output tokens that can be billed, all items together. Absent when nothing bounds them. */
  maxOutputTokens?: number;
  /** The most the request can cost, where the request itself says so. */
  capMicroUsd?: number;
  /** The `Trait`s that the request has, or-ed together. */
  traits?: number;
  /** What one image of the quality and size asked for is expected to be billed as. */
  imageTokens?: number;
  /** The media URLs that the provider would fetch. */
  urls?: string[];
}

export interface Framing {
  open: string;
  before(id: string): string;
  after: string;
  separator: string;
  close: string;
}
