import { setMaxListeners } from "node:events";
import type { Readable } from "node:stream";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { proxySettings } from "./proxy-settings.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

interface HttpOptions {
  baseUrl: string;
  /** The key and what goes with it. Sent to the origin of `baseUrl` only. */
  headers: Record<string, string>;
  environment: Record<string, string | undefined>;
  signal: AbortSignal;
}

export interface Call {
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** A path under the base URL, or a whole URL. */
  url: string | URL;
  headers?: Record<string, string>;
  /** Leaves the key out, even on the configured origin. */
  anonymous?: boolean;
  body?: { type: string; bytes: number; chunks: AsyncIterable<Buffer> | Iterable<Buffer> };
  /** Awaited just before the body's last bytes leave. If it throws, they never do. */
  lastCheck?: () => Promise<void>;
  /** The longest silence to put up with. Default: two minutes. */
  timeoutMs?: number;
}

export interface Reply {
  status: number;
  header(name: string): string | undefined;
  /** Must be read, if only in part. It throws if the connection ends before the reply does. */
  chunks: AsyncIterable<Buffer>;
}

export interface WholeReply extends Pick<Reply, "status" | "header"> {
  body: Buffer;
}

/** The server cannot have had the whole request, so it cannot have acted on it. */
export class NotSent extends Error {}

/** Sends each call once: a create that the transport repeats is paid for twice. */
export class ProviderHttp {
  readonly #options: HttpOptions;
  readonly #origin: string;
  readonly #dispatcher: Dispatcher;

  constructor(options: HttpOptions) {
    const { environment } = options;
    this.#options = options;
    this.#origin = new URL(options.baseUrl).origin;
    // A key must not cross a proxy in the clear, so only HTTPS goes through one.
    this.#dispatcher = new EnvHttpProxyAgent({ ...proxySettings(environment), httpProxy: "" });
    // Each call in flight listens to the signal.
    setMaxListeners(0, options.signal);
    options.signal.addEventListener("abort", () => void this.#dispatcher.destroy());
  }

  /** Never follows a redirect. */
  async send(call: Call): Promise<Reply> {
    const { body, timeoutMs = DEFAULT_TIMEOUT_MS } = call;
    const url = this.#resolve(call.url);
    const outgoing = body && new OutgoingBody(body.chunks, call.lastCheck);
    try {
      const reply = await request(url, {
        dispatcher: this.#dispatcher,
        method: call.method,
        headers: {
          "user-agent": "rowmill",
          ...(url.origin === this.#origin && !call.anonymous && this.#options.headers),
          ...(body && { "content-type": body.type, "content-length": String(body.bytes) }),
          ...call.headers,
        },
        // undici takes any async iterable, though its types do not say so.
        body: outgoing as Readable | undefined,
        signal: this.#options.signal,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      });
      // The reader meets an error when it gets there. Until then it must not end the process.
      reply.body.on("error", () => {});
      return { status: reply.statusCode, header: (name) => firstOf(reply.headers[name]), chunks: reply.body };
    } catch (error) {
      if (outgoing?.failure) throw outgoing.failure.error;
      throw unanswered(url, error, outgoing?.whole ?? false);
    } finally {
      outgoing?.abandon();
    }
  }

  /** Sends JSON, if any, and reads the reply whole. Such calls come by the thousand each second, and this takes a third of the
   * CPU time of `send`, which makes two streams for each. A `timeoutMs` of 0 waits for ever.
   */
  exchange(
    method: string,
    path: string,
    json: Buffer | undefined,
    timeoutMs = DEFAULT_TIMEOUT_MS,
  ): Promise<WholeReply> {
    const url = this.#resolve(path);
    const headers = {
      "user-agent": "rowmill",
      ...this.#options.headers,
      ...(json && { "content-type": "application/json" }),
    };
    const call = { origin: this.#origin, path: url.pathname + url.search, method, headers, body: json };
    const chunks: Buffer[] = [];
    let [bytes, mayHaveLeft] = [0, false];
    let head: Omit<WholeReply, "body">;
    return new Promise((resolve, reject) => {
      this.#dispatcher.dispatch(
        { ...call, headersTimeout: timeoutMs, bodyTimeout: timeoutMs },
        {
          // undici calls this once it has a connection, just before it writes.
          onRequestStart() {
            mayHaveLeft = true;
          },
          onResponseStart(_controller, status, given) {
            head = { status, header: (name) => firstOf(given[name]) };
          },
          onResponseData(controller, chunk) {
            chunks.push(chunk);
            bytes += chunk.length;
            if (bytes > MAX_REPLY_BYTES) controller.abort(tooLong(MAX_REPLY_BYTES));
          },
          onResponseEnd: () => resolve({ ...head, body: Buffer.concat(chunks, bytes) }),
          onResponseError: (_controller, error) => reject(unanswered(url, error, mayHaveLeft)),
        },
      );
    });
  }

  /** A GET that follows redirects, without the key. */
  async download(path: string): Promise<Reply> {
    let url = this.#resolve(path);
    for (let redirects = 0; ; redirects++) {
      const reply = await this.send({ method: "GET", url, anonymous: redirects > 0 });
      const location = reply.header("location");
      if (!REDIRECTS.has(reply.status) || location === undefined) return reply;
      await readWhole(reply);
      if (redirects === MAX_REDIRECTS) throw new Error(`${url.host} redirected a download too many times.`);
      url = new URL(location, url);
    }
  }

  #resolve(url: string | URL): URL {
    return typeof url === "string" ? new URL(this.#options.baseUrl + url) : url;
  }
}

function firstOf(header: string | string[] | undefined): string | undefined {
  return Array.isArray(header) ? header[0] : header;
}

function unanswered({ host }: URL, error: unknown, mayHaveLeft: boolean): Error {
  const reason = error instanceof Error ? error.message || (error as NodeJS.ErrnoException).code : error;
  return mayHaveLeft
    ? new Error(`${host} did not answer: ${reason}`)
    : new NotSent(`Could not reach ${host}: ${reason}`);
}

function tooLong(maxBytes: number): Error {
  return new Error(`A reply was longer than ${maxBytes} bytes.`);
}

export async function readWhole(reply: Reply, maxBytes = MAX_REPLY_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of reply.chunks) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLong(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, bytes);
}

/** Stays one chunk behind its source, so as to know the last one. undici reads it only once connected. */
class OutgoingBody {
  /** Whether the last bytes may have left. */
  whole = false;
  /** What the source or the last check threw. */
  failure: { error: unknown } | undefined;
  #abandoned = false;
  readonly #source: AsyncIterable<Buffer> | Iterable<Buffer>;
  readonly #lastCheck: Call["lastCheck"];

  constructor(source: AsyncIterable<Buffer> | Iterable<Buffer>, lastCheck: Call["lastCheck"]) {
    this.#source = source;
    this.#lastCheck = lastCheck;
  }

  /** Once the call has been answered or has failed, the request must stay incomplete. */
  abandon(): void {
    this.#abandoned = true;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    let held: Buffer | undefined;
    try {
      for await (const chunk of this.#source) {
        if (chunk.length === 0) continue;
        if (held) yield held;
        held = chunk;
      }
      if (!this.#abandoned) await this.#lastCheck?.();
    } catch (error) {
      this.failure = { error };
      throw error;
    }
    if (this.#abandoned) return;
    this.whole = true;
    if (held) yield held;
  }
}
