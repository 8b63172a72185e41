import { setImmediate } from "node:timers/promises";
import { buffersOf } from "./buffer-pool.ts";
import { SecondThread } from "./second-thread.ts";

/**
 * Pure work on one chunk at a time. Setup, input and output must survive structured cloning, any
 * bytes among the input's fields must be borrowed buffers, and the task must be listed in `src/thread.ts`.
 */
export interface ChunkTask<Setup, Input extends object, Output> {
  name: string;
  start(setup: Setup): (input: Input) => Output;
  /** Whether a chunk is work enough to be worth handing over. Default: yes. */
  isHeavy?(input: Input): boolean;
}

/** A thread takes longer to start than a small job takes in all. */
const CHUNKS_BEFORE_SHARING = 6;
/** How far this thread may run ahead of a chunk that the other has yet to answer. */
const BYTES_AHEAD = 10_000_000;

let sessions = 0;

/** Maps `inputs` in order. The second thread takes a chunk whenever it has room, and this one does the rest. */
export async function* mapChunks<Setup, Input extends object, Output>(
  task: ChunkTask<Setup, Input, Output>,
  setup: Setup,
  inputs: AsyncIterable<Input>,
): AsyncGenerator<[Input, Output]> {
  const session = ++sessions;
  const here = task.start(setup);
  const ahead: { pair: Promise<[Input, Output]>; ready: boolean; bytes: number }[] = [];
  const isFarAhead = (): boolean => ahead.length > 1 && ahead.reduce((sum, { bytes }) => sum + bytes, 0) > BYTES_AHEAD;
  let thread: SecondThread | undefined;
  let heavyChunks = 0;
  try {
    for await (const input of inputs) {
      const bytes = buffersOf(input).reduce((sum, { byteLength }) => sum + byteLength, 0);
      const isHeavy = task.isHeavy?.(input) ?? true;
      if (isHeavy && !thread && (++heavyChunks === CHUNKS_BEFORE_SHARING || SecondThread.isUp)) {
        thread = SecondThread.shared();
        thread?.start(session, task.name, setup);
      }
      if (isHeavy && thread?.hasRoomFor(session)) {
        const entry = { pair: thread.run(session, input) as Promise<[Input, Output]>, ready: false, bytes };
        const markReady = (): boolean => (entry.ready = true);
        entry.pair.then(markReady, markReady);
        ahead.push(entry);
      } else {
        ahead.push({ pair: Promise.resolve([input, here(input)]), ready: true, bytes });
      }
      // Lets the thread's replies, and everything else that waits on this thread, in.
      await setImmediate();
      for (let first = ahead[0]; first && (first.ready || isFarAhead()); first = ahead[0]) {
        ahead.shift();
        yield await first.pair;
      }
    }
    for (const { pair } of ahead.splice(0)) yield await pair;
  } finally {
    thread?.end(session);
  }
}
