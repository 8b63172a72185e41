import { createRequire } from "node:module";
import type { ModelPrice, PriceContext } from "@pydantic/genai-prices";
import type { Step } from "../definition/job-schema.ts";
import type { LiveTier, Price, Rates, TokenRates } from "../ledger/batches/batch.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import type { ToolUsage, Usage } from "../providers/answer.ts";
import type { Lane } from "../providers/lane.ts";
import { liveTierNamed } from "../providers/requests/measure.ts";

type Tier = LiveTier | "batch";

/** What a tier costs beside the standard one, for a model whose entry in the list does not say. */
const USUAL_SHARES: Record<Tier, number> = { batch: 0.5, flex: 0.5, standard: 1, priority: 2 };
const CONTEXTS: Record<Tier, PriceContext> = {
  batch: { processing: "batch" },
  flex: { service_tier: "flex" },
  standard: {},
  priority: { service_tier: "priority" },
};
/** For a model that the list lacks, or gives no fee: OpenAI's and Anthropic's, in USD for a thousand. */
const USUAL_WEB_SEARCHES_USD = 10;
const USUAL_FILE_SEARCHES_USD = 2.5;
/** A reply does not name the model that drew for the image tool. These are the standard rates of gpt-image-2. */
const IMAGE_TOOL_RATES = { imageInputTokens: 8, imageOutputTokens: 30 };
/** What writing to the cache costs beside plain input, wherever it is charged for. */
const [CACHE_WRITE_SHARE, HOUR_CACHE_WRITE_SHARE] = [1.25, 2];

/** The price of a model: the step's own, else the list's, else none on this network, else nothing. */
export async function priceOf(step: Step, lane: Lane): Promise<Price | undefined> {
  const { model } = lane;
  const { priceList, modes, mayBeSmall } = adapterFor(lane.provider).limits(lane);
  if (priceList === undefined) return undefined;
  const shares = modes.includes("batch") ? USUAL_SHARES : { ...USUAL_SHARES, batch: 1 };
  if (mayBeSmall && !step.price && (await import("../http/is-local-host.ts")).isLocalHost(lane.host))
    return [ratesAt({}, 0)];
  // Its CommonJS build is the smaller by 450 kB.
  const { calcPrice } = createRequire(import.meta.url)(
    "@pydantic/genai-prices",
  ) as typeof import("@pydantic/genai-prices");
  const listed = priceList === "" ? null : calcPrice({}, model, { providerId: priceList });
  const standard = step.price ? standardOf(step.price, shares.batch) : listed?.model_price;
  if (!standard) return undefined;

  function listedIn(tier: Tier): ModelPrice | undefined {
    if (step.price || !listed || shares[tier] === 1) return undefined;
    // The list leaves out the tiers of a model that a host has from another, unless it is given as the host's own.
    const provider = { ...listed.provider, models: [listed.model] };
    const price = calcPrice({}, model, { provider, priceContext: CONTEXTS[tier] })?.model_price;
    // Where it has no price for a tier it gives the standard one, without saying so.
    return price && rateAt(price.input_mtok, 0) !== rateAt(standard?.input_mtok, 0) ? price : undefined;
  }
  const [batch, flex, priority] = (["batch", "flex", "priority"] as const).map(listedIn);
  const fees = {
    webSearches: 1000 * (rateAt(listed?.model_price.web_searches_kcount, 0) ?? USUAL_WEB_SEARCHES_USD),
    fileSearches: 1000 * (rateAt(listed?.model_price.storage_searches_kcount, 0) ?? USUAL_FILE_SEARCHES_USD),
    ...IMAGE_TOOL_RATES,
  };
  const isUnderList =
    listed && ratesAt(standard, 0).input < ratesAt(listed.model_price, 0).input / 2 ? true : undefined;
  const ratesFrom = (start: number): Rates => {
    const full = ratesAt(standard, start);
    const inTier = (tier: Tier, own: ModelPrice | undefined): TokenRates => {
      if (own) return ratesAt(own, start);
      const usual = scaled(full, shares[tier]);
      // Only Anthropic gives the cache's discount on top of a tier's for every model.
      if (priceList === "anthropic" || tier === "priority") return usual;
      return { ...usual, cachedInput: Math.min(full.cachedInput, usual.input) };
    };
    const live = { standard: full, flex: inTier("flex", flex), priority: inTier("priority", priority) };
    return { ...inTier("batch", batch), live, fees, isUnderList, contextTokens: listed?.model.context_window };
  };
  const tiers = Object.values(standard).flatMap((rate) => (typeof rate === "object" ? rate.tiers : []));
  const starts = [...new Set(tiers.map(({ start }) => start))].sort((a, b) => a - b);
  return [ratesFrom(0), ...starts.map((start) => ({ ...ratesFrom(start), aboveInputTokens: start }))];
}

/** A step gives its price at batch rates, where there are any. */
function standardOf({ input, output = 0 }: NonNullable<Step["price"]>, batchShare: number): ModelPrice {
  const standardInput = input / batchShare;
  return {
    input_mtok: standardInput,
    output_mtok: output / batchShare,
    cache_write_mtok: standardInput * CACHE_WRITE_SHARE,
    cache_write_1h_mtok: standardInput * HOUR_CACHE_WRITE_SHARE,
  };
}

function rateAt(price: ModelPrice[string], start: number): number | undefined {
  return typeof price === "object" ? (price.tiers.findLast((tier) => tier.start <= start)?.price ?? price.base) : price;
}

function ratesAt(listed: ModelPrice, start: number): TokenRates {
  const rate = (name: string): number | undefined => rateAt(listed[name], start);
  const input = rate("input_mtok") ?? 0;
  const output = rate("output_mtok") ?? rate("output_image_mtok") ?? 0;
  return {
    input,
    output,
    cachedInput: rate("cache_read_mtok") ?? input,
    cacheWrite: rate("cache_write_mtok") ?? input,
    hourCacheWrite: rate("cache_write_1h_mtok") ?? rate("cache_write_mtok") ?? input,
    imageInput: rate("input_image_mtok") ?? input,
    imageOutput: rate("output_image_mtok") ?? output,
  };
}

function scaled(rates: TokenRates, share: number): TokenRates {
  return {
    input: rates.input * share,
    output: rates.output * share,
    cachedInput: rates.cachedInput * share,
    cacheWrite: rates.cacheWrite * share,
    hourCacheWrite: (rates.hourCacheWrite ?? rates.cacheWrite) * share,
    imageInput: rates.imageInput * share,
    imageOutput: rates.imageOutput * share,
  };
}

/** Whether a request costs nothing, so that one whose fate is unknown can simply go again. */
export function isFree(price: Price | undefined): boolean {
  return price?.[0].input === 0 && price[0].output === 0;
}

/** All that collecting a batch needs of a price. A batch's record is read often, so it is kept small. */
export function batchPart(price: Price): Price {
  return price.map(({ live: _live, ...rates }) => rates) as Price;
}

export function ratesFor(price: Price, inputTokens: number, tier: Tier): TokenRates {
  let rates = price[0];
  for (let next = 1; next < price.length; next++) {
    const longer = price[next] as Rates & { aboveInputTokens: number };
    if (inputTokens > longer.aboveInputTokens) rates = longer;
  }
  return tier === "batch" ? rates : (rates.live?.[tier] ?? scaled(rates, USUAL_SHARES[tier] / USUAL_SHARES.batch));
}

export function feesMicroUsd([{ fees }]: Price, used: ToolUsage): number {
  if (!fees) return 0;
  const { webSearches = 0, fileSearches = 0, imageInputTokens = 0, imageOutputTokens = 0 } = used;
  return (
    webSearches * fees.webSearches +
    fileSearches * fees.fileSearches +
    imageInputTokens * fees.imageInputTokens +
    imageOutputTokens * fees.imageOutputTokens
  );
}

/** A live call is billed in the tier that served it, which need not be the one that it asked for. */
export function usageCostMicroUsd(price: Price, usage: Usage, live: boolean): number {
  const rates = ratesFor(price, usage.inputTokens, live ? liveTierNamed(usage.tier) : "batch");
  const { cachedInputTokens = 0, cacheWriteTokens = 0, imageInputTokens = 0, imageOutputTokens = 0 } = usage;
  const hourTokens = Math.min(usage.hourCacheWriteTokens ?? 0, cacheWriteTokens);
  return (
    Math.max(0, usage.inputTokens - cachedInputTokens - cacheWriteTokens - imageInputTokens) * rates.input +
    cachedInputTokens * rates.cachedInput +
    (cacheWriteTokens - hourTokens) * rates.cacheWrite +
    hourTokens * (rates.hourCacheWrite ?? rates.cacheWrite) +
    imageInputTokens * rates.imageInput +
    Math.max(0, usage.outputTokens - imageOutputTokens) * rates.output +
    imageOutputTokens * rates.imageOutput +
    (usage.tools ? feesMicroUsd(price, usage.tools) : 0)
  );
}
