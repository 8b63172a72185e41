import { AnswerFileWriter } from "../../answers/answer-file.ts";
import { encodeValue } from "../../answers/answer-value.ts";
import { IRREGULAR, isIrregular } from "../../answers/judge.ts";
import { type Batch, type BatchTally, NO_TALLY } from "../../ledger/batches/batch.ts";
import type { Verdict } from "../../ledger/batches/manifests.ts";
import { mediaKey } from "../../media/media-file.ts";
import type { Outcome } from "../../providers/answer.ts";
import type { Connection } from "../../providers/connection.ts";
import { newToken } from "../../providers/request-id.ts";
import { asBuffer, returnBuffer } from "../../threads/buffer-pool.ts";
import { mapChunks } from "../../threads/map-chunks.ts";
import { TaskGroup } from "../../threads/task-group.ts";
import { oneSentence, SlotVerdicts } from "../batch/slot-verdicts.ts";
import type { Engine } from "../engine.ts";
import { type Files, lineChunks } from "./line-chunks.ts";
import { LINE_NUMBERS, Line, type ReadAnswers, readAnswersTask } from "./read-answers.ts";
import { MediaSaver, type Saved } from "./save-media.ts";

const DONE: Verdict = { outcome: "done", code: "", message: "" };
const DONE_IRREGULAR: Verdict = { ...DONE, code: IRREGULAR };
/** Most of these only wait for the disk, and hold no memory. */
const FILES_AT_ONCE = 32;
const CHUNKS_STORED_AT_ONCE = 3;
/** Of two lines for one request, the one that says more stands. */
const WEIGHT: Partial<Record<Verdict["outcome"], number>> = { done: 3, failed: 2, again: 1 };

const SUMMED = ["inputTokens", "outputTokens", "cachedTokens", "cacheWriteTokens", "feesMicroUsd"] as const;

type Redacting = Pick<Connection, "redact">;

/** One pass over a batch's results: each line is priced and stored, and matched to its slot by id alone. */
export class Collection {
  readonly verdicts: SlotVerdicts;
  /** The requests that have a line, and of those the ones that ran. */
  answered = 0;
  ran = 0;
  strays = 0;
  /** Why a file could not be read whole. */
  failure: unknown;
  /** The first line of each kind that stops a job. */
  readonly stops = new Map<"blocked" | "cancelled", { code: string; message: string }>();
  readonly #engine: Engine;
  readonly #connection: Redacting;
  readonly #batch: Batch;
  readonly #file: AnswerFileWriter;
  /** For each slot, the `Line` numbers of the line that stands. */
  readonly #numbers: Float64Array;
  #bytes = 0;

  /** `unanswered` is the verdict of a request with no line. */
  static async start(
    engine: Engine,
    connection: Redacting,
    batch: Batch,
    unanswered: Verdict,
    key = `answers/${batch.token}-${newToken()}`,
  ): Promise<Collection> {
    const file = await AnswerFileWriter.create(engine.ledger.blobs, key, batch.requests);
    return new Collection(engine, connection, batch, unanswered, file);
  }

  private constructor(
    engine: Engine,
    connection: Redacting,
    batch: Batch,
    unanswered: Verdict,
    file: AnswerFileWriter,
  ) {
    this.#engine = engine;
    this.#connection = connection;
    this.#batch = batch;
    this.#file = file;
    this.verdicts = new SlotVerdicts(batch.requests, unanswered);
    this.#numbers = new Float64Array(batch.requests * LINE_NUMBERS);
  }

  /** When this returns, all media is durable. With `mayLoseMedia`, a URL that fails does not hold up the rest. */
  async read(files: Files, mayLoseMedia: boolean): Promise<void> {
    const chunks = lineChunks(files, (error) => {
      this.failure ??= error;
    });
    const media = new MediaSaver(this.#engine, this.#batch, mayLoseMedia);
    const { blobs } = this.#engine.ledger;
    const { token, spec, live, requests } = this.#batch;
    const setup = { lane: spec.lane, price: spec.price, live, token, requests };
    const storing = new TaskGroup(CHUNKS_STORED_AT_ONCE);
    const saving = new TaskGroup(FILES_AT_ONCE);
    try {
      for await (const [chunk, read] of mapChunks(readAnswersTask, setup, chunks)) {
        if (read.isCut) this.failure ??= new Error("The results end in the middle of a line.");
        this.#bytes += chunk.lines.length;
        returnBuffer(chunk.lines);
        this.strays += read.strays.length;
        for (const [start, end] of read.strays) this.#redact(asBuffer(read.lines).subarray(start, end));
        const saved = await media.saveAll(read.fullAnswers);
        const copies: Promise<void>[] = [];
        for (const { file, bytes } of read.media) {
          let onCopied = (): void => {};
          copies.push(new Promise((resolve) => (onCopied = resolve)));
          await saving.add(() => blobs.put(mediaKey(file.name), bytes, onCopied).finally(onCopied));
        }
        await storing.add(async () => {
          this.#take(read, saved);
          await Promise.all([this.#file.writeLines(read.lines), ...copies]);
          returnBuffer(chunk.buffer);
          returnBuffer(chunk.lineBuffer);
        });
      }
    } finally {
      await Promise.all([storing.finish(), saving.finish()]);
    }
  }

  finish(): Promise<string> {
    return this.#file.finish();
  }

  discard(): Promise<void> {
    return this.#file.discard();
  }

  /** `succeeded` is the provider's count. What it says it ran and does not show is taken to have been billed. */
  tally(succeeded: number): BatchTally {
    const { requests, spec, reservedMicroUsd } = this.#batch;
    const tally = {
      ...NO_TALLY,
      done: this.verdicts.count("done"),
      failed: this.verdicts.count("failed"),
      again: this.verdicts.count("again"),
    };
    for (let slot = 0, at = 0; slot < requests; slot++, at += LINE_NUMBERS) {
      const verdict = this.verdicts.at(slot);
      const cost = this.#numbers[at + Line.costMicroUsd] as number;
      // An answer is never free. One that does not say what it cost is counted at what was reserved for it.
      if (cost < 0 && verdict?.outcome === "done") tally.costMicroUsd += reservedMicroUsd / requests;
      if (cost < 0 || !verdict) continue;
      tally.billed++;
      if (Number.isNaN(cost)) tally.unpriced++;
      else tally.costMicroUsd += cost;
      for (const name of SUMMED) tally[name] += this.#numbers[at + Line[name]] as number;
    }
    const each = tally.billed > 0 ? tally.costMicroUsd / tally.billed : reservedMicroUsd / requests;
    tally.costMicroUsd += Math.max(0, Math.min(succeeded, requests) - this.answered) * each;
    const share = tally.billed / requests;
    return {
      ...tally,
      billedItems: spec.items * share,
      estimatedTokens: spec.estimatedTokens * share,
      resultBytes: tally.billed && this.#bytes,
    };
  }

  #take({ lines, numbers, values }: ReadAnswers, fullAnswers: Map<number, Saved>): void {
    let nextValue = this.#file.addValues(values);
    for (let at = 0; at < numbers.length; at += LINE_NUMBERS) {
      const slot = numbers[at + Line.slot] as number;
      const start = numbers[at + Line.start] as number;
      const length = numbers[at + Line.length] as number;
      let verdict = DONE;
      let valueStart = nextValue;
      let valueLength = numbers[at + Line.valueLength] as number;
      const startInLines = numbers[at + Line.valueStart] as number;
      if (startInLines < 0) nextValue += valueLength;
      const fullAnswer = valueLength === 0 ? fullAnswers.get(at / LINE_NUMBERS) : undefined;
      if (fullAnswer) {
        const [own, text] = this.#fullAnswer(fullAnswer, asBuffer(lines).subarray(start, start + length));
        const value = Buffer.from(text);
        [verdict, valueStart, valueLength] = [own, this.#file.addValues(value), value.length];
      }
      const before = this.verdicts.at(slot);
      if (before && (WEIGHT[before.outcome] ?? 0) >= (WEIGHT[verdict.outcome] ?? 0)) continue;
      if (!before) this.answered++;
      if (verdict.outcome === "done" || numbers[at + Line.costMicroUsd] !== -1) this.ran++;
      this.verdicts.set(slot, verdict);
      if (startInLines < 0) this.#file.set(slot, valueStart, valueLength, start, length);
      else this.#file.setWithinLine(slot, startInLines, valueLength, start, length);
      for (let nth = 0; nth < LINE_NUMBERS; nth++)
        this.#numbers[slot * LINE_NUMBERS + nth] = numbers[at + nth] as number;
    }
  }

  #fullAnswer(
    { outcome, code = "provider_error", message: said = "", ...value }: Saved,
    raw: Buffer,
  ): [Verdict, string] {
    if (outcome === "done") return [isIrregular(value.text) ? DONE_IRREGULAR : DONE, encodeValue(value)];
    const message = oneSentence(this.#connection.redact(said));
    this.#redact(raw);
    if ((outcome === "blocked" || outcome === "cancelled") && !this.stops.has(outcome))
      this.stops.set(outcome, { code, message });
    return [
      { outcome: storedOutcome(outcome), code, message },
      encodeValue({ ...value, error: `${code}: ${message}` }),
    ];
  }

  /** An error may quote the key. Its line keeps its length, so the offsets of the others hold. */
  #redact(raw: Buffer): void {
    const line = raw.toString();
    const redacted = this.#connection.redact(line);
    if (redacted !== line) raw.fill(" ").write(redacted);
  }
}

function storedOutcome(outcome: Outcome): Verdict["outcome"] {
  return outcome === "blocked" || outcome === "cancelled" ? "unrun" : outcome;
}
