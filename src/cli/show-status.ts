import { STANDARD_STREAM } from "../definition/places.ts";
import type { JobStatus } from "../jobs/job-status.ts";
import { formatCount, formatMinute, formatUsd, plural } from "../problems/format-amounts.ts";
import { placed } from "./show-report.ts";
import { formatDuration, inert, type Paint, shortPath } from "./terminal.ts";

const ERRORS_SHOWN = 5;
/** Every provider aims to finish within a day. */
const OVERDUE_MS = 24 * 3_600_000;
const BATCH_WORDS = {
  planned: "to upload",
  prepared: "to send",
  submitting: "being sent",
  accepted: "at the provider",
  ended: "to collect",
  collected: "collected",
  released: "not run",
  abandoned: "watched for a twin",
};

export function countsText({ grouped_counts: counts }: Pick<JobStatus, "grouped_counts">): string {
  const shown = Object.entries(counts).filter(([state, count]) => count > 0 || state === "done");
  return shown.map(([state, count]) => `${formatCount(count)} ${state}`).join(", ");
}

export function spendText({ spent_usd, has_budget, budget_usd, unpriced_requests }: JobStatus): string {
  const unpriced =
    unpriced_requests > 0 ? `, but the true cost of ${plural(unpriced_requests, "request")} is not known` : "";
  return `${formatUsd(spent_usd)}${has_budget ? ` of ${formatUsd(budget_usd)}` : ""} spent${unpriced}`;
}

export function headline(status: JobStatus, paint: Paint): string {
  const colour = status.state === "finished" && status.errors.length + status.pins.stale === 0 ? "green" : "yellow";
  const sample = status.sample ? ` (a sample of ${plural(status.rows, "row")})` : "";
  return `${paint("bold", inert(status.job))} ${paint(colour, status.state)}${sample}: ${countsText(status)}; ${spendText(status)}`;
}

/** `command` gives the command line for a verb on this job. */
export function statusLines(status: JobStatus, command: (verb: string) => string, paint: Paint): string[] {
  const batches = Object.entries(status.batches).filter(([, count]) => count > 0);
  const { written, gone, refused } = status.written_back;
  const waitedMs = Date.now() - Date.parse(status.waiting_since);
  const steps = status.step_counts.length > 1 ? status.step_counts : [];
  const pinned = Object.entries(status.pins).flatMap(([kind, count]) =>
    count > 0 ? `${formatCount(count)} ${kind.replace("_", " a ")}` : [],
  );
  const lines = [
    ...steps.map(({ name, ...grouped_counts }) => `${name}: ${countsText({ grouped_counts })}`),
    batches.length > 0 &&
      `Batches: ${batches.map(([state, count]) => `${formatCount(count)} ${BATCH_WORDS[state as keyof typeof BATCH_WORDS]}`).join(", ")}`,
    status.reserved_usd > 0 && `Reserved for open batches: ${formatUsd(status.reserved_usd)}`,
    status.waiting_for &&
      `Waiting for ${status.waiting_for}, since ${formatMinute(status.waiting_since)} (${formatDuration(waitedMs)})`,
    waitedMs > OVERDUE_MS &&
      "That is longer than usual. Nothing is sent again while the provider still has it; export and cancel both work now.",
    status.collect_by && `Collect the results by ${formatMinute(status.collect_by)}`,
    status.deadline_missed
      ? `The deadline of ${formatMinute(status.deadline)} was missed`
      : status.deadline && status.state !== "finished" && `Deadline: ${formatMinute(status.deadline)}`,
    written + gone + refused > 0 &&
      [
        `Written back to Bubble in this run: ${plural(written, "update")}`,
        gone > 0 && `${plural(gone, "Thing")} had been deleted`,
        refused > 0 && `${formatCount(refused)} refused`,
      ]
        .filter(Boolean)
        .join(", "),
    pinned.length > 0 && `Pinned cells: ${pinned.join(", ")}`,
    status.failed_redos > 0 && `${plural(status.failed_redos, "redo")} failed, and those cells keep their values:`,
    ...status.errors
      .slice(0, ERRORS_SHOWN)
      .map(({ code, count, message }) => `${formatCount(count)} × ${code}: ${message}`),
    ...outputLines(status),
  ];
  const details = lines.flatMap((line) => (line ? `  ${inert(line)}` : []));
  return [
    headline(status, paint),
    ...details,
    ...[...nextSteps(status, command), ...pinLines(status, command), ...trialLines(status)].map(inert),
  ];
}

export function outputLines({ outputs }: JobStatus): string[] {
  return outputs.flatMap(({ path, rows, guardedCells, warnings, error }) => [
    error
      ? `Not written: ${shortPath(path)}. ${error.message}`
      : `Wrote ${path === STANDARD_STREAM ? "to standard output" : shortPath(path)} (${plural(rows, "row")})`,
    ...(guardedCells > 0
      ? [
          `  ${plural(guardedCells, "cell")} got a leading apostrophe, so as not to run as a formula. --raw-cells turns that off.`,
        ]
      : []),
    ...warnings.map((warning) => `  ${warning.code}: ${placed(warning)}`),
  ]);
}

function nextSteps(status: JobStatus, command: (verb: string) => string): string[] {
  const { state, reason, message, counts, driven } = status;
  const partial = counts.done > 0 && counts.pending > 0 ? [`To write the results so far: ${command("export")}`] : [];
  const isSaidOfOutput = status.outputs.some(({ error }) => error?.message === message);
  if (state === "paused")
    return [
      `Paused (${reason}).${isSaidOfOutput ? "" : ` ${message}`}`,
      reason === "feed_shrinks"
        ? `If the loss is right: ${command("run")} --allow-shrink`
        : `To go on: ${command("run")}${reason === "budget" ? " --budget …" : ""}`,
      ...partial,
    ];
  if (state === "cancelled") {
    const collect =
      (status.waiting_for && !driven) || reason !== "cancelled"
        ? [`To stop and collect its open batches: ${command("cancel")}`]
        : [];
    return [
      message,
      ...collect,
      ...(status.rows > 0
        ? [
            `To ${counts.pending + counts.failed > 0 ? "send the rest" : "finish it and write the outputs"}: ${command("retry")}`,
          ]
        : []),
      ...partial,
    ];
  }
  if (state === "running") {
    const held = reason ? [`It will pause when its open batches are in (${reason}). ${message}`] : [];
    if (driven)
      return held.length > 0
        ? held
        : [message || "Another process is driving this job. There is nothing that you need to do."];
    const isAtProvider = status.batches.accepted + status.batches.submitting > 0;
    const note =
      !reason && message ? `${message} ` : isAtProvider ? "The provider is still working, and nothing is lost. " : "";
    return [...held, `${note}To resume, run the same command again, or: ${command("run")}`];
  }
  return [
    ...(message ? [message] : []),
    // Workers finish a job, and leave its outputs to a machine that has its folder.
    ...(status.outputs.length === 0 && !status.writes_back ? [`To write the outputs: ${command("export")}`] : []),
    ...(counts.failed > 0
      ? [
          `To send the failed rows again${counts.blocked > 0 ? ", and carry on the cells that they block" : ""}:  ${command("retry")}`,
        ]
      : []),
    ...(counts.invalid > 0 ? [`To see what is wrong with the invalid rows: ${command("check")}`] : []),
    ...(status.sample && !status.trial_waiting
      ? ["These rows count towards the full run. For that, leave out --sample."]
      : []),
  ];
}

function pinLines({ pins }: JobStatus, command: (verb: string) => string): string[] {
  return [
    ...(pins.stale + pins.without_row > 0
      ? [`To list the stale cells, and the edits without a row: ${command("edits")}`]
      : []),
    ...(pins.stale > 0 ? [`To keep the stale cells as they are: ${command("approve")} --stale`] : []),
  ];
}

function trialLines({ trial_waiting, sample }: JobStatus): string[] {
  if (!trial_waiting) return [];
  return [
    sample
      ? "This is a trial, and the job is as it was. To apply it, give the same command without --sample. These rows count towards that run."
      : "A trial of another definition is waiting. It changes nothing until a full run is given its flags.",
  ];
}
