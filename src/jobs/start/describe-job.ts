import { basename, join, parse, resolve } from "node:path";
import { formatOfPath, withoutGzip } from "../../connectors/formats/table-format.ts";
import { resultColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { sourceProblems } from "../../connectors/sinks/files/check-output-path.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { sourceName } from "../../connectors/sources/source-name.ts";
import type { Output } from "../../definition/job-schema.ts";
import { isBubble, isPath, placeIn, STANDARD_STREAM } from "../../definition/places.ts";
import { readJobFile } from "../../definition/read-job-file.ts";
import { type AdjustStep, type ResolvedJob, resolveJob } from "../../definition/resolve/resolve-job.ts";
import { withSetting, withSettings } from "../../definition/with-setting.ts";
import { writtenStepSchema } from "../../definition/written-job.ts";
import { isJsonObject, type JsonObject } from "../../json/json.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { type Located, sourcesOf } from "../locate-job.ts";
import type { JobFlags } from "../remembered.ts";
import { FolderFiles, NO_FILES } from "./job-files.ts";

interface Described extends ResolvedJob {
  /** Of the files in its folder that the job names. See `FolderFiles`. */
  digests: Map<string, string | undefined>;
}

/**
 * Reads the job, lays the flags over it and resolves it. Its paths come back absolute. With no `job`, the problems say
 * why. For its "outputs" alone the steps are left out, so that results can be exported while a prompt's file is away.
 * `adjust` has the last word on each step.
 */
export async function describeJob(
  located: Located,
  flags: JobFlags,
  part?: "outputs",
  adjust: AdjustStep = (_name, step) => step,
): Promise<Described> {
  const { source, folder } = located;
  const inFolder = new FolderFiles(folder);
  const files = located.files === "none" ? NO_FILES : (located.files ?? inFolder);
  const { digests } = inFolder;
  if (source.kind === "edition") return { ...(await resolveJob(source.job, files, adjust)), digests };
  if (source.kind === "stored") return { ...(await resolveJob(located.definition, files)), digests };
  let raw: unknown = source.kind === "object" ? source.job : undefined;
  if (source.kind === "jobFile") raw = await readJobFile(source.path);
  if (source.kind === "dataFile")
    raw = { input: isPath(source.path) ? basename(source.path) : source.path, steps: { result: {} } };

  const written = isJsonObject(raw) && isJsonObject(raw.steps) ? Object.keys(raw.steps) : [];
  const { set = [] } = flags;
  const ofMade = set.filter((setting) => madeStepIn(setting, written, written));
  let flagged = isJsonObject(raw)
    ? await withFlags(raw, { ...flags, set: set.filter((setting) => !ofMade.includes(setting)) }, folder)
    : raw;
  if (part && isJsonObject(flagged)) flagged = { ...flagged, steps: { result: {} } };
  const resolved = await resolveJob(flagged, files, (name, step, names) => {
    if (part || ofMade.length === 0) return adjust(name, step, names);
    for (const setting of ofMade) requireMadeStep(setting, written, names);
    const settings = ofMade.flatMap((setting) => settingFor(name, names, setting) ?? []);
    return adjust(name, withSettings(step, settings), names);
  });
  const { job, problems } = resolved;
  if (!job) return { ...resolved, digests };

  const input = job.input && placeIn(folder, job.input);
  const byDefault = input && source.kind !== "object" ? [besideInput(folder, input, "out")] : [];
  const outputs = (job.outputs ?? byDefault).map((output) => ({ ...output, path: placeIn(folder, output.path) }));
  const dir = job.media?.dir?.startsWith("s3://") ? job.media.dir : resolve(folder, job.media?.dir ?? "media");
  problems.push(...sourceProblems(outputs, sourcesOf(located, { flags, files: [...digests.keys()] })));
  if (job.constraints && !isBubble(input))
    problems.push({
      code: "invalid_value",
      message: 'Only an input in Bubble takes "constraints". To leave rows out, use a step\'s "when".',
    });
  const key = job.key ?? (isBubble(input) ? "_id" : undefined);
  return { ...resolved, job: { ...job, input, ...(key && { key }), outputs, media: { ...job.media, dir } }, digests };
}

/** The problems of a job's vars that only its planning shows. */
export function clashesIn({ clashesWith }: ResolvedJob, { columns, steps }: ResultLayout): Problem[] {
  return clashesWith([...columns, ...steps.flatMap(resultColumns)]);
}

/** `catalog.csv` gives `catalog.out.csv`, and `catalog.csv.gz` gives `catalog.out.csv.gz`. What is piped in is piped out. */
export function besideInput(folder: string, input: string, label: string): Output {
  if (input === STANDARD_STREAM) return { path: STANDARD_STREAM };
  const path = isPath(input) ? input : join(folder, sourceName(input));
  const { dir, name } = parse(withoutGzip(path));
  return { path: join(dir, `${name}.${label}.${formatOfPath(path) ?? "csv"}${path.slice(withoutGzip(path).length)}`) };
}

async function withFlags(raw: JsonObject, flags: JobFlags, folder: string): Promise<object> {
  const { provider, kind, model, prompt, system, format, images, key, encoding, delimiter, sheet } = flags;
  const schema = typeof flags.schema === "string" ? await readSchema(resolve(folder, flags.schema)) : flags.schema;
  const ofStep = withoutUnset({ provider, kind, model, prompt, system, format, images, schema });
  // `--out` picks among the job's outputs where it names one, so that a feed stays a feed.
  const known = Array.isArray(raw.outputs) ? raw.outputs.filter(isJsonObject) : [];
  const outputs = flags.out?.map(
    (path) => known.find((output) => placeIn(folder, String(output.path)) === placeIn(folder, path)) ?? { path },
  );
  const ofJob = withoutUnset({
    input: flags.input,
    key,
    encoding,
    delimiter,
    sheet,
    header_row: flags.headerRow,
    outputs,
  });
  if (!isJsonObject(raw.steps)) return { ...raw, ...ofJob };

  const names = Object.keys(raw.steps);
  const { set = [] } = flags;
  const ofVars = names.includes("vars") ? [] : set.filter((setting) => setting.startsWith("vars."));
  const ofSteps = set.filter((setting) => !ofVars.includes(setting));
  const steps = Object.entries(raw.steps).map(([name, step]) => {
    const settings = ofSteps.flatMap((setting) => settingFor(name, names, setting) ?? []);
    return [name, isJsonObject(step) ? withSettings(step, settings, ofStep) : step];
  });
  return { ...ofVars.reduce(withSetting, raw), ...ofJob, steps: Object.fromEntries(steps) };
}

/** A setting as it applies to one step, or nothing if it starts with the name of another. */
export function settingFor(step: string, steps: string[], setting: string): string | undefined {
  // A step may be named like a key, as `files` is. Under the keys that hold any names, the key is meant.
  const isKeyPath = (name: string): boolean =>
    name in writtenStepSchema.shape &&
    (/^(params|input|schema|price)$/.test(name) ||
      !((setting.slice(name.length + 1).split(/[.=]/)[0] ?? "") in writtenStepSchema.shape));
  const named = steps.find((name) => setting.startsWith(`${name}.`) && !isKeyPath(name));
  if (named === undefined) return setting;
  return named === step ? setting.slice(named.length + 1) : undefined;
}

/** The name that a setting starts with, if that is none of `steps` and looks as if a `for_each` of `bases` had made it. */
function madeStepIn(setting: string, bases: string[], steps: string[]): string | undefined {
  const name = /^([^.=]+)\./.exec(setting)?.[1];
  if (name === undefined || name in writtenStepSchema.shape) return undefined;
  if (steps.some((step) => setting.startsWith(`${step}.`))) return undefined;
  return bases.some((base) => name.startsWith(`${base}_`)) ? name : undefined;
}

export function requireMadeStep(setting: string, bases: string[], steps: string[]): void {
  const name = madeStepIn(setting, bases, steps);
  if (name !== undefined) throw unknownStep(name, steps);
}

export function unknownStep(name: string, steps: string[]): RowmillError {
  const made = steps.filter((step) => step.startsWith(`${name}_`));
  const hint =
    made.length > 1
      ? ` Name one of ${made.join(", ")}.`
      : `${didYouMean(name, steps)} Its steps are ${steps.join(", ")}.`;
  return new RowmillError("unknown_step", `The job has no step "${name}".${hint}`);
}

async function readSchema(path: string): Promise<unknown> {
  try {
    const schema = await readJobFile(path);
    if (isJsonObject(schema)) return schema;
    throw new RowmillError(
      "invalid_schema",
      `${basename(path)} holds no JSON Schema. It needs an object, such as {"type": "object", …}.`,
    );
  } catch (error) {
    if (!(error instanceof RowmillError)) throw error;
    throw new RowmillError(error.code, `--schema: ${error.message.replace("job file", "file")}`);
  }
}

function withoutUnset(object: object): object {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
}
