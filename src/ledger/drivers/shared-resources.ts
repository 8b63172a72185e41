interface Lease<Value> {
  value: Value;
  giveBack(): Promise<void>;
}

/** Lends one value for each key to the whole process. The first borrower opens it, and the last closes it. */
export class SharedResources<Key, Value> {
  readonly #open = new Map<Key, { opening: Promise<Value>; borrowers: number }>();
  readonly #close: (value: Value) => Promise<void>;

  constructor(close: (value: Value) => Promise<void>) {
    this.#close = close;
  }

  keys(): Key[] {
    return [...this.#open.keys()];
  }

  async borrow(key: Key, open: () => Promise<Value>): Promise<Lease<Value>> {
    const entry = this.#open.get(key) ?? { opening: open(), borrowers: 0 };
    this.#open.set(key, entry);
    entry.borrowers++;
    const value = await entry.opening.catch((error: unknown) => {
      this.#open.delete(key);
      throw error;
    });
    return {
      value,
      giveBack: async () => {
        if (--entry.borrowers > 0) return;
        this.#open.delete(key);
        await this.#close(value);
      },
    };
  }
}
