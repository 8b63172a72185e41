/** Runs pieces of work one after another. One that fails does not hold up the next. */
export class Turns {
  readonly #onFailure: () => void;
  #last: Promise<unknown> = Promise.resolve();

  /** `onFailure` is called before the next piece starts. */
  constructor(onFailure = (): void => {}) {
    this.#onFailure = onFailure;
  }

  take<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#last.then(work);
    this.#last = done.catch(this.#onFailure);
    return done;
  }
}
