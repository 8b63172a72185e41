import { basename, join, parse, resolve } from "node:path";
import { formatOfPath } from "../../connectors/formats/table-format.ts";
import { sourceProblems } from "../../connectors/sinks/files/check-output-path.ts";
import { type Job, type Output, stepSchema } from "../../definition/job-schema.ts";
import { parseJob } from "../../definition/parse-job.ts";
import { readJobFile } from "../../definition/read-job-file.ts";
import { withSettings } from "../../definition/with-setting.ts";
import { isJsonObject, type JsonObject } from "../../json/json.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { type Located, sourcesOf } from "../locate-job.ts";
import type { JobFlags } from "../remembered.ts";

/** Reads the job and lays the flags over it. Its paths come back absolute. With no `job`, the problems say why. */
export async function describeJob(located: Located, flags: JobFlags): Promise<{ job?: Job; problems: Problem[] }> {
  const { source, folder } = located;
  if (source.kind === "edition") return parseJob(source.job);
  let raw: unknown = source.kind === "object" ? source.job : undefined;
  if (source.kind === "jobFile") raw = await readJobFile(source.path);
  if (source.kind === "dataFile") raw = { input: basename(source.path), steps: { result: {} } };
  const { job, problems } = parseJob(isJsonObject(raw) ? await withFlags(raw, flags, folder) : raw);
  if (!job) return { problems };

  const input = job.input && resolve(folder, job.input);
  const byDefault = input && source.kind !== "object" ? [besideInput(input, "out")] : [];
  const outputs = (job.outputs ?? byDefault).map((output) => ({ ...output, path: resolve(folder, output.path) }));
  const dir = job.media?.dir?.startsWith("s3://") ? job.media.dir : resolve(folder, job.media?.dir ?? "media");
  problems.push(...sourceProblems(outputs, sourcesOf(located, flags)));
  return { job: { ...job, input, outputs, media: { ...job.media, dir } }, problems };
}

/** `catalog.csv` gives `catalog.out.csv`. */
export function besideInput(input: string, label: string): Output {
  const { dir, name } = parse(input);
  return { path: join(dir, `${name}.${label}.${formatOfPath(input) ?? "csv"}`) };
}

async function withFlags(raw: JsonObject, flags: JobFlags, folder: string): Promise<object> {
  const { provider, kind, model, prompt, system, format, images, key, encoding, delimiter, sheet } = flags;
  const schema = typeof flags.schema === "string" ? await readSchema(resolve(folder, flags.schema)) : flags.schema;
  const ofStep = withoutUnset({ provider, kind, model, prompt, system, format, images, schema });
  // `--out` picks among the job's outputs where it names one, so that a feed stays a feed.
  const known = Array.isArray(raw.outputs) ? raw.outputs.filter(isJsonObject) : [];
  const outputs = flags.out?.map(
    (path) => known.find((output) => resolve(folder, String(output.path)) === resolve(folder, path)) ?? { path },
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
  const steps = Object.entries(raw.steps).map(([name, step]) => {
    const settings = (flags.set ?? []).flatMap((setting) => settingFor(name, names, setting) ?? []);
    return [name, isJsonObject(step) ? withSettings(step, settings, ofStep) : step];
  });
  return { ...raw, ...ofJob, steps: Object.fromEntries(steps) };
}

/** A setting as it applies to one step, or nothing if it starts with the name of another. */
export function settingFor(step: string, steps: string[], setting: string): string | undefined {
  // A step may be named like a key, as `files` is. Under the keys that hold any names, the key is meant.
  const isKeyPath = (name: string): boolean =>
    name in stepSchema.shape &&
    (/^(params|input|schema|price)$/.test(name) ||
      !((setting.slice(name.length + 1).split(/[.=]/)[0] ?? "") in stepSchema.shape));
  const named = steps.find((name) => setting.startsWith(`${name}.`) && !isKeyPath(name));
  if (named === undefined) return setting;
  return named === step ? setting.slice(named.length + 1) : undefined;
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
