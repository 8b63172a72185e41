import { type Output, outputOf } from "./answers/output.ts";
import { Cache } from "./batches/caching.ts";
import { cacheUseOf, extrasIn, type Outcome, type Row } from "./batches/row.ts";
import type { SimulatorOptions } from "./options.ts";
import { batchPriceOf, CACHE_WRITE_FACTORS, LIVE_FACTORS, type Price, searchFeeMicroUsd } from "./prices.ts";

/** Charges for rows, and holds the wallet that pays for them. */
export class Cashier {
  requests = 0;
  liveRequests = 0;
  microUsd = 0;
  billedTwice = 0;
  readonly timesByPrompt = new Map<string, number>();
  readonly #billedBodies = new Set<number>();
  readonly #prices: Map<string, Price>;
  readonly #tracks: boolean;
  readonly #cache: Cache;
  readonly #numbersAnswers: boolean;
  #creditMicroUsd: number;

  constructor({
    prices = {},
    creditUsd = Infinity,
    trackPrompts = true,
    numberAnswers = false,
    cacheHitRate = 0,
  }: SimulatorOptions) {
    this.#cache = new Cache(cacheHitRate);
    this.#prices = new Map(Object.entries(prices));
    this.#creditMicroUsd = creditUsd * 1e6;
    this.#tracks = trackPrompts;
    this.#numbersAnswers = numberAnswers && trackPrompts;
  }

  get balanceMicroUsd(): number {
    return this.#creditMicroUsd - this.microUsd;
  }

  topUp(usd: number): void {
    this.#creditMicroUsd += usd * 1e6;
  }

  charge(row: Row, outcome: Outcome, mode: "batch" | "live"): Output {
    // The number is part of the answer, so it is set before the answer's tokens are counted.
    if (this.#numbersAnswers) row.purchase = (this.timesByPrompt.get(row.prompt) ?? 0) + 1;
    const { prefix } = extrasIn(row);
    if (prefix) row.hasHit = this.#cache.hits(row.task.model, prefix);
    const output = outputOf(row, outcome);
    this.requests++;
    if (mode === "live") this.liveRequests++;
    this.microUsd += this.#costMicroUsd(row, output, mode);
    if (this.#tracks) {
      if (this.#billedBodies.has(row.bodyHash)) this.billedTwice++;
      this.#billedBodies.add(row.bodyHash);
      this.timesByPrompt.set(row.prompt, (this.timesByPrompt.get(row.prompt) ?? 0) + 1);
    }
    return output;
  }

  #costMicroUsd(row: Row, output: Output, mode: "batch" | "live"): number {
    const { task, inputTokens } = row;
    if (task.kind === "run") return task.costMicroUsd;
    let price = this.#prices.get(task.model);
    if (!price) {
      price = batchPriceOf(task.model);
      this.#prices.set(task.model, price);
    }
    const imageTokens = task.kind === "image" ? task.inputImageTokens : 0;
    const { searches, prefix, tier = "standard" } = extrasIn(row);
    const { cachedTokens, writtenTokens } = cacheUseOf(row);
    const factor = mode === "live" ? LIVE_FACTORS[tier] : 1;
    const ofWrites = writtenTokens * (CACHE_WRITE_FACTORS[prefix?.ttl ?? "5m"] - 1);
    const cachedRate = (mode === "live" && price.liveCachedInput) || (price.cachedInput ?? price.input / 10) * factor;
    const inputCost =
      (inputTokens - imageTokens - cachedTokens + ofWrites) * price.input +
      imageTokens * (price.imageInput ?? price.input);
    const fees = searches * searchFeeMicroUsd(task.model);
    return (inputCost + output.tokens * price.output) * factor + cachedTokens * cachedRate + fees;
  }
}
