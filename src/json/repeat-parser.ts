/** A string or a number, with the colon after it if it is a key. */
const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*/g;
const ANY_STRING = String.raw`"([^"\\\x00-\x1f]*(?:\\.[^"\\\x00-\x1f]*)*)"`;
const ANY_NUMBER = String.raw`(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)`;

const MAX_CHARACTERS = 16_000;
const MAX_LEAVES = 300;
const MAX_SHAPES = 6;
/** Learning a shape costs about as much as parsing this many texts, so it is done no more often. */
const TEXTS_PER_LESSON = 200;

type Holder = Record<string, unknown>;

interface Shape {
  /** The text around the leaves. */
  frame: string;
  /** The source of each leaf, or nothing for one that has been seen to vary. */
  leaves: (string | undefined)[];
  pattern: RegExp;
  /** The text before, between and after the captures of `pattern`. */
  fixed: string[];
  value: unknown;
  /** Where each capture of `pattern` goes in `value`. */
  places: { holder: Holder; key: string; isNumber: boolean }[];
}

/**
 * `JSON.parse` for many texts that differ in a few values, as result lines do. It learns what
 * stays the same, matches that with one regular expression, and fills in the rest, which is
 * several times quicker and makes no garbage. A text that fits no known shape is simply parsed.
 * What `parse` returns is overwritten by the next call.
 */
export class RepeatParser {
  /** If the last text fitted a shape: the pieces that all such texts share, its own pieces between them, and what each stands for. */
  fit: { fixed: readonly string[]; own: string[]; values: unknown[] } | undefined;
  #shapes: Shape[] = [];
  #credit = 0;

  parse(text: string): unknown {
    this.fit = undefined;
    if (text.length > MAX_CHARACTERS) return JSON.parse(text);
    this.#credit = Math.min(this.#credit + 1, 20 * TEXTS_PER_LESSON);
    for (const { pattern, fixed, places, value } of this.#shapes) {
      const match = pattern.exec(text);
      if (!match) continue;
      const own: string[] = [];
      const values: unknown[] = [];
      for (const { holder, key, isNumber } of places) {
        const source = match[own.length + 1] as string;
        own.push(source);
        holder[key] = isNumber ? Number(source) : source.includes("\\") ? JSON.parse(`"${source}"`) : source;
        values.push(holder[key]);
      }
      this.fit = { fixed, own, values };
      return value;
    }
    const value: unknown = JSON.parse(text);
    if (this.#credit >= TEXTS_PER_LESSON && typeof value === "object") {
      this.#credit -= TEXTS_PER_LESSON;
      this.#learn(text);
    }
    return value;
  }

  #learn(text: string): void {
    const gaps: string[] = [];
    const sources: string[] = [];
    let from = 0;
    for (const { 0: source, 2: colon, index } of text.matchAll(TOKEN)) {
      if (colon) continue;
      gaps.push(text.slice(from, index));
      sources.push(source);
      from = index + source.length;
    }
    if (sources.length > MAX_LEAVES) return;
    const joined = (leaf: (index: number) => string, gap = (same: string) => same): string =>
      gaps.map((before, index) => gap(before) + leaf(index)).join("") + gap(text.slice(from));
    const isNumber = (index: number): boolean => !sources[index]?.startsWith('"');

    const frame = joined((index) => (isNumber(index) ? "0" : '""'));
    const known = this.#shapes.find((shape) => shape.frame === frame);
    const leaves = sources.map((source, index) => (!known || known.leaves[index] === source ? source : undefined));
    const anyAt = (index: number): string => (isNumber(index) ? ANY_NUMBER : ANY_STRING);
    const pattern = new RegExp(
      `^${joined((index) => (leaves[index] ? literal(leaves[index]) : anyAt(index)), literal)}$`,
    );

    // Parsed with each leaf's number in its place, the text shows where each leaf ends up. One under a repeated key ends up nowhere.
    const found = sources.map((_, index) => ({ holder: {} as Holder, key: "", isNumber: isNumber(index) }));
    const value: unknown = JSON.parse(joined(String), function (this: Holder, key, leaf: unknown) {
      if (typeof leaf !== "number") return leaf;
      found[leaf] = { holder: this, key, isNumber: isNumber(leaf) };
      return JSON.parse(sources[leaf] as string);
    });
    const fixed = joined((index) => leaves[index] ?? (isNumber(index) ? "\0" : '"\0"')).split("\0");
    const shape = { frame, leaves, pattern, fixed, value, places: found.filter((_, index) => !leaves[index]) };
    this.#shapes = (
      known ? this.#shapes.map((other) => (other === known ? shape : other)) : [...this.#shapes, shape]
    ).slice(-MAX_SHAPES);
  }
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
