import { NumberColumn } from "./number-column.ts";

/** A column of any values, of which there are few that differ. */
export class SharedColumn<Value> {
  readonly #values: Value[] = [];
  readonly #indexes = new Map<Value, number>();
  readonly #column = new NumberColumn();

  get(position: number): Value {
    return this.#values[this.#column.get(position)] as Value;
  }

  set(position: number, value: Value): void {
    if (!this.#indexes.has(value)) this.#indexes.set(value, this.#values.push(value) - 1);
    this.#column.set(position, this.#indexes.get(value) as number);
  }
}
