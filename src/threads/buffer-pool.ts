const MIN_BYTES = 256 * 1024;
const MAX_KEPT_BYTES = 24 * 1024 * 1024;

/** The one returned longest ago is first. */
const free: ArrayBufferLike[] = [];
let keptBytes = 0;

/**
 * A buffer of at least `bytes`. Gigabytes pass through a job in chunks, and fresh buffers for
 * them would each be faulted in, and would pile up until the collector next ran.
 */
export function borrowBuffer(bytes: number): Buffer {
  const fresh = Math.ceil(Math.max(MIN_BYTES, bytes * 1.125));
  // A buffer counts in full towards the next collection each time that it crosses threads, so a far larger one is no fit.
  const index = free.findLastIndex(({ byteLength }) => byteLength >= bytes && byteLength <= 2 * fresh);
  return index < 0 ? Buffer.allocUnsafeSlow(fresh) : Buffer.from(takeOut(index));
}

/** Takes any part of a borrowed buffer, once, when nothing reads any part of it any more. One that is never returned is collected. */
export function returnBuffer({ buffer }: Uint8Array): void {
  keptBytes += buffer.byteLength;
  free.push(buffer);
  while (keptBytes > MAX_KEPT_BYTES) takeOut(0);
}

/**
 * V8 lets 64 MB of buffers pile up before it starts a full collection, which alone frees those that have grown old.
 * This one starts it now. It is never touched, so it takes no memory.
 */
export function collectBuffers(): void {
  Buffer.allocUnsafeSlow(64 * 1024 * 1024);
}

function takeOut(index: number): ArrayBufferLike {
  const [buffer] = free.splice(index, 1) as [ArrayBufferLike];
  keptBytes -= buffer.byteLength;
  return buffer;
}

/** A `Buffer` crosses threads as a plain `Uint8Array`. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The borrowed buffers among a chunk's fields. They move to the other thread and back, and are not copied. */
export function buffersOf(chunk: object): ArrayBuffer[] {
  return Object.values(chunk).flatMap((field) => (field instanceof Uint8Array ? (field.buffer as ArrayBuffer) : []));
}
