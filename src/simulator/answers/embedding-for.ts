import { seededRandom } from "../random.ts";
import { hashOf } from "./answer-for.ts";

/** The unit vector for a text. Its values are exact as 32-bit floats, so JSON and base64 replies agree. */
export function embeddingFor(text: string, dimensions = 1536): number[] {
  return Array.from(embeddingOf(hashOf(text), dimensions));
}

export function embeddingOf(textHash: number, dimensions: number): Float32Array {
  const { head, turn, tail } = partsOf(textHash, dimensions);
  const vector = new Float32Array(dimensions);
  vector.set(head);
  vector.set(tail.values.subarray(turn, turn + dimensions - head.length), head.length);
  return vector;
}

export function embeddingJson(textHash: number, dimensions: number): string {
  const { head, turn, tail } = partsOf(textHash, dimensions);
  return `[${head.join()}${tail.json.slice(tail.starts[turn], tail.starts[turn + dimensions - head.length])}]`;
}

/** Writing out numbers is slow. So only a vector's head is its own, and its tail is one shared run of numbers, rotated. */
const HEAD_LENGTH = 8;

/** The run twice over, so that each rotation is a slice. In `json`, a comma leads each number. */
interface Tail {
  values: Float32Array;
  json: string;
  starts: number[];
}

let last: { dimensions: number; tail: Tail } | undefined;

function partsOf(textHash: number, dimensions: number): { head: Float32Array; turn: number; tail: Tail } {
  const headLength = Math.min(HEAD_LENGTH, dimensions);
  const tailLength = dimensions - headLength;
  if (last?.dimensions !== dimensions) last = { dimensions, tail: tailOf(randomRun(0, tailLength, dimensions)) };
  return {
    head: randomRun(textHash, headLength, dimensions),
    turn: textHash % Math.max(1, tailLength),
    tail: last.tail,
  };
}

function tailOf(run: Float32Array): Tail {
  const values = Float32Array.from([...run, ...run]);
  const starts = [0];
  let json = "";
  for (const value of values) {
    json += `,${value}`;
    starts.push(json.length);
  }
  return { values, json, starts };
}

/** Its squares add up to its share of the vector. */
function randomRun(seed: number, length: number, dimensions: number): Float32Array {
  const random = seededRandom(seed);
  const run = new Float32Array(length).map(() => random() - 0.5);
  const scale = Math.sqrt(length / dimensions / run.reduce((sum, value) => sum + value * value, 0));
  return run.map((value) => value * scale);
}
