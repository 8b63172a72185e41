import { type LookupAddress, type LookupOptions, lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { RowmillError } from "../problems/rowmill-error.ts";
import { isPrivateAddress } from "./private-address.ts";
import { type ProxySettings, proxySettings } from "./proxy-settings.ts";

export interface PublicRequest {
  method?: "GET" | "HEAD" | "POST" | "PUT";
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Lets the request reach this machine and its network. */
  allowPrivate: boolean;
  signal?: AbortSignal;
}

const MAX_REDIRECTS = 10;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const IDLE_TIMEOUT_MS = 60_000;
/** The only headers that follow a redirect to another origin. */
const HARMLESS_HEADER = /^(accept|range|user-agent|if-none-match)$/i;

const dispatchers = new Map<string, Dispatcher>();

/**
 * The client for URLs that come from cells, replies and API callers. It follows redirects for GET and HEAD.
 * The caller must read or dump the body. No error names the URL, which may be signed.
 */
export async function requestPublic(url: string, options: PublicRequest): Promise<Dispatcher.ResponseData> {
  const { method = "GET", body, allowPrivate, signal } = options;
  const proxies = proxySettings(process.env);
  const dispatcher = dispatcherFor(proxies, allowPrivate);
  let headers: Record<string, string> = { "user-agent": "rowmill", ...options.headers };
  let target = webUrl(url);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!allowPrivate) await refusePrivateHost(target, Boolean(proxies.httpProxy || proxies.httpsProxy));
    const reply = await request(target, { method, headers, body, signal, dispatcher }).catch((error: Error) => {
      throw signal?.aborted ? error : withoutUrl(error);
    });
    const { location } = reply.headers;
    const follows = (method === "GET" || method === "HEAD") && REDIRECT_STATUSES.includes(reply.statusCode);
    if (!follows || typeof location !== "string") return reply;
    await reply.body.dump();
    // Headers arrive as Latin-1, and servers put UTF-8 in this one.
    const next = webUrl(Buffer.from(location, "latin1").toString(), target);
    if (next.origin !== target.origin) {
      headers = Object.fromEntries(Object.entries(headers).filter(([name]) => HARMLESS_HEADER.test(name)));
    }
    target = next;
  }
  throw new RowmillError("dead_url", `The URL redirects more than ${MAX_REDIRECTS} times.`);
}

/** Throws what `requestPublic` would, where the URL's text alone shows it. */
export async function refuseBadUrl(url: string, allowPrivate: boolean): Promise<void> {
  const target = webUrl(url);
  if (!allowPrivate) await refusePrivateHost(target, false);
}

/** Node's network errors name the host. This keeps only their code. */
export function withoutUrl(error: Error): Error {
  if (error instanceof RowmillError) return error;
  const { code = error.name } = error as NodeJS.ErrnoException;
  return Object.assign(new Error(`The connection failed (${code}).`), { code });
}

function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === "https:" || url?.protocol === "http:") return url;
  throw new RowmillError("invalid_url", `The URL ${base ? "redirects to one that " : ""}is not a valid http(s) URL.`);
}

function dispatcherFor(proxies: ProxySettings, allowPrivate: boolean): Dispatcher {
  const key = JSON.stringify([proxies, allowPrivate]);
  const dispatcher =
    dispatchers.get(key) ??
    new EnvHttpProxyAgent({
      ...proxies,
      connect: allowPrivate ? {} : { lookup: lookUpPublic },
      headersTimeout: IDLE_TIMEOUT_MS,
      bodyTimeout: IDLE_TIMEOUT_MS,
    });
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

function privateUrl(): RowmillError {
  return new RowmillError("private_url", "The URL leads to a private or local address. Use a public one.");
}

/** Checks the very addresses that the socket will use, so a name cannot change its answer in between. */
function lookUpPublic(host: string, options: LookupOptions, done: Parameters<LookupFunction>[2]): void {
  lookup(host, options, (error, found: string | LookupAddress[], family) => {
    const addresses = typeof found === "string" ? [found] : found?.map(({ address }) => address);
    done(error ?? (addresses.some(isPrivateAddress) ? privateUrl() : null), found, family);
  });
}

/** A socket looks up neither an address nor a name that it hands to a proxy, so those are checked here. */
async function refusePrivateHost(url: URL, mayUseProxy: boolean): Promise<void> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) ? isPrivateAddress(host) : /(?:^|\.)localhost\.?$/.test(host)) throw privateUrl();
  if (isIP(host) || !mayUseProxy) return;
  // Behind a proxy, public names often do not resolve here at all. That is no reason to refuse.
  const error = await new Promise((resolve) => lookUpPublic(host, { all: true }, resolve));
  if (error instanceof RowmillError) throw error;
}
