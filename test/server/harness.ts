import { once } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import { expect, vi } from "vitest";
import type { JobView, WebhookEvent } from "../../src/server/api/job-reply.ts";
import type { SimulatorOptions } from "../../src/simulator/options.ts";
import { loopback } from "../http/loopback.ts";
import { QUICK, workshop } from "../support/rowmill.ts";

export const KEY = "test-key-of-this-server";
export const STEP = { model: "gpt-6-luna", prompt: "Title for {{Name}}", params: { max_output_tokens: 100 } };
export const PRIVATE = "--allow-private-urls";

export type Shop = Awaited<ReturnType<typeof workshop>>;
export type Server = Awaited<ReturnType<typeof startServer>>;

export function products(count: number, first = 0) {
  return Array.from({ length: count }, (_, row) => ({ SKU: `S${first + row}`, Name: `Product ${first + row}` }));
}

export function eventually<T>(attempt: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(attempt, { timeout: 60_000, interval: 75 });
}

/** A simulator's clock that stands still, so that its batches run until it is moved on. */
export function stoppedClock() {
  const clock = { nowMs: Date.now(), options: { runMs: 1000, now: () => clock.nowMs } };
  return clock;
}

/** The built `rowmill serve`, on a free port unless `flags` name one. */
export async function startServer(shop: Shop, ...flags: string[]) {
  const process = shop.start("serve", "--port", "0", "--json", ...QUICK, ...flags);
  const failed = process.ended.then(({ stderr }) => Promise.reject(new Error(`The server ended: ${stderr}`)));
  const [line] = await Promise.race([once(process.child.stdout, "data"), failed]);
  const { url, sign_in_url: signInUrl } = JSON.parse(line);
  const key = shop.environment.ROWMILL_API_KEY ?? signInUrl.split("#key=")[1];
  const send = (path: string, init: RequestInit = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${key}`, ...init.headers } });

  async function call(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const isRaw = typeof body === "string" || body instanceof FormData || body instanceof URLSearchParams;
    const reply = await send(path, { method, headers, body: isRaw ? body : JSON.stringify(body) });
    return { status: reply.status, body: JSON.parse(await reply.text()) };
  }

  /** For calls that must succeed. */
  async function ok(method: string, path: string, body?: unknown) {
    const reply = await call(method, path, body);
    if (reply.status !== 200) throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  const job = (id: string): Promise<JobView> => ok("GET", `/v1/jobs/${id}`);
  const until = (id: string, wanted: object) =>
    eventually(async () => {
      const view = await job(id);
      expect(view).toMatchObject(wanted);
      return view;
    });
  const create = async (body: object): Promise<string> => (await ok("POST", "/v1/jobs", body)).id;
  return {
    ...process,
    url: url as string,
    signInUrl: signInUrl as string,
    send,
    call,
    ok,
    job,
    until,
    create,
    /** Makes a job, starts it, and waits for it to finish. */
    async finish(body: object) {
      const id = await create({ budget_usd: 50, ...body });
      await ok("POST", `/v1/jobs/${id}/start`);
      return until(id, { state: "finished" });
    },
    /** The status and the code of a call that must fail. */
    async refusal(method: string, path: string, body?: unknown) {
      const reply = await call(method, path, body);
      return `${reply.status} ${reply.body.error?.code}`;
    },
  };
}

/** A simulator, and a server with a key that is pointed at it. */
export async function service(
  flags: string[] = [],
  options: SimulatorOptions = {},
  files: Record<string, string> = {},
) {
  const shop = await workshop(files, options);
  shop.environment.ROWMILL_API_KEY = KEY;
  return { shop, simulator: shop.simulator, server: await startServer(shop, ...flags) };
}

type Answer = [status: number, body?: string, headers?: Record<string, string>];

/** A loopback server that keeps what it is sent, and answers as `site.answer` says. */
export async function receiver() {
  const site = {
    url: "",
    calls: [] as { path: string; headers: IncomingHttpHeaders; body: string; status: number }[],
    answer: (_path: string): Answer | Promise<Answer> => [200],
    events: (): WebhookEvent[] => site.calls.map(({ body }) => JSON.parse(body)),
  };
  const { url } = await loopback(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const [status, text, headers] = await site.answer(request.url ?? "");
    site.calls.push({ path: request.url ?? "", headers: request.headers, body, status });
    response.writeHead(status, headers).end(text);
  });
  site.url = url;
  return site;
}

/** A value's keys and types at every depth. A list counts by its first item, or as `[]` if it has none. */
export function shapeOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.slice(0, 1).map(shapeOf);
  if (value === null || typeof value !== "object") return value === null ? "null" : typeof value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, shapeOf(member)]));
}

/** The shape of `sample`, less the items of the lists that are empty in `actual`. */
export function shapeExpected(sample: unknown, actual: unknown): unknown {
  if (Array.isArray(sample)) {
    return Array.isArray(actual) && actual.length === 0 ? [] : [shapeExpected(sample[0], (actual as unknown[])?.[0])];
  }
  if (sample === null || typeof sample !== "object") return typeof sample;
  const members = Object.entries(sample);
  return Object.fromEntries(members.map(([key, member]) => [key, shapeExpected(member, Object(actual)[key])]));
}
