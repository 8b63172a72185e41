import type { Operation, ProviderName } from "../calls.ts";

/** Where a fault strikes: a call, a new batch as it is admitted or runs, one row as it is checked, or as it runs. */
export type FaultSite = Operation | "admission" | "batch" | "item" | "row";

interface FaultKind {
  sites: readonly FaultSite[];
  description: string;
  /** A careful client gets past it unaided and pays nothing twice. Chaos draws from these. */
  recoverable?: true;
  /** Default: all. */
  providers?: readonly ProviderName[];
  /** The kind of row that it can strike. Default: all. */
  rowKind?: "text" | "image";
}

const OPENAI = ["openai", "azure", "groq"] as const;
const WITH_FILES = [...OPENAI, "gemini"] as const;
const WITH_LINES = [...WITH_FILES, "anthropic"] as const;
const KEYED_CALLS = ["create", "read", "list", "cancel", "download", "live"] as const;
const recoverable = { recoverable: true } as const;

function fault(
  sites: FaultSite | readonly FaultSite[],
  description: string,
  traits: Omit<FaultKind, "sites" | "description"> = {},
): FaultKind {
  return { sites: typeof sites === "string" ? [sites] : sites, description, ...traits };
}

// biome-ignore format: one fault a line
export const FAULTS = {
  create_reply_lost: fault("create", "The batch is made, then the connection is reset.", recoverable),
  create_request_lost: fault("create", "The connection is reset and no batch is made.", recoverable),
  create_reply_hangs: fault("create", "The batch is made and no reply ever comes."),
  create_error_after: fault("create", "The batch is made, but the reply is a 500.", recoverable),
  create_error_before: fault("create", "The reply is a 500 and no batch is made.", recoverable),
  create_reply_garbage: fault("create", "The batch is made, but the reply is a 200 with a proxy's HTML.", { ...recoverable, providers: WITH_LINES }),
  unknown_reply_shape: fault(["create", "read"], "The call takes effect, but its JSON has a shape never seen before."),
  rate_limited: fault(KEYED_CALLS, "429 with Retry-After; the call has no effect.", recoverable),
  key_rejected: fault(KEYED_CALLS, "401 for a good key."),
  key_restricted: fault("create", "403 open_key_route_not_allowed.", { providers: ["sume"] }),
  out_of_credit: fault(["create", "live"], "The provider's billing refusal, whatever the wallet holds."),
  billing_hard_limit: fault(["create", "live"], "400 billing_hard_limit_reached.", { providers: OPENAI }),
  create_refused: fault("create", "400 with a code and words never seen before; no batch is made."),
  file_not_found: fault("create", "400 that cannot find the input file, with param file_id, though the file exists.", { providers: OPENAI }),
  organization_on_hold: fault(["create", "live"], "400 with that details.error_code.", { providers: ["anthropic"] }),
  contract_spend_limit_reached: fault(["create", "live"], "429 with that details.error_code.", { providers: ["anthropic"] }),
  too_many_json_values: fault("create", "400 with details.error_code request_json_values_limit_exceeded.", { providers: ["anthropic"] }),
  route_missing: fault(["create", "read"], "404 not_found, as for a route that does not exist.", { providers: ["sume"] }),
  upload_reply_lost: fault("upload", "The file is stored, then the connection is reset.", recoverable),
  upload_error: fault("upload", "An upload gets a 500.", recoverable),
  list_error: fault("list", "A listing gets a 500.", recoverable),
  read_error: fault("read", "A read of a batch gets a 500.", recoverable),
  read_not_found: fault("read", "A read of a batch that exists gets a 404.", recoverable),
  cancel_error: fault("cancel", "A cancel gets a 500 and has no effect.", recoverable),
  delete_error: fault("delete", "A delete gets a 500 and has no effect.", recoverable),
  download_error: fault(["download", "media"], "A download gets a 500.", recoverable),
  download_not_found: fault("download", "A download of results that exist gets a 404.", recoverable),
  download_cut: fault(["download", "media"], "The connection closes at half of Content-Length.", recoverable),
  download_ends_early: fault("download", "A chunked download ends cleanly halfway, between two lines.", recoverable),
  download_ends_mid_line: fault("download", "A chunked download ends cleanly halfway, inside a line.", recoverable),
  media_expired: fault("media", "A media URL answers 403 with an XML AuthenticationFailed."),
  live_reply_lost: fault("live", "A live call is billed, then the connection is reset."),

  too_large: fault("admission", "413 for a batch within the limits: at upload if there is one, else at create."),
  queue_refused: fault("admission", "The queue limit fires although there is room.", recoverable),
  upload_vanished: fault("admission", "The input file is gone by the time of the create.", { ...recoverable, providers: WITH_FILES }),
  batch_failed: fault("admission", "The batch fails as a whole with a server error and no line number.", { ...recoverable, providers: WITH_FILES }),
  batch_file_not_found: fault("admission", "The batch fails as invalid_request with no line: it cannot find its file, which exists.", { providers: OPENAI }),
  row_refused_unnamed: fault("item", "Any batch that holds the request is refused as invalid, with no line or index.", { providers: [...OPENAI, "anthropic"] }),
  batch_failed_at_line: fault("item", "Validation names one line, and does so whenever that request is sent.", { providers: OPENAI }),

  batch_hidden: fault("batch", "The new batch is left out of one listing, or of all for forMs.", { ...recoverable, providers: WITH_LINES }),
  batch_expired: fault("batch", "The batch expires with half of its rows done; on Gemini, with no results.", { ...recoverable, providers: WITH_LINES }),
  batch_expired_empty: fault("batch", "The batch expires with no row done.", { ...recoverable, providers: WITH_LINES }),
  batch_cancelled: fault("batch", "Someone else cancels the batch with half of its rows done."),
  batch_stalled: fault("batch", "The batch does not start for forMs (default 30 hours)."),
  credit_runs_out: fault("batch", "The second half of the rows get the billing error."),
  all_rows_fail: fault("batch", "Every row gets a 400, so a completed batch has an error file only."),
  stuck_finalizing: fault("batch", "All rows have run, but the batch stays open for three reads, or for forMs.", recoverable),
  file_ids_late: fault("batch", "The batch has ended, but names no result file for one read, or for forMs.", { ...recoverable, providers: WITH_LINES }),
  wrong_counts: fault("batch", "The counts say that every row succeeded, while the first to run got a 500.", { ...recoverable, providers: WITH_LINES }),
  results_expired: fault("batch", "The results are past retention as soon as the batch ends.", { providers: WITH_LINES }),
  job_state_spelling: fault("batch", "States are spelt JOB_STATE_ in place of BATCH_STATE_.", { ...recoverable, providers: ["gemini"] }),
  loose_batch_object: fault("batch", "Capitalised statuses, ISO times, null counts and empty file ids.", { ...recoverable, providers: OPENAI }),

  attachment_dead: fault("item", "502 attachment_fetch_failed with details.index, whenever that item is sent.", { providers: ["sume"] }),
  attachment_dead_no_index: fault("item", "502 attachment_fetch_failed with no index, whenever that item is sent.", { providers: ["sume"] }),
  item_invalid: fault("item", "400 with details.index, whenever that item is sent.", { providers: ["sume"] }),

  line_missing: fault("row", "The row does not run and has no result line.", { ...recoverable, providers: WITH_LINES }),
  line_garbled: fault("row", "The row does not run and its line is not JSON.", { ...recoverable, providers: WITH_LINES }),
  line_repeated: fault("row", "The row's line appears twice.", { ...recoverable, providers: WITH_LINES }),
  line_unknown: fault("row", "A line with an id that was never sent precedes the row's own.", { ...recoverable, providers: WITH_LINES }),
  row_server_error: fault("row", "The row gets a 500, unbilled.", recoverable),
  row_status_zero: fault("row", "The row gets status 0 and an empty body, unbilled.", { ...recoverable, providers: OPENAI }),
  row_timeout: fault("row", "The row times out, unbilled.", { ...recoverable, providers: WITH_LINES }),
  row_rate_limited: fault("row", "The row gets a 429, unbilled.", { ...recoverable, providers: WITH_LINES }),
  row_invalid: fault("row", "The row gets a 400, unbilled."),
  image_url_timeout: fault("row", "400: the provider timed out fetching an input image.", { ...recoverable, providers: OPENAI }),
  image_too_large: fault("row", "400 invalid_image.", { providers: OPENAI }),
  moderation_blocked: fault("row", "The prompt is blocked by the safety system.", { providers: WITH_FILES }),
  truncated: fault("row", "Half of the answer, stopped by the token limit; billed.", { rowKind: "text" }),
  reasoning_only: fault("row", "Reasoning uses up the token limit and leaves no text; billed.", { rowKind: "text" }),
  long_reasoning: fault("row", "The model reasons for 12,000 tokens, or up to the token limit; billed.", { providers: WITH_LINES, rowKind: "text" }),
  context_exceeded: fault("row", "Half of the answer, with model_context_window_exceeded; billed.", { providers: ["anthropic"] }),
  refused: fault("row", "The model refuses; billed.", { rowKind: "text" }),
  empty: fault("row", "A normal finish with no text; billed.", { rowKind: "text" }),
  schema_broken: fault("row", "JSON that does not fit the schema; billed."),
  schema_all_null: fault("row", "JSON in which every field is null; billed."),
  off_list: fault("row", "JSON in which every field is free text, whatever list or enum was given; billed.", { rowKind: "text", providers: WITH_LINES }),
  breaks_check: fault("row", "A sound answer that breaks the check named by the options check, text and field; billed.", { rowKind: "text", providers: WITH_LINES }),
  judge_objects: fault("row", "A judge says no, where it would else say yes; billed.", { rowKind: "text", providers: WITH_LINES }),
  thought_parts: fault("row", "Thinking comes before the answer, marked as such; for Gemini images, a draft picture.", { ...recoverable, providers: WITH_LINES }),
  think_tags: fault("row", "The text starts with thinking between <think> tags; billed.", { rowKind: "text", providers: WITH_LINES }),
  code_fence: fault("row", "The text is inside a Markdown code fence; billed.", { rowKind: "text", providers: WITH_LINES }),
  nul_in_text: fault("row", "A garbled accent leaves a NUL character in the answer; billed.", { rowKind: "text", providers: WITH_LINES }),
  message_repeated: fault("row", "A Responses reply holds its message twice; billed.", { rowKind: "text", providers: OPENAI }),
  imageless: fault("row", "A success with no image; billed.", { rowKind: "image" }),
  image_corrupt: fault("row", "A success whose bytes are not an image; billed.", { rowKind: "image" }),
  image_as_url: fault("row", "The image comes as a URL that expires after two hours.", { ...recoverable, rowKind: "image", providers: OPENAI }),
  run_failed: fault("row", "The run fails after generating; billed.", { providers: ["sume"] }),
} satisfies Record<string, FaultKind>;

export type FaultName = keyof typeof FAULTS;

export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];
