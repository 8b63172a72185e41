import { createHash } from "node:crypto";
import type { Job } from "../../definition/job-schema.ts";
import { isBubble } from "../../definition/places.ts";
import { namesIn } from "../../definition/templates.ts";
import type { WrittenJob } from "../../definition/written-job.ts";
import type { RowmillError } from "../../problems/rowmill-error.ts";
import { tooLarge } from "../../problems/too-large.ts";
import type { Environment } from "../../providers/adapter.ts";
import type { Clock } from "../../threads/clock.ts";

/** Where rows live that are not in a file of this machine. It gives them as a file's bytes, which the formats then read. */
export interface Source {
  /** Gives nothing if the rows are still those of the version `known`. */
  read(known: string | undefined): Promise<SourceBytes | undefined>;
}

export interface SourceBytes {
  /** Its extension, if it has one, picks the format. */
  name: string;
  /** Throws if it cannot be read to its end. */
  bytes: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** Lets the next read find out, with one request, that nothing has changed. */
  version?: string;
}

/** What was last read from a source. */
export interface SourceState extends Pick<SourceBytes, "version"> {
  sha256: string;
  /** Absent for gzip, whose last byte says nothing, and which shows a cut by itself. */
  endsInNewline?: boolean;
}

/** What is asked of a source that can choose its rows. */
export interface SourceQuery {
  constraints?: Job["constraints"];
  /** The names that the job's templates read. */
  fields?: string[];
}

export function sourceQueryOf(
  place: string,
  { constraints, steps, outputs }: Pick<WrittenJob, "constraints" | "steps" | "outputs">,
): SourceQuery {
  return isBubble(place) ? { constraints, fields: namesIn([steps, outputs]) } : {};
}

export interface SourceContext {
  environment: Environment;
  /** Whether a URL may lead to this machine or its network. */
  allowPrivate: boolean;
  clock?: Clock;
  signal?: AbortSignal;
}

/** Of what one source gives. */
export const MAX_FILE_BYTES = 2_000_000_000;

export function fileTooLarge(): RowmillError {
  return tooLarge("The file", MAX_FILE_BYTES, "split it into several jobs");
}

const GZIP_START = 0x1f;

/** What is known of a source's bytes once they have passed. */
export class Passage {
  readonly #hash = createHash("sha256");
  #size = 0;
  #firstByte: number | undefined;
  #lastByte = 0;

  async *of(bytes: SourceBytes["bytes"]): AsyncGenerator<Uint8Array> {
    for await (const chunk of bytes) {
      this.#size += chunk.length;
      if (this.#size > MAX_FILE_BYTES) throw fileTooLarge();
      this.#hash.update(chunk);
      this.#firstByte ??= chunk[0];
      this.#lastByte = chunk.at(-1) ?? this.#lastByte;
      yield chunk;
    }
  }

  end(): SourceState {
    return {
      sha256: this.#hash.digest("hex"),
      endsInNewline: this.#firstByte === GZIP_START ? undefined : this.#lastByte === 0x0a || this.#lastByte === 0x0d,
    };
  }
}
