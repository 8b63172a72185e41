import { basename } from "node:path";
import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import type { Output } from "../../definition/job-schema.ts";
import { isBubble, STANDARD_STREAM } from "../../definition/places.ts";
import type { Problem } from "../../problems/problem.ts";
import { adviceOf, advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { formatOfPath } from "../formats/table-format.ts";
import { InputMayBeCut } from "./feed/shrink-guard.ts";
import { notWritable, outputPathProblem, sourceProblems } from "./files/check-output-path.ts";
import { replaceFile } from "./files/replace-file.ts";
import { keepUnlessOurs } from "./files/written-files.ts";
import type { JobResults } from "./job-results.ts";
import type { OutputContext } from "./output-context.ts";
import { isFeed, isShop } from "./output-format.ts";
import { OutputTally } from "./output-tally.ts";
import { renderOutput } from "./render-output.ts";
import { withParts } from "./shops/render-import.ts";

export type { OutputContext };

export interface WrittenOutput {
  path: string;
  rows: number;
  /** Cells that were given a leading apostrophe. */
  guardedCells: number;
  warnings: Problem[];
  /** Why the file was left as it was. */
  error?: Problem;
}

/** Writes those that are files. One output's fault does not stop the others, unless it casts doubt on the input. A full disk or a damaged blob is thrown, since it stops them all. */
export async function writeOutputs(
  results: JobResults,
  given: Output[],
  context: OutputContext,
): Promise<WrittenOutput[]> {
  const outputs = await withParts(
    results,
    given.filter(({ path }) => !isBubble(path)),
    context,
  );
  const written: WrittenOutput[] = [];
  // A shop may delete the variants that an import lacks, so its file waits for the feeds, which can tell a cut-off input.
  const isImport = ({ format }: Output): number => Number(isShop(format));
  let heldBack: Problem | undefined;
  for (const [position, output] of [...outputs.entries()].sort(([, a], [, b]) => isImport(a) - isImport(b))) {
    const { path } = output;
    const tally = new OutputTally();
    const kept: Problem[] = [];
    async function keepOld(target: string, digest: string): Promise<void> {
      const hasLost = context.hasLostAnswers?.() ?? false;
      const copy = await keepUnlessOurs(context.blobs, results.name, target, digest, hasLost);
      const why = hasLost ? "may hold answers that are now damaged in the ledger" : "was not as this job last wrote it";
      const fact = `${basename(target)} ${why}, so it is kept as ${copy}.`;
      const mayHoldEdits = !hasLost && !output.replace && formatOfPath(path) !== undefined && !isFeed(output.format);
      if (copy) kept.push({ code: "output_kept", ...adviceOf(mayHoldEdits ? advise(fact, "import_kept") : fact) });
    }
    const write = (): Promise<void> =>
      path === STANDARD_STREAM
        ? writeToStandardOutput(renderOutput(results, output, context, { tally }))
        : replaceFile(path, renderOutput(results, output, context, { tally, replaces: path }), keepOld);
    const error =
      outputPathProblem(results.job, output, outputs.slice(0, position)) ??
      sourceProblems([output], context.sources ?? [])[0] ??
      (isImport(output) ? heldBack : undefined) ??
      (await write().then(
        () => undefined,
        (thrown) => {
          const fact = `The input may be cut off, since ${basename(path)} would shrink, and so a product may lack some variants.`;
          if (thrown instanceof InputMayBeCut)
            heldBack = { code: thrown.code, ...adviceOf(advise(fact, "allow_shrink")) };
          return problemOf(thrown, path);
        },
      ));
    const { rows, guardedCells } = tally;
    const warnings = [...kept, ...tally.warnings];
    written[position] = error
      ? { path, rows: 0, guardedCells: 0, warnings, error }
      : { path, rows, guardedCells, warnings };
  }
  return written;
}

/** A reader that has had enough, such as `head`, is no fault. */
async function writeToStandardOutput(pieces: AsyncIterable<Uint8Array | string>): Promise<void> {
  let isFirst = true;
  for await (const piece of pieces) {
    // The byte order mark is for Excel, and a program would take it for part of the first column's name.
    const bytes = isFirst && typeof piece === "string" ? piece.replace(/^\ufeff/, "") : piece;
    isFirst = false;
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      process.stdout.write(bytes, resolve),
    );
    if (error?.code === "EPIPE") return;
    if (error) throw error;
  }
}

function problemOf(error: NodeJS.ErrnoException, path: string): Problem {
  if (error instanceof DamagedBlob) throw error;
  if (error instanceof RowmillError) return { code: error.code, ...adviceOf(error) };
  if (error?.syscall === undefined || error.code === "ENOSPC" || error.code === "EDQUOT") throw error;
  if (error.syscall === "rename" && (error.code === "EBUSY" || error.code === "EPERM")) {
    return notWritable(path, "another program, such as Excel, has it open or locked");
  }
  return notWritable(path, error.message);
}
