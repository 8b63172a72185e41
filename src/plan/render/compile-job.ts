import type { Cell } from "../../connectors/formats/table.ts";
import { columnIndexes, partReaders } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { fileStamp } from "../../connectors/sources/file-stamp.ts";
import type { TemplateProblem } from "../../definition/column-names.ts";
import type { Step } from "../../definition/job-schema.ts";
import { createTemplates } from "../../definition/templates.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { type LocalKind, localImageReader } from "../../media/local-image.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Findings, Problem } from "../../problems/problem.ts";
import { adviceOf, advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { withResultHint } from "../pipeline/check-graph.ts";
import { madeUpFile, Placeholders } from "../pipeline/placeholders.ts";
import { StepGraph } from "../pipeline/step-graph.ts";
import { type StepRequests, stepRequests } from "./step-requests.ts";

/** All that planning a chunk depends on, besides its rows. */
export interface PlanSetup {
  layout: ResultLayout;
  /** See `PlanHeader`. */
  folder: string | undefined;
  readyMade: string | undefined;
  /** By provider. */
  hosts: Record<string, string>;
  nowMs: number;
  /** False when only checking. */
  keepBodies: boolean;
  keepUrls: boolean;
  /** Whether to try the templates of the steps' checks on each row, as a new plan does. */
  triesChecks?: boolean;
}

export interface CompiledJob {
  steps: CompiledStep[];
  keyColumns: number[];
  /** What is wrong whatever the row. */
  problems: Problem[];
  warnings: Problem[];
  /** The local images and PDFs read so far, by their real paths. The caller may clear it. */
  images: Map<string, MediaFile>;
  /** The stamp of each path where an image was looked for, found or not. The caller may clear it. */
  imageStamps: Map<string, string>;
  /** By the text that names it, each local file of a request that is made while the job runs. The caller may clear it. */
  namedFiles: Map<string, MediaFile>;
}

export interface CompiledStep {
  name: string;
  step: Step;
  /** Absent when the step is too broken to make a request, or the requests are ready-made. */
  requests: StepRequests | undefined;
  when: ((cells: Cell[]) => boolean) | undefined;
  groupParts: ((cells: Cell[]) => string)[];
  /** For a later step. Its `requests` are then placeholders, and a `when` that reads results is left for later. */
  placeholders: Placeholders | undefined;
  /** The first column that a field of the step, such as `params.size`, draws on. */
  columnOf(field: string): string | undefined;
  /** Whether a field is rendered from made-up results, so that what is wrong with it says nothing of the row. */
  isMadeUp(field: string): boolean;
}

/** Gives the file that a source names, if the ledger has it already. */
export type FindFile = (source: string, kind: LocalKind) => MediaFile | undefined;

export function compileJob(setup: PlanSetup, columns: string[], findFile?: FindFile): CompiledJob {
  const { layout } = setup;
  const { job } = layout;
  const compiled: CompiledJob = {
    steps: [],
    keyColumns: [],
    problems: [],
    warnings: [],
    images: new Map(),
    imageStamps: new Map(),
    namedFiles: new Map(),
  };
  const stamp = (path: string): unknown => compiled.imageStamps.set(path, fileStamp(path));
  const read =
    setup.folder === undefined
      ? undefined
      : {
          image: localImageReader(setup.folder, job.images_dir ?? ".", stamp),
          pdf: localImageReader(setup.folder, ".", stamp, "pdf"),
        };
  const readImage = (path: string, kind: LocalKind): MediaFile => {
    if (!read && kind === "pdf")
      throw new RowmillError("local_pdf_refused", "A PDF must be given by its URL here, not by a path.");
    if (!read) throw new RowmillError("local_image_refused", "An image must be given by its URL here, not by a path.");
    const image = read[kind](path);
    compiled.images.set(image.path, image.file);
    return image.file;
  };

  const ofKey = createTemplates(columns, (problem) =>
    compiled.problems.push({ ...problem, ...advise(`${problem.message} The key names it.`, "choose_key") }),
  );
  compiled.keyColumns = columnIndexes(ofKey, columns, job.key);
  for (const [index, [name, step]] of Object.entries(job.steps).entries()) {
    const report = (problem: TemplateProblem): void =>
      void compiled.problems.push({ ...withResultHint(layout, problem), step: name });
    const { reads } = layout.steps[index] ?? {};
    const placeholders = reads && new Placeholders(layout, index, columns, report);
    const own = createTemplates(columns, report);
    const templates = placeholders?.templates ?? own;
    const readFile = (source: string, kind: LocalKind): MediaFile => {
      const found = placeholders ? madeUpFile(source) : findFile?.(source, kind);
      const file = found ?? readImage(source, kind);
      if (!found && StepGraph.of(layout).growsAsItRuns(index)) compiled.namedFiles.set(source, file);
      return file;
    };
    const waitsForResults = Boolean(reads?.when.length);
    const when = step.when === undefined ? undefined : (waitsForResults ? templates : own).condition(step.when);
    const fields = new Map<string, { column: string | undefined; isMadeUp: boolean }>();
    const facts = (field: string): { column: string | undefined; isMadeUp: boolean } => {
      const known = fields.get(field) ?? {
        column: templates.columnsIn(fieldOf(step, field))[0],
        isMadeUp: placeholders?.readsResults(fieldOf(step, field)) ?? false,
      };
      fields.set(field, known);
      return known;
    };
    compiled.steps.push({
      name,
      step,
      when: waitsForResults ? undefined : when,
      requests: setup.readyMade ? undefined : stepRequests(step, templates, readFile, collectFindings(compiled, name)),
      groupParts: partReaders(own, columns, step.group_by),
      placeholders,
      columnOf: (field) => facts(field).column,
      isMadeUp: (field) => facts(field).isMadeUp,
    });
  }
  return compiled;
}

/** Findings about a step as a whole. */
export function collectFindings(into: { problems: Problem[]; warnings: Problem[] }, step: string): Findings {
  return {
    problem: (code, message) => into.problems.push({ step, code, ...adviceOf(message) }),
    warning: (code, message) => into.warnings.push({ step, code, ...adviceOf(message) }),
  };
}

function fieldOf(step: Step, field: string): Json {
  let value = step as Json | undefined;
  for (const key of field.split(".")) value = isJsonObject(value) ? value[key] : undefined;
  return value ?? null;
}
