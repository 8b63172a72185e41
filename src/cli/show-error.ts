import { isOfRow, ProblemsFound } from "../jobs/start/check-report.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { findingLines, reportLines } from "./show-report.ts";
import { inert, painter, printJson, printLines } from "./terminal.ts";

/** Tells of an error, and returns the exit code. Only a fault of rowmill's own shows its stack. */
export function showError(error: unknown, json: boolean): number {
  const paint = painter(process.stderr);
  if (error instanceof Error && error.name === "AbortError") {
    printLines(process.stderr, ["Stopped. Nothing is lost: run the same command again to go on."]);
    return 130;
  }
  const isSystem = error instanceof Error && "syscall" in error;
  if (!(error instanceof RowmillError) && !isSystem) {
    const detail = error instanceof Error ? (error.stack ?? error.message) : String(error);
    printLines(process.stderr, [
      detail,
      "This is a fault in rowmill. The ledger is safe, and the same command will resume.",
    ]);
    if (json) printJson({ ok: false, error: { code: "internal_error", message: detail.split("\n")[0] } });
    return 1;
  }

  const { code, message, remedy, problems } =
    error instanceof RowmillError ? error : new RowmillError("system_error", error.message);
  if (error instanceof ProblemsFound) {
    const skippable = problems.every(isOfRow) ? " Mend them, or run the good rows with --skip-invalid." : "";
    printLines(process.stderr, [
      ...reportLines({ ...error.report, steps: [] }, paint),
      "",
      `Nothing was sent.${skippable}`,
    ]);
  } else
    printLines(process.stderr, [
      ...findingLines(problems, "problem", paint),
      `${paint("red", "rowmill:")} ${inert(message)}`,
    ]);

  const needsPerson = code === "disk_full";
  const report =
    error instanceof ProblemsFound
      ? error.report
      : { ok: false, problems: problems.length > 0 ? problems : [{ code, message, remedy }], warnings: [] };
  if (json)
    printJson({ ...report, ...(needsPerson && { state: "paused", reason: code }), error: { code, message, remedy } });
  return needsPerson ? 3 : 1;
}
