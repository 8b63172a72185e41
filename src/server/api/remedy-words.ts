import { type Advice, type JobRemedy, reworded } from "../../problems/remedies.ts";

/** Over HTTP, flags are fields and commands are calls. */
export const CALLER_WORDS: Record<JobRemedy, string> = {
  raise_budget: "Start it again with a higher budget.",
  raise_monthly_budget: "Raise monthly_budget_usd, or start it again next month.",
  run_other_rows: "Start the job again for the others.",
  retry_cancelled: "It stays cancelled until a retry.",
  retry_failed: "Only a retry sends those again.",
  redo_rows: "Make it again with a retry of that row.",
  resend_unknown:
    "If the provider's dashboard cannot help, a retry with resend_unknown keeps what can be read and buys the rest again.",
  skip_pilot: "Mend the job and start it again, or go on regardless with pilot set to false.",
  run_without_live: "Start it without live.",
  try_sample: "Try a sample first.",
  give_yes_or_budget: "Send it again with yes, or with a budget_usd.",
  give_yes_or_keep_done: "Start it with yes to replace them, or with keep_done to keep them.",
  give_yes: "Send it again with yes to do so.",
  give_price: "Give the step a price, with input and output in batch USD per million tokens.",
  give_model: "Give one as model.",
  give_model_for_lines: "Add it, or give one for all lines as model.",
  give_prompt: "Give one as prompt.",
  name_file: "Upload the file first, with a PUT to the job's /files/NAME.",
  give_format: "Give one as format, written HANDLE/SLUG.",
  choose_key: "Mend it, or choose other columns as key.",
  set_encoding: "Save it as UTF-8, or set encoding.",
  name_encoding: "Set encoding to a name such as utf-8, utf-16le or windows-1252.",
  set_header_row: "Set header_row to the header's number, as a spreadsheet shows it.",
  set_sheet: "To read another, set sheet.",
  allow_shrink: "If the loss is right, get this output once with ?allow_shrink=yes.",
  allow_smaller_source: "If the input is right, refresh with yes.",
  fetch_again: "A retry fetches the answer again if the provider still has it, and buys it again if not.",
  plan_again: "Start the job again. The answers that were paid for are kept.",
  renew_cells: "Start the job for them.",
  choose_rows: "Give rows, indexes, all or stale.",
  import_as_is: "If it was typed on purpose, import with as_is.",
  export_csv: "The results are kept: get them as results.csv.",
};

/** A remedy that a caller could not follow is left out. */
export function forCaller(advice: Advice): { message: string; remedy: string } {
  const { remedy = "" } = advice;
  return { message: reworded(advice, CALLER_WORDS), remedy: remedy in CALLER_WORDS ? remedy : "" };
}
