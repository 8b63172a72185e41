import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { ProviderName } from "../calls.ts";
import { replyInstead, spoilReply } from "../faults/call-faults.ts";
import { isKnownKey } from "../keys.ts";
import type { World } from "../world.ts";
import { eachChunk, parseBody, readBytes } from "./read-body.ts";
import { Rejection } from "./rejection.ts";
import { json, type Reply } from "./reply.ts";
import type { Call, Provider, Route } from "./route.ts";
import { sendReply } from "./send-reply.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const MAX_JSON_BYTES = 64 * 1024 * 1024;

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Routes each call and takes it through the same stages: key, body, hook, fault, effect, hook, reply. */
export function dispatcher(world: World, providers: Provider[]): Handler {
  const table = providers.flatMap((provider) =>
    provider.routes.map((route) => ({
      provider,
      route,
      pattern: new RegExp(`^${route.path.replaceAll("{}", "([^/:]+)")}$`),
    })),
  );

  return async (request, response) => {
    const { method = "GET", headers } = request;
    const { pathname: path, searchParams: query } = new URL(world.url + request.url);
    const found = table.find(({ pattern }) => pattern.test(`${method} ${path}`));
    if (!found)
      return sendReply(
        response,
        json({ error: { code: "not_found", message: `No route for ${method} ${path}.` } }, 404),
      );

    const { provider, route } = found;
    const { operation } = route;
    const [, first = "", second = ""] = found.pattern.exec(`${method} ${path}`) ?? [];
    const key = provider.keyOf(headers, query);
    const call: Call = {
      account: `${provider.name} ${key}`,
      ids: [first, second],
      query,
      headers,
      body: undefined,
      bodyBytes: 0,
    };
    const isAllowed = route.keyless !== undefined || isKnownKey(key, provider.name, world.options.keys);
    const refuse = (error: unknown): Reply => {
      if (error instanceof Rejection) return provider.refuse(error);
      throw error;
    };
    if (route.keyless === "leak" && KEY_HEADERS.some((name) => name in headers)) world.counts.keyLeaks++;
    const takeEffect = await receive(request, route, call, isAllowed).catch((error) => () => refuse(error));
    // An upload that was cut off never happened.
    if (!request.complete) return;

    const event = { provider: provider.name, operation, method, path, headers, body: call.body };
    await world.options.onRequest?.({ phase: "before", ...event });
    world.catchUp();
    world.calls[operation] = (world.calls[operation] ?? 0) + 1;
    const fault = isAllowed ? world.faults.take({ site: operation, provider: provider.name }) : undefined;
    let reply: Reply;
    try {
      reply = (fault && replyInstead(fault, provider)) ?? takeEffect();
    } catch (error) {
      reply = refuse(error);
    }
    const { status } = reply;
    if (operation === "live") reply = await afterWork(world, reply, provider.name);
    if (status === 413 || (operation === "create" && status >= 400 && status < 500)) world.counts.refusals++;
    await world.options.onRequest?.({ phase: "after", ...event, status });

    const sent = spoilReply(fault?.name, reply, provider);
    if (sent === "reset") request.socket.resetAndDestroy();
    if (typeof sent === "string") return;
    await sendReply(response, sent, { fault: fault?.name, bytesPerSecond: world.options.downloadBytesPerSecond });
  };
}

/** A live call that was taken holds its place for as long as the model works on it. */
async function afterWork({ liveLimiter, options }: World, reply: Reply, provider: ProviderName): Promise<Reply> {
  const headers = { ...reply.headers, ...liveLimiter.headersFor(provider) };
  if (reply.status === 200) {
    liveLimiter.mostInFlight = Math.max(liveLimiter.mostInFlight, ++liveLimiter.inFlight);
    if (options.liveMs) await setTimeout(options.liveMs);
    liveLimiter.inFlight--;
  }
  return { ...reply, headers };
}

async function receive(request: IncomingMessage, route: Route, call: Call, isAllowed: boolean): Promise<() => Reply> {
  if (!isAllowed) {
    await eachChunk(request, () => {});
    throw new Rejection("unauthorized");
  }
  if ("receive" in route) return route.receive(request, call);
  const bytes = await readBytes(request, route.maxBytes ?? MAX_JSON_BYTES);
  call.body = parseBody(bytes);
  call.bodyBytes = bytes.length;
  return () => route.handle(call);
}
