import { openingOf } from "../answers/answer-for.ts";
import type { Flaw } from "../answers/flaws.ts";
import type { Row, Task } from "./row.ts";

const BLOCK_ROWS = 256;
const [ID_START, PROMPT_START, PROMPT_END, PROMPT_HASH, BODY_HASH, TOKENS, TASK, FIELDS] = [0, 1, 2, 3, 4, 5, 6, 7];

interface Block {
  /** Each row's id and prompt, end to end. */
  text: string;
  numbers: Float64Array;
}

/** A batch's rows, packed so that millions of them are a few thousand objects to the garbage collector. */
export class RowTable implements Iterable<Row> {
  length = 0;
  inputTokens = 0;
  /** By index, the `purchase` of each row that has one. */
  readonly purchases = new Map<number, number>();
  readonly flaws = new Map<number, Flaw>();
  readonly hits = new Set<number>();
  readonly #keepsPrompts: boolean;
  readonly #blocks: Block[] = [];
  readonly #tasks: Task[] = [];
  /** The pieces of the last block's text, until it is full. */
  readonly #texts: string[] = [];

  /** Without `keepsPrompts`, only as much of a prompt is kept as its answer shows. */
  constructor(keepsPrompts: boolean) {
    this.#keepsPrompts = keepsPrompts;
  }

  push(row: Row): void {
    const start = (this.length % BLOCK_ROWS) * FIELDS;
    if (start === 0) this.#blocks.push({ text: "", numbers: new Float64Array(BLOCK_ROWS * FIELDS) });
    const block = this.#blocks.at(-1) as Block;
    const { numbers } = block;
    const prompt = this.#keepsPrompts ? row.prompt : openingOf(row.prompt);
    if (!isSameTask(row.task, this.#tasks.at(-1))) this.#tasks.push(row.task);
    const offset = block.text.length;
    numbers[start + ID_START] = offset;
    numbers[start + PROMPT_START] = offset + row.id.length;
    numbers[start + PROMPT_END] = offset + row.id.length + prompt.length;
    numbers[start + PROMPT_HASH] = row.promptHash;
    numbers[start + BODY_HASH] = row.bodyHash;
    numbers[start + TOKENS] = row.inputTokens;
    numbers[start + TASK] = this.#tasks.length - 1;
    block.text += row.id + prompt;
    this.#texts.push(row.id, prompt);
    this.inputTokens += row.inputTokens;
    // Joined, the text is one string, and no longer holds on to the lines that its pieces were cut from.
    if (++this.length % BLOCK_ROWS === 0) block.text = this.#texts.splice(0).join("");
  }

  at(index: number): Row {
    const { text, numbers } = this.#blocks[Math.floor(index / BLOCK_ROWS)] as Block;
    const start = (index % BLOCK_ROWS) * FIELDS;
    return {
      id: text.slice(numbers[start + ID_START], numbers[start + PROMPT_START]),
      prompt: text.slice(numbers[start + PROMPT_START], numbers[start + PROMPT_END]),
      inputTokens: numbers[start + TOKENS] as number,
      task: this.#tasks[numbers[start + TASK] as number] as Task,
      promptHash: numbers[start + PROMPT_HASH] as number,
      bodyHash: numbers[start + BODY_HASH] as number,
      purchase: this.purchases.get(index),
      flaw: this.flaws.get(index),
      hasHit: this.hits.has(index),
    };
  }

  *[Symbol.iterator](): Iterator<Row> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }
}

function isSameTask(task: Task, other: Task | undefined): boolean {
  for (const key in task) if (task[key as keyof Task] !== other?.[key as keyof Task]) return false;
  return true;
}
