import type { Cell } from "../../connectors/formats/table.ts";
import { columnIndexes, partReaders } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { fileStamp } from "../../connectors/sources/file-stamp.ts";
import type { Step } from "../../definition/job-schema.ts";
import { createTemplates } from "../../definition/templates.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { type LocalKind, localImageReader } from "../../media/local-image.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Findings, Problem } from "../../problems/problem.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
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
}

export interface CompiledStep {
  name: string;
  step: Step;
  /** Absent when the step is too broken to make a request, or the requests are ready-made. */
  requests: StepRequests | undefined;
  when: ((cells: Cell[]) => boolean) | undefined;
  groupParts: ((cells: Cell[]) => string)[];
  /** The first column that a field of the step, such as `params.size`, draws on. */
  columnOf(field: string): string | undefined;
}

export function compileJob(setup: PlanSetup, columns: string[]): CompiledJob {
  const { job } = setup.layout;
  const compiled: CompiledJob = {
    steps: [],
    keyColumns: [],
    problems: [],
    warnings: [],
    images: new Map(),
    imageStamps: new Map(),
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

  const ofJob = createTemplates(columns, (problem) => compiled.problems.push(problem));
  compiled.keyColumns = columnIndexes(ofJob, columns, job.key);
  for (const [name, step] of Object.entries(job.steps)) {
    const templates = createTemplates(columns, (problem) => compiled.problems.push({ ...problem, step: name }));
    const findings = collectFindings(compiled, name);
    const fieldColumns = new Map<string, string | undefined>();
    compiled.steps.push({
      name,
      step,
      when: step.when === undefined ? undefined : templates.condition(step.when),
      requests: setup.readyMade ? undefined : stepRequests(step, templates, readImage, findings),
      groupParts: partReaders(templates, columns, step.group_by),
      columnOf(field: string): string | undefined {
        if (!fieldColumns.has(field)) fieldColumns.set(field, templates.columnsIn(fieldOf(step, field))[0]);
        return fieldColumns.get(field);
      },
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
