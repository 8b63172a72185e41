import { DIGEST_WORDS, writeDigest } from "../../memory/digests.ts";

/** Gives either half of the 64 bits that stand for some text of an item, such as a row's key. */
export type Label = (item: number, half: 0 | 1) => number;

export function labelOfText(text: string): Label {
  const digest = new Uint32Array(DIGEST_WORDS);
  writeDigest(digest, 0, text);
  return (_item, half) => digest[half] as number;
}

/** Many times quicker than a digest, for labels that are never stored. That of "" is blank. */
export function quickLabel(text: string): Label {
  let [low, high] = [text.length, text.length];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    low = Math.imul(low ^ code, 0x9e3779b1);
    high = Math.imul(high + code, 0x85ebca6b);
    low ^= low >>> 15;
    high ^= high >>> 13;
  }
  return (_item, half) => (half ? high : low) >>> 0;
}

/** One label for several, in their order. Past cells are stored under it. */
export function joinLabels(...labels: Label[]): Label {
  return (item, half) => {
    let joined = 0;
    for (const label of labels) joined = Math.imul(joined, 0x9e3779b1) ^ label(item, half);
    return joined >>> 0;
  };
}

export function isSameLabel(one: Label, item: number, other: Label, otherItem: number): boolean {
  return one(item, 0) === other(otherItem, 0) && one(item, 1) === other(otherItem, 1);
}

export function isBlankLabel(label: Label, item: number): boolean {
  return label(item, 0) === 0 && label(item, 1) === 0;
}

/** Finds items by their label, in a few words each. Those with one label are kept in order. */
export class LabelIndex {
  readonly #label: Label;
  /** Each holds, plus 1, the first item with some label, and the first of those that has not been taken. */
  readonly #first: Uint32Array;
  #untaken: Uint32Array | undefined;
  readonly #next: Uint32Array;

  constructor(label: Label, count: number, includes: (item: number) => boolean = () => true) {
    this.#label = label;
    this.#first = new Uint32Array(2 ** Math.ceil(Math.log2(count * 1.4 + 2)));
    this.#next = new Uint32Array(count);
    for (let item = count - 1; item >= 0; item--) {
      if (!includes(item)) continue;
      const bucket = this.#bucketOf(label, item);
      this.#next[item] = this.#first[bucket] as number;
      this.#first[bucket] = item + 1;
    }
  }

  /** The first item whose label is the one that `label` gives `item`, or -1. */
  find(label: Label, item: number): number {
    return (this.#first[this.#bucketOf(label, item)] as number) - 1;
  }

  /** All such items, up to `limit`. */
  all(label: Label, item: number, limit = Infinity): number[] {
    const found: number[] = [];
    for (let next = this.find(label, item); next >= 0 && found.length < limit; next = (this.#next[next] as number) - 1)
      found.push(next);
    return found;
  }

  /** As `find`, but it gives each item once. */
  take(label: Label, item: number): number {
    this.#untaken ??= this.#first.slice();
    const bucket = this.#bucketOf(label, item);
    const found = (this.#untaken[bucket] as number) - 1;
    if (found >= 0) this.#untaken[bucket] = this.#next[found] as number;
    return found;
  }

  #bucketOf(label: Label, item: number): number {
    const [low, high] = [label(item, 0), label(item, 1)];
    const mask = this.#first.length - 1;
    for (let bucket = (low ^ high) & mask; ; bucket = (bucket + 1) & mask) {
      const held = (this.#first[bucket] as number) - 1;
      if (held < 0 || (this.#label(held, 0) === low && this.#label(held, 1) === high)) return bucket;
    }
  }
}
