import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, parse, relative, resolve, sep } from "node:path";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import type { ReadOptions } from "../../connectors/formats/table.ts";
import { withoutGzip } from "../../connectors/formats/table-format.ts";
import { sourceName } from "../../connectors/sources/source-name.ts";
import { isBubble, isPath, STANDARD_STREAM } from "../../definition/places.ts";
import { jobText, USUAL_MODEL } from "../../init/job-text.ts";
import { recogniseShop, type ShopName } from "../../init/recognise-shop.ts";
import { surveyTable } from "../../init/survey-table.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { locateJob } from "../locate-job.ts";
import type { FetchedInput } from "../start/fetched-input.ts";
import { fetchInput } from "../start/fetched-input.ts";

export interface InitOptions extends ReadOptions {
  /** Where the job file goes. Default: `<stem>.yaml` beside the data file. */
  out?: string;
  /** Default: gpt-6-luna. */
  model?: string;
  /** Replace a job file that is already there. */
  force?: boolean;
}

export interface InitResult {
  path: string;
  /** Whose columns the file has, or empty. */
  shop: ShopName;
}

const JOB_FILE = /\.ya?ml$/i;
const REQUEST_LINE_COLUMNS = ["custom_id", "url", "body"];

/** Writes a commented job file that runs as it is, from a data file's own columns. */
export async function init(input: string, options: InitOptions = {}): Promise<InitResult> {
  if (isPath(input)) return initFrom(input, input, options);
  if (input === STANDARD_STREAM)
    throw new RowmillError("unsupported_file", "Standard input can be read only once. Give init a file or a URL.");
  const fetched = (await fetchInput(locateJob(input, {}), input, {}, {})) as FetchedInput;
  return initFrom(input, fetched, options).finally(fetched.remove);
}

async function initFrom(input: string, rows: string | InputFile, options: InitOptions): Promise<InitResult> {
  const file = isPath(input) ? input : sourceName(input);
  const { out, model = USUAL_MODEL, force = false, ...reading } = options;
  const { dir, name: stem } = parse(resolve(withoutGzip(file)));
  const path = resolve(out ?? join(dir, `${stem}.yaml`));
  if (JOB_FILE.test(file)) throw new RowmillError("unsupported_file", `${file} is a job file. Give init a data file.`);
  if (!JOB_FILE.test(path)) throw new RowmillError("invalid_option", `The job file ${path} must end in .yaml or .yml.`);
  if (!force && existsSync(path)) {
    throw new RowmillError("file_exists", advise(`${path} already exists.`, "force_or_other_out"));
  }

  const table = await openTable(rows, reading);
  const { rows: count, columns, keys } = await surveyTable(table);
  if (count === 0 || columns.length === 0)
    throw new RowmillError("empty_file", `${file} has no rows under its header.`);
  const { format } = table.detected;
  if (format.startsWith("json") && REQUEST_LINE_COLUMNS.every((name) => table.columns.includes(name))) {
    throw new RowmillError(
      "unsupported_file",
      `${file} holds ready-made requests, and needs no job file. Run it as it is.`,
    );
  }
  const [key] = isBubble(input) ? ["_id"] : keys;
  const shop = recogniseShop(columns, key);
  const beside = (name: string): string => relative(dirname(path), resolve(dir, name)).replaceAll(sep, "/");
  const paths = {
    input: isPath(input) ? beside(resolve(file)) : input,
    output: beside(`${stem}.out.${format === "xml" ? "csv" : format}`),
    feed: beside(`${stem}.feed.tsv`),
    metaFeed: beside(`${stem}.meta.csv`),
    importFile: beside(`${stem}.import.csv`),
  };
  const text = jobText({ ...paths, reading, model, key, columns: table.columns, shop });
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: force ? "w" : "wx" });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new RowmillError("file_unwritable", advise(`${path} cannot be written (${code}).`, "choose_other_out"));
  }
  return { path, shop: shop.name };
}
