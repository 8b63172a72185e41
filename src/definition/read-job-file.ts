import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { Encoding } from "iconv-lite";
import { statOfFile } from "../connectors/formats/input-file.ts";
import { RowmillError } from "../problems/rowmill-error.ts";

const MAX_JOB_FILE_BYTES = 2 * 1024 * 1024;

/** What a YAML job file holds, for `parseJob` to check. */
export async function readJobFile(path: string): Promise<unknown> {
  const text = await readText(path).catch((error: NodeJS.ErrnoException) => {
    if (!error.syscall) throw error;
    if (error.code === "ENOENT") throw new RowmillError("file_not_found", `There is no job file ${path}.`);
    throw new RowmillError("file_unreadable", `The job file ${path} cannot be read (${error.code}).`);
  });
  const { parseJobYaml } = await import("./parse-job-yaml.ts");
  return parseJobYaml(text, basename(path));
}

async function readText(path: string): Promise<string> {
  const { size } = await statOfFile(path, "Save the text in a file, and name that.");
  if (size > MAX_JOB_FILE_BYTES) {
    const message = `${basename(path)} has ${size} bytes, and a job file may have ${MAX_JOB_FILE_BYTES}. Rows go in its input file.`;
    throw new RowmillError("job_file_too_large", message);
  }
  return decodedText(path, basename(path));
}

/** The text of a small file, in whichever encoding it was saved. */
export async function decodedText(path: string, name: string): Promise<string> {
  const [{ default: iconv }, { detectEncoding }] = await Promise.all([
    import("iconv-lite"),
    import("../connectors/formats/encoding.ts"),
  ]);
  const found = await detectEncoding(path);
  if ("doubt" in found) throw new RowmillError("unknown_encoding", `${name}: ${found.doubt} Save it as UTF-8.`);
  return iconv.decode(await readFile(path), found.encoding as Encoding);
}
