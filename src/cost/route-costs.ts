import type { Price, TokenRates } from "../ledger/batches/batch.ts";
import { ENOUGH_MEASURED, type Measured } from "../ledger/batches/totals.ts";
import type { Route } from "../plan/plan.ts";
import { Field, type RequestTable } from "../plan/requests/request-table.ts";
import type { Limits, Mode } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { attachmentsIn, imageTokensIn, pagesIn, Trait } from "../providers/requests/measure.ts";
import { cacheEffectMicroUsd } from "./caching.ts";
import { feesMicroUsd, ratesFor } from "./prices.ts";

/** For one item, until its definition has been measured. */
const GUESSES: Record<Limits["yields"], { tokens: number; resultBytes: number }> = {
  text: { tokens: 300, resultBytes: 2500 },
  image: { tokens: 2000, resultBytes: 2_000_000 },
  embedding: { tokens: 0, resultBytes: 30_000 },
  files: { tokens: 0, resultBytes: 5000 },
};
/** More guesses: for an image that goes in, and for what a tool, a file or a stored conversation adds. */
const ATTACHMENT_TOKENS = 1500;
const ADDED_TOKENS = 8000;
/** With either, a request does not say how much the model will read. */
const UNKNOWN_INPUT = Trait.addsInput | Trait.assumesPages;

/** The price list gives no model's longest answer. This is that of the GPT-6 and Claude 5 models, and twice Gemini's. */
const MAX_OUTPUT_TOKENS = 128_000;
/** For a model that the price list lacks: the largest window that it has for these providers. */
const MAX_CONTEXT_TOKENS = 1_050_000;
/** gpt-4o-mini counts this many for a large image, which is several times what any other model does. */
const MAX_ATTACHMENT_TOKENS = 50_000;
/** Nothing limits these two, so they are generous. A quality and size of `auto` may be six times the usual image. */
const MAX_SEARCHES = 30;
const MAX_IMAGE_SHARE = 8;
/** Anthropic's instructions on the use of tools are a few hundred tokens. */
const TOOL_INSTRUCTION_TOKENS = 1000;
/** OpenAI may write a prompt of this length to its cache unasked. */
const MIN_CACHED_TOKENS = 1024;

/** A request with no bound reserves at least this many times what its kind was measured to use. */
const MARGIN = 2;
/** No more requests are out than this many for each one measured, unless the budget covers them `AMPLE` times over. */
const GROWTH = 4;
const AMPLE = 5;

/** With its `textBytes`, all that is read of a request here. */
const PRICED_FIELDS = [Field.items, Field.attachments, Field.maxOutputTokens, Field.traits];

export interface Spending {
  mode: Mode;
  /** This route's share of what the budget has not yet spent. Absent with no budget. */
  unspentMicroUsd: number | undefined;
}

/** What a placeholder lacks: the tokens of the results that its request will hold. */
export interface AwaitedTokens {
  expected: number;
  /** Absent when some input has no cap on its answers. */
  most: number | undefined;
}

export type RequestSizes = Pick<RequestTable, "get">;

const NONE_AWAITED = { expected: 0, most: 0 };

/** What the requests of a route are expected to use, and what they reserve. */
export class RouteCosts {
  readonly limits: Limits;
  /** How many requests of this plan have shown what they cost. Last week's rows are no proof of what this week's will. */
  readonly measuredRequests: number;
  readonly #route: Route;
  readonly #requests: RequestSizes;
  readonly #measured: Measured;
  readonly #spending: Spending;
  readonly #awaited: AwaitedTokens;
  /** The provider's count of input tokens for each one that we estimate. */
  readonly #inputRatio: number;
  /** Means: of an item's output, if any is measured, and of what the provider adds to a request and charges for tools. */
  readonly #itemTokens: number | undefined;
  readonly #addedTokens: number;
  readonly #feesMicroUsd: number;
  readonly #searchMicroUsd: number;
  readonly #itemBytes: number;
  readonly #requestMicroUsd: number | undefined;
  /** By length, the reserves of requests that are otherwise like the one at `#likeOf`. Most of a route's are. */
  readonly #reserves = new Map<number, number>();
  #likeOf = 0;

  /** `known` is what such requests have used at any time. */
  constructor(
    route: Route,
    requests: RequestSizes,
    spending: Spending,
    known: Measured,
    measuredRequests: number,
    awaited: AwaitedTokens = NONE_AWAITED,
  ) {
    this.#awaited = awaited;
    this.limits = adapterFor(route.lane.provider).limits(route.lane);
    this.measuredRequests = measuredRequests;
    this.#route = route;
    this.#requests = requests;
    this.#measured = known;
    this.#spending = spending;

    const any = known.billedItems > 0;
    this.#searchMicroUsd = route.price ? feesMicroUsd(route.price, { webSearches: 1 }) : 0;
    this.#inputRatio = known.inputTokens > 0 ? known.inputTokens / Math.max(1, known.estimatedTokens) : 1;
    this.#itemTokens = any ? known.outputTokens / known.billedItems : undefined;
    this.#addedTokens = any ? Math.max(0, known.inputTokens - known.estimatedTokens) / known.billed : ADDED_TOKENS;
    this.#feesMicroUsd = any ? known.feesMicroUsd / known.billed : this.#searchMicroUsd;
    this.#itemBytes = any ? known.resultBytes / known.billedItems : GUESSES[this.limits.yields].resultBytes;
    this.#requestMicroUsd = any ? known.costMicroUsd / known.billed : undefined;
  }

  get isMeasured(): boolean {
    return this.measuredRequests >= ENOUGH_MEASURED;
  }

  /** From the request alone. The ledger keeps it beside the provider's count, to correct later estimates. */
  estimatedTokens(position: number): number {
    const text = this.#requests.get(position, Field.textBytes) * this.#route.tokensPerByte;
    const attached = this.#requests.get(position, Field.attachments);
    const ofPages = pagesIn(attached) * (this.limits.pdf?.pageTokens ?? 0);
    return text + this.#awaited.expected + attachmentsIn(attached) * ATTACHMENT_TOKENS + ofPages;
  }

  inputTokens(position: number): number {
    const own = this.estimatedTokens(position);
    return this.#has(position, Trait.addsInput) ? own + this.#addedTokens : own * this.#inputRatio;
  }

  /** A provider's queue counts a request as it arrives, before any tool has run. */
  queuedTokens(position: number): number {
    return this.#has(position, Trait.runsTools) ? this.estimatedTokens(position) : this.inputTokens(position);
  }

  resultBytes(position: number): number {
    return this.#requests.get(position, Field.items) * this.#itemBytes;
  }

  /** Whether the request itself limits its cost. `reserveMicroUsd` is then a true worst case. */
  isBounded(position: number): boolean {
    if (this.limits.priceList === undefined) return this.#requests.get(position, Field.capMicroUsd) > 0;
    const outputIsBounded = this.limits.yields === "embedding" || this.#outputCap(position) > 0;
    return outputIsBounded && this.#hasBoundedInput(position);
  }

  lacksOnlyCap(position: number): boolean {
    return this.limits.yields === "text" && this.#hasBoundedInput(position);
  }

  #hasBoundedInput(position: number): boolean {
    return (
      this.#awaited.most !== undefined &&
      this.#requests.get(position, Field.attachments) === 0 &&
      !this.#has(position, Trait.addsInput)
    );
  }

  outputTokens(position: number): number {
    const expected = this.#requests.get(position, Field.items) * (this.#itemTokens ?? this.#guessedTokens(position));
    return Math.min(this.#outputCap(position) || expected, expected);
  }

  /** A limit on tokens may count a call at its cap. */
  limitedOutputTokens(position: number): number {
    return this.#outputCap(position) || this.outputTokens(position);
  }

  /** For a placeholder: what to keep back so that its row can be finished. The request reserves for itself when it is sent. */
  keptMicroUsd(position: number): number {
    return this.limits.priceList === undefined || this.isBounded(position)
      ? this.maximumMicroUsd(position)
      : this.#withMargin(position);
  }

  /** NaN when the price is not known. */
  expectedMicroUsd(position: number): number {
    if (this.limits.priceList === undefined) {
      const cap = this.#spendCap(position);
      return this.#requestMicroUsd === undefined ? cap : Math.min(cap || Infinity, this.#requestMicroUsd);
    }
    if (!this.#route.price) return Number.NaN;
    const output = this.outputTokens(position);
    const input = this.inputTokens(position);
    const rates = this.#rates(position, input, this.#spending.mode === "flex" || this.#has(position, Trait.flex));
    const fees = this.#has(position, Trait.runsTools) ? this.#feesMicroUsd : 0;
    return (
      input * (this.#inputRate(position, rates) + this.#cacheEffect(rates)) + output * this.#outputRate(rates) + fees
    );
  }

  /** The request at its own limits, and at the model's where it has none. NaN when that cannot be known. */
  maximumMicroUsd(position: number): number {
    if (this.limits.priceList === undefined) return this.#spendCap(position);
    const context = this.#route.price?.[0].contextTokens ?? MAX_CONTEXT_TOKENS;
    const attached = this.#requests.get(position, Field.attachments);
    // A model is shown a picture of each page.
    const pictures = attachmentsIn(attached) + pagesIn(attached);
    const added = this.#has(position, UNKNOWN_INPUT) ? context : pictures * MAX_ATTACHMENT_TOKENS;
    const own = this.#mostOwnTokens(position);
    const ofItem =
      this.limits.yields === "text"
        ? Math.min(context, MAX_OUTPUT_TOKENS)
        : MAX_IMAGE_SHARE * this.#guessedTokens(position);
    const input = Math.max(own, Math.min(context, own + added));
    return this.#mostFor(position, input, ofItem, MAX_SEARCHES * this.#searchMicroUsd);
  }

  /**
   * A request with no bound starts at the model's maximum, and comes down towards a margin over what was measured.
   * Between the two it takes an even part of the unspent budget, which is what limits how many can be out at once:
   * one if nothing is measured, and `GROWTH` more for each that is. NaN when the cost cannot be known.
   */
  reserveMicroUsd(position: number): number {
    for (const field of PRICED_FIELDS) {
      if (this.#requests.get(position, field) === this.#requests.get(this.#likeOf, field)) continue;
      this.#reserves.clear();
      this.#likeOf = position;
    }
    const bytes = this.#requests.get(position, Field.textBytes);
    const known = this.#reserves.get(bytes);
    if (known !== undefined) return known;
    const reserve = this.#reserve(position);
    this.#reserves.set(bytes, reserve);
    return reserve;
  }

  #reserve(position: number): number {
    if (this.limits.priceList === undefined || this.isBounded(position)) return this.maximumMicroUsd(position);
    const { unspentMicroUsd } = this.#spending;
    if (unspentMicroUsd === undefined) return this.#withMargin(position);
    const maximum = this.maximumMicroUsd(position);
    const least = this.#withMargin(position);
    if (this.measuredRequests === 0) {
      // One that could pass the budget does not go if earlier rows or wordings show that it well might.
      const needed = this.#measured.billed > 0 ? AMPLE * least : this.expectedMicroUsd(position);
      return Math.min(maximum, Math.max(needed, Math.floor(unspentMicroUsd)));
    }
    const most = this.isMeasured ? Math.min(maximum, AMPLE * least) : maximum;
    const part = Math.floor(unspentMicroUsd / (GROWTH * this.measuredRequests));
    // A loop of tools is billed for its context at every turn, so what was measured may be over the maximum.
    return Math.max(Math.min(least, Math.max(maximum, this.expectedMicroUsd(position))), Math.min(most, part));
  }

  /** Cheap rows must not thin out what a dear batch has shown, nor the guess for a row unlike those measured. */
  #withMargin(position: number): number {
    const { peakOutputTokens, peakAddedTokens, peakFeesMicroUsd } = this.#measured;
    const guess = this.#guessedTokens(position);
    const measured = MARGIN * Math.max(this.#itemTokens ?? guess, peakOutputTokens);
    const added = this.#has(position, UNKNOWN_INPUT)
      ? Math.max(ADDED_TOKENS, MARGIN * Math.max(this.#addedTokens, peakAddedTokens))
      : 0;
    return this.#mostFor(
      position,
      this.#mostOwnTokens(position) + added,
      this.limits.yields === "image" ? Math.max(measured, guess) : measured,
      Math.max(this.#searchMicroUsd, MARGIN * Math.max(this.#feesMicroUsd, peakFeesMicroUsd)),
    );
  }

  /** No tokenizer makes more than one token of a byte. */
  #mostOwnTokens(position: number): number {
    const ratio = this.#has(position, Trait.addsInput) ? 1 : this.#inputRatio;
    const instructions = this.#has(position, Trait.declaresTools) ? TOOL_INSTRUCTION_TOKENS : 0;
    const bytes = this.#requests.get(position, Field.textBytes) + (this.#awaited.most ?? 0);
    return Math.max(bytes + instructions, MARGIN * ratio * this.estimatedTokens(position));
  }

  /** At the dearest rates that could apply. A call that asks for flex may be served as a standard one. */
  #mostFor(position: number, inputTokens: number, itemTokens: number, fees: number): number {
    if (!this.#route.price) return Number.NaN;
    const rates = this.#rates(position, inputTokens, false);
    let inputRate = this.#inputRate(position, rates);
    if (this.#has(position, Trait.writesCache)) inputRate = Math.max(inputRate, rates.hourCacheWrite ?? 0);
    if (inputTokens >= MIN_CACHED_TOKENS) inputRate = Math.max(inputRate, rates.cacheWrite);
    const outputTokens = this.#outputCap(position) || this.#requests.get(position, Field.items) * itemTokens;
    const ofTools = this.#has(position, Trait.runsTools) ? fees : 0;
    return inputTokens * inputRate + outputTokens * this.#outputRate(rates) + ofTools;
  }

  #rates(position: number, inputTokens: number, isFlex: boolean): TokenRates {
    const price = this.#route.price as Price;
    if (this.#spending.mode === "batch") return ratesFor(price, inputTokens, "batch");
    const tier = this.#has(position, Trait.priority) ? "priority" : isFlex ? "flex" : "standard";
    return ratesFor(price, inputTokens, tier);
  }

  #inputRate(position: number, { input, imageInput }: TokenRates): number {
    return this.#requests.get(position, Field.attachments) > 0 ? Math.max(input, imageInput) : input;
  }

  /** What the cache has added to the price of a token, or taken off it. */
  #cacheEffect(rates: TokenRates): number {
    return this.#measured.inputTokens > 0 ? cacheEffectMicroUsd(this.#measured, rates) / this.#measured.inputTokens : 0;
  }

  #outputRate({ output, imageOutput }: TokenRates): number {
    return this.limits.yields === "image" ? imageOutput : output;
  }

  #guessedTokens(position: number): number {
    const { yields } = this.limits;
    return (yields === "image" && imageTokensIn(this.#requests.get(position, Field.traits))) || GUESSES[yields].tokens;
  }

  #outputCap(position: number): number {
    return this.#requests.get(position, Field.maxOutputTokens);
  }

  #spendCap(position: number): number {
    return this.#requests.get(position, Field.capMicroUsd) || Number.NaN;
  }

  #has(position: number, trait: number): boolean {
    return this.limits.priceList !== undefined && (this.#requests.get(position, Field.traits) & trait) !== 0;
  }
}
