/** What one result line means for its request. */
export interface Answer {
  /** The id that the request was sent under. */
  id: string;
  outcome: Outcome;
  /** Unless done: a stable code, ours or the provider's, and one sentence. */
  code?: string;
  message?: string;
  /** The text, or JSON for a structured answer, an embedding or tool calls. */
  text?: string;
  /**
   * In order. A value that was under one of the adapter's `mediaKeys` is passed on as found; the
   * engine has put a reference to the saved file there, or fails the row if it was no image.
   */
  media?: ({ data: string } | { url: string })[];
  /** The text is tool calls, which no schema of the answer describes. */
  isToolCall?: boolean;
  runId?: string;
  /** What was billed, whatever the outcome. */
  usage?: Usage;
  /** From a provider that reports money and not tokens. */
  costMicroUsd?: number;
}

/** What a result line holds that only a person asks for. Collection does not read it. */
export interface Details {
  /** All that the model wrote, even if it was then cut off or stopped. */
  text: string;
  citations: Citation[];
}

/** Either may be empty: a file has no URL. */
export interface Citation {
  url: string;
  title: string;
}

export type Outcome =
  /** Usable, as far as the adapter can tell. Its media and its schema are checked later. */
  | "done"
  /** The request's own fault, or an unusable answer. Only `retry` pays for it again. */
  | "failed"
  /** The provider's fault. It goes again, and this try counts. */
  | "again"
  /** Never ran: expired or rate limited. It goes again, and this try does not count. */
  | "unrun"
  /** Never ran, because someone cancelled it. */
  | "cancelled"
  /** Never ran, and nothing will until a person acts: `out_of_credit` or `bad_key`. */
  | "blocked";

export interface Usage {
  /** All input, the cached and image tokens included. */
  inputTokens: number;
  /** All output, reasoning and image tokens included. */
  outputTokens: number;
  cachedInputTokens?: number;
  cacheWriteTokens?: number;
  /** Of the cache writes, those that are kept for an hour. */
  hourCacheWriteTokens?: number;
  imageInputTokens?: number;
  imageOutputTokens?: number;
  /** The service tier that the reply names. It sets the price of a live call only. */
  tier?: string;
  tools?: ToolUsage;
}

/** What the provider's own tools used, besides the model's tokens. */
export interface ToolUsage {
  webSearches?: number;
  fileSearches?: number;
  /** The tokens of the model that draws for the image tool. */
  imageInputTokens?: number;
  imageOutputTokens?: number;
}
