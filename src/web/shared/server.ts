import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { JobRemedy } from "../../problems/remedies.ts";
import type { ServerView } from "../../server/api/row-replies.ts";

export const Server = createContext<ServerView | undefined>(undefined);

/** The page's own words for each remedy. Where they are empty, a button stands beside the message. */
const WORDS: Record<JobRemedy, string> = {
  raise_budget: "Resume it with a higher budget.",
  raise_monthly_budget: "Raise the monthly budget under Source, or resume it next month.",
  run_other_rows: "Resume it for the others.",
  retry_cancelled: "What had finished is kept.",
  retry_failed: "Retry failed sends those again.",
  redo_rows: "Redo that row.",
  resend_unknown:
    "Look for the batch in the provider's dashboard. If it is not there, send it again, which may pay for it twice.",
  skip_pilot: "Look at the failed rows and mend the step, or go on regardless.",
  run_without_live: "Untick Answer at once.",
  try_sample: "Try a few rows first.",
  give_yes_or_budget: "Look at the plan to go on.",
  give_yes_or_keep_done: "Look at the plan to go on.",
  give_yes: "Look at the plan to go on.",
  give_price: "Give the step a price, under its More settings.",
  give_model: "Choose one in the step.",
  give_model_for_lines: "Choose one in the step.",
  give_prompt: "Write one in the step.",
  name_file: "Paste the file's text in its place.",
  give_format: "Give the step one, written HANDLE/SLUG.",
  choose_key: "Mend it, or choose another key under Source.",
  set_encoding: "Choose its encoding under Source.",
  name_encoding: "Choose its encoding under Source.",
  set_header_row: "Choose the header's row under Source.",
  set_sheet: "To read another, choose it under Source.",
  allow_shrink: "If the loss is right, publish it all the same.",
  allow_smaller_source: "If it is right, accept it in the plan.",
  fetch_again: "Retry failed fetches the answer again if the provider still has it, and buys it again if not.",
  plan_again: "Resume the job. The answers that were paid for are kept.",
  renew_cells: "Resume the job for them.",
  choose_rows: "Choose some rows.",
  import_as_is: "If it was typed on purpose, type it into the table.",
  export_csv: "The results are kept, so download them as CSV.",
};

/** The API words remedies, names settings and counts checks as programs and job files do. */
export function useWords(): (message: string) => string {
  const remedies = useContext(Server)?.remedies ?? [];
  return (message) =>
    remedies
      .reduce((text, { code, words }) => text.replace(words, WORDS[code as JobRemedy]), message)
      .replace(/^choose_from\b/, "The list")
      .replace(/(?:the step's )?\bchoose_from\b/, "the list")
      .replace(' with "mode: primary"', "")
      .replace(/^checks\[(\d+)\]/, (_, at) => `Check ${Number(at) + 1}`);
}
