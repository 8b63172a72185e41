import { type TemporaryFile, temporaryFile } from "../../connectors/formats/temporary-file.ts";
import type { SourceQuery } from "../../connectors/sources/source.ts";
import { Passage, type SourceState } from "../../connectors/sources/source.ts";
import { sourceAt } from "../../connectors/sources/source-at.ts";
import { STANDARD_STREAM } from "../../definition/places.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Located } from "../locate-job.ts";
import type { RunOptions } from "../options.ts";

export interface FetchedInput extends TemporaryFile {
  state: SourceState;
}

/** It can be read only once, and a command may plan twice. Its file goes when the process ends. */
let standardInput: Promise<FetchedInput | undefined> | undefined;

/** Reads a job's source into a file, which the caller removes. Gives nothing if it is still at the version `known`. */
export function fetchInput(
  { environment, allowPrivate }: Located,
  input: string,
  query: SourceQuery,
  { signal, clock }: Pick<RunOptions, "signal" | "clock">,
  known?: string,
): Promise<FetchedInput | undefined> {
  async function fetch(): Promise<FetchedInput | undefined> {
    const given = await (await sourceAt(input, query, { environment, allowPrivate, signal, clock })).read(known);
    const passage = new Passage();
    const file = given && (await temporaryFile(given.name, passage.of(given.bytes)));
    return file && { ...file, state: { ...passage.end(), version: given.version } };
  }

  if (input !== STANDARD_STREAM) return fetch();
  if (!allowPrivate)
    throw new RowmillError("local_file_refused", "Standard input is not read here. Give the rows, or a URL.");
  standardInput ??= fetch().then((file) => file && { ...file, remove: () => {} });
  return standardInput;
}
