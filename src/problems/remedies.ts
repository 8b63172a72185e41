/** What a person can do about a job, in the words of the command line, which the library shares. */
const JOB_REMEDIES = {
  raise_budget: "Run again with a higher --budget.",
  raise_monthly_budget: "Raise monthly_budget_usd, or run it again next month.",
  run_other_rows: "Run the job again for the others.",
  retry_cancelled: "It stays cancelled until `rowmill retry`.",
  retry_failed: "Only `rowmill retry` sends those again.",
  redo_rows: 'Make it again with "retry --rows".',
  resend_unknown:
    "If the provider's dashboard cannot help, `rowmill retry --resend-unknown` keeps what can be read and buys the rest again.",
  skip_pilot: "Mend the job and run it again, or go on regardless with --no-pilot.",
  run_without_live: "Run it without --live.",
  try_sample: "Try a --sample first.",
  give_yes_or_budget: "Add --yes, or set a --budget.",
  give_yes_or_keep_done:
    "Add --yes to replace them, or --keep-done to use the new step for new and changed rows alone.",
  give_yes: "Add --yes to do so.",
  give_price: "Give the step a price: --set price.input=… --set price.output=… (batch USD per million tokens).",
  give_model: "Give one with --model.",
  give_model_for_lines: "Add it, or give one for all lines with --model.",
  give_prompt: "Give one with --prompt.",
  name_file: "On the command line, use --prompt-file or --system-file.",
  give_format: "Give one with --format HANDLE/SLUG.",
  choose_key: "Mend it, or choose other columns with --key.",
  set_encoding: "Save it as UTF-8, or set --encoding.",
  name_encoding: "Set --encoding to a name such as utf-8, utf-16le or windows-1252.",
  set_header_row: "Give --header-row the header's number, as a spreadsheet shows it.",
  set_sheet: "To read another, set --sheet.",
  allow_shrink: "If the loss is right, export with --allow-shrink.",
  allow_smaller_source: "If the input is right, add --allow-shrink.",
  fetch_again:
    "`rowmill retry` fetches the answer again if the provider still has it, and buys it again if not. `rowmill run` only fetches.",
  plan_again: "Run the job again with its input. The answers that were paid for are kept.",
  renew_cells: "Run the job for them.",
  choose_rows: "Give --rows, --all or --stale.",
  import_as_is: "If it was typed on purpose, import with --as-is.",
  export_csv: "The results are kept: export them as CSV, with --out and a name that ends in .csv.",
};

/** These need the machine that rowmill runs on, so a caller of the service is not offered them. */
const LOCAL_REMEDIES = {
  run_first: "Start it with `rowmill run`.",
  give_name: "Give the job a name of its own with --name.",
  continue_older_job:
    "To go on with that job, run it with --input and the new file. If its job file was renamed, put its name in that file as `name`.",
  name_renamed_job:
    "If the job file was renamed, put its old name in it as `name`, which keeps its edits and its spend. To start afresh, add --yes.",
  restore_ledger:
    "If .rowmill was lost or left behind, put it back or name it with --state. If the job file was renamed, put its old name in it as `name`. To buy them again, add --yes.",
  try_urls: "--urls tries each one before anything is spent.",
  name_output: "Name one with --out.",
  choose_other_out: "Name another place with --out.",
  force_or_other_out: "Name another with --out, or replace it with --force.",
  split_or_run: "Split it, or let `rowmill run` do so.",
  check_state_folder: "Check its folder, or name another with --state.",
  restore_ledger_file: "Put the file back from a backup. To start afresh, move the whole folder away.",
  restore_edits: "It holds edits or approvals, which nothing can make again. Put it back from a backup.",
  import_kept: "If results were corrected in it, `rowmill import` takes them from there.",
  check_database: "Check that it is up and that --state or ROWMILL_STATE names it, and try again.",
  name_database: "Name one with --state postgres://… or ROWMILL_STATE. On one machine, `rowmill run` needs no worker.",
  choose_port: "Choose another --port or --host.",
};

const WORDS: Record<Remedy, string> = { ...JOB_REMEDIES, ...LOCAL_REMEDIES };

export type JobRemedy = keyof typeof JOB_REMEDIES;
/** Stable, stored in ledgers, and listed in docs/errors.md. */
export type Remedy = JobRemedy | keyof typeof LOCAL_REMEDIES;

export interface Advice {
  /** Whole, for the command line and the library: it includes the words of its remedy. */
  message: string;
  remedy?: Remedy;
}

/** What may be given wherever something is reported. Text that names a flag or a command comes from `advise`. */
export type Message = string | Advice;

export function advise(fact: string, remedy: Remedy): Advice {
  return { message: `${fact} ${WORDS[remedy]}`.trimStart(), remedy };
}

/** Takes the message and its remedy alone, from whatever has them. `place` goes in front. */
export function adviceOf(given: Message, place = ""): Advice {
  const { message, remedy }: Advice = typeof given === "string" ? { message: given } : given;
  return remedy ? { message: place + message, remedy } : { message: place + message };
}

/** The message with another shell's words for its remedy. One that was stored in older words is left whole. */
export function reworded({ message, remedy }: Advice, words: Partial<Record<Remedy, string>>): string {
  return remedy ? message.replace(WORDS[remedy], () => words[remedy] ?? "").trimEnd() : message;
}
