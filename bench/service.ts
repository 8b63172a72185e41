import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import type { JobView } from "../src/server/api/job-reply.ts";
import { type Bench, ROWMILL } from "./measure.ts";

export const SERVICE_KEY = "key-of-the-benchmark";

export interface Service {
  url: string;
  pid: number;
  /** Throws unless the reply is a success. */
  send(method: string, path: string, body?: object): Promise<Response>;
  call<Reply = JobView>(method: string, path: string, body?: object): Promise<Reply>;
  /** Asks until the reply is no longer busy. */
  until<Reply = JobView>(path: string, isBusy: (reply: Reply) => boolean): Promise<Reply>;
}

/** Gives `use` a `rowmill serve` in the bench's folder. */
export async function withService<T>(
  { folder, environment }: Bench,
  flags: string[],
  use: (service: Service) => Promise<T>,
): Promise<T> {
  const [node = "", cli = ""] = ROWMILL;
  const server = spawn(node, [cli, "serve", "--port", "0", "--json", ...flags], {
    cwd: folder,
    env: { ...environment, TMPDIR: tmpdir(), ROWMILL_API_KEY: SERVICE_KEY },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const { url } = JSON.parse((await once(server.stdout, "data"))[0]);

  async function send(method: string, path: string, body?: object): Promise<Response> {
    const headers = { authorization: `Bearer ${SERVICE_KEY}` };
    const reply = await fetch(`${url}/v1/${path}`, {
      method,
      headers,
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply;
  }
  async function call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    return (await send(method, path, body)).json() as Promise<Reply>;
  }
  async function until<Reply>(path: string, isBusy: (reply: Reply) => boolean): Promise<Reply> {
    // Asking takes CPU from the job, so it is done only as often as the time needs to be right within 3%.
    for (
      const startedMs = performance.now();
      ;
      await setTimeout(Math.max(50, 0.03 * (performance.now() - startedMs)))
    ) {
      const reply = await call<Reply>("GET", path);
      if (!isBusy(reply)) return reply;
    }
  }
  try {
    return await use({ url, pid: server.pid as number, send, call, until });
  } finally {
    server.kill();
    await once(server, "close");
  }
}
