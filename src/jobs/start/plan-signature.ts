import { hash } from "node:crypto";
import { resolve } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { fileDigest, fileStamp, hasDigest } from "../../connectors/sources/file-stamp.ts";
import { stringifyRecord } from "../../json/stringify-json.ts";
import { builtInHosts } from "../../providers/provider-hosts.ts";
import type { Located } from "../locate-job.ts";
import type { JobFlags } from "../remembered.ts";

export const VERSION: string = manifest.version;

/** Stands for everything but the input that a plan is made from. Take it before the files are read. */
export async function descriptionStamp(
  { source, folder, environment }: Located,
  flags: JobFlags,
  skipInvalid: boolean,
): Promise<string> {
  const job = source.kind === "jobFile" ? await fileDigest(source.path) : source.kind === "object" ? source.job : null;
  const schema = typeof flags.schema === "string" ? await fileDigest(resolve(folder, flags.schema)) : null;
  return hash("sha256", stringifyRecord([VERSION, folder, job, schema, flags, skipInvalid, builtInHosts(environment)]));
}

/** The same, for a job that names files, from their `fileDigest`s. */
export function withFileDigests(description: string, digests: (string | undefined)[]): string {
  return digests.length === 0 ? description : hash("sha256", JSON.stringify([description, digests]));
}

export function digestsOf({ folder, files }: Located, paths: string[] = []): Promise<(string | undefined)[]> {
  return Promise.all(paths.map((path) => (files ? undefined : fileDigest(resolve(folder, path)))));
}

/** Runs `read`, which reads `input`, and gives with its result a signature of what it was made from. */
export async function signed<T>(description: string, input: string, read: () => Promise<T>): Promise<[T, string]> {
  const stamp = fileStamp(input);
  const [result, digest = ""] = await Promise.all([read(), fileDigest(input)]);
  // If the file changed meanwhile, the digest may be of other bytes than those that were read.
  return [result, [description, stamp, stamp === fileStamp(input) ? digest : ""].join(" ")];
}

/**
 * Nothing if a plan with `signature` is out of date, and else its signature from now on. An input
 * that has not been touched is not read, so a run that finds nothing changed costs the same at any size.
 */
export async function renewed(signature: string, description: string, input: string): Promise<string | undefined> {
  const [oldDescription, oldStamp, digest = ""] = signature.split(" ");
  if (description !== oldDescription) return undefined;
  const stamp = fileStamp(input);
  return stamp === oldStamp || (await hasDigest(input, digest)) ? [description, stamp, digest].join(" ") : undefined;
}
