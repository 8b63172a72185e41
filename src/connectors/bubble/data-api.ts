import { ProviderHttp, type WholeReply } from "../../http/provider-http.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment } from "../../providers/adapter.ts";
import { apiKey, baseUrl, normalHost, setting } from "../../providers/calls/credentials.ts";
import { jsonIn, retryAfterMs } from "../../providers/calls/provider-calls.ts";
import { fieldsOf, numberOf, textOf } from "../../providers/replies/fields.ts";
import { oneLine } from "../../providers/replies/verdicts.ts";
import { type Clock, REAL_CLOCK } from "../../threads/clock.ts";
import { requireAllowedType } from "./allowed-types.ts";

// Bubble's Data API, from manual.bubble.io/core-resources/api/the-bubble-api/the-data-api.

/** The Starter plan allows 15,000, which the app's own callers share. */
const USUAL_PER_MINUTE = 12_000;
/** With the backoff, about two minutes of faults, or a quarter of an hour of 429s. */
const [MAX_FAULTS, MAX_REFUSALS] = [7, 20];
/** Shorter waits are left to add up, since a timer cannot keep them. */
const SHORTEST_WAIT_MS = 20;

export interface BubbleContext {
  environment: Environment;
  clock?: Clock;
  signal?: AbortSignal;
}

interface BubbleReply {
  status: number;
  /** The reply's `response`. */
  response: JsonObject | undefined;
  /** Bubble's words for a refusal, without the token. */
  message: string;
}

/** The Things of one type. Every call is safe to repeat, and is repeated after a fault or a 429. */
export class DataApi {
  /** The same for one type of one version of an app. */
  readonly place: string;
  readonly type: string;
  readonly #http: ProviderHttp;
  readonly #token: string;
  readonly #clock: Clock;
  readonly #closed = new AbortController();
  readonly #signal: AbortSignal;
  #intervalMs: number;
  #nextAtMs = 0;
  #slowedAtMs = 0;

  constructor(type: string, { environment, clock = REAL_CLOCK, signal }: BubbleContext) {
    requireAllowedType(type, environment);
    const url = baseUrl(environment, "BUBBLE_BASE_URL", "");
    if (!url.endsWith("/api/1.1"))
      throw new RowmillError(
        "bad_base_url",
        "Set BUBBLE_BASE_URL to your app's API, such as https://APP.bubbleapps.io/version-test/api/1.1.",
      );
    this.#token = apiKey(environment, "BUBBLE_API_TOKEN", "Bubble");
    this.type = type;
    this.place = `${normalHost(url)}/obj/${encodeURIComponent(type)}`;
    this.#signal = signal ? AbortSignal.any([signal, this.#closed.signal]) : this.#closed.signal;
    this.#http = new ProviderHttp({
      baseUrl: this.place,
      headers: { authorization: `Bearer ${this.#token}` },
      environment,
      signal: this.#signal,
    });
    this.#clock = clock;
    this.#intervalMs = 60_000 / (numberOf(setting(environment, "BUBBLE_REQUESTS_PER_MINUTE")) || USUAL_PER_MINUTE);
  }

  /** Throws for a refusal of the token or a redirect, and returns any other. */
  async call(method: "GET" | "PATCH", path: string, body?: Json): Promise<BubbleReply> {
    const json = body === undefined ? undefined : Buffer.from(stringifyJson(body));
    for (let [faults, refusals] = [0, 0]; ; ) {
      const leftAtMs = await this.#turn();
      const reply = await this.#http.exchange(method, path, json).catch((error: Error) => error);
      this.#signal.throwIfAborted();
      const read =
        reply instanceof Error ? { status: 0, response: undefined, message: reply.message } : this.#read(reply);
      const { status, message } = read;
      if (status === 401 || status === 403) throw new RowmillError("bad_key", `${message} Check BUBBLE_API_TOKEN.`);
      if (status >= 300 && status < 400) throw new RowmillError("bad_base_url", `${message} Check BUBBLE_BASE_URL.`);
      if (status !== 0 && status !== 408 && status !== 429 && status < 500) return read;

      const tries = status === 429 ? ++refusals : ++faults;
      if (faults > MAX_FAULTS || refusals > MAX_REFUSALS)
        throw new RowmillError("bubble_unreachable", `${message} Try again later.`);
      // The calls that were out together are refused together, and slow the pace once.
      if (status === 429 && leftAtMs > this.#slowedAtMs)
        [this.#intervalMs, this.#slowedAtMs] = [Math.min(1000, 2 * this.#intervalMs), this.#clock.now()];
      const askedMs = reply instanceof Error ? 0 : (retryAfterMs(reply) ?? 0);
      const waitMs = Math.max(askedMs, Math.min(60_000, 1000 * 2 ** (tries - 1)));
      this.#nextAtMs = Math.max(this.#nextAtMs, this.#clock.now() + waitMs);
    }
  }

  close(): void {
    this.#closed.abort();
  }

  async #turn(): Promise<number> {
    for (;;) {
      const nowMs = this.#clock.now();
      if (this.#nextAtMs - nowMs < SHORTEST_WAIT_MS) {
        this.#nextAtMs = Math.max(this.#nextAtMs, nowMs) + this.#intervalMs;
        return nowMs;
      }
      await this.#clock.sleep(this.#nextAtMs - nowMs, this.#signal);
      this.#signal.throwIfAborted();
    }
  }

  #read({ status, body }: WholeReply): BubbleReply {
    const text = body.toString();
    const { response, body: refusal, message } = fieldsOf(text === "" ? undefined : jsonIn(text));
    const said =
      status < 300
        ? ""
        : oneLine((textOf(fieldsOf(refusal).message) ?? textOf(message) ?? text).replaceAll(this.#token, "[token]"));
    return {
      status,
      response: isJsonObject(response) ? response : undefined,
      message: `Bubble answered ${status}${said ? `: ${said}` : ""}${/[.!?]$/.test(said) ? "" : "."}`,
    };
  }
}
