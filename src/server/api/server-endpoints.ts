import { z } from "zod";
import { VERSION } from "../../jobs/start/plan-signature.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { hostsOf } from "../../providers/provider-hosts.ts";
import type { Settings } from "../service.ts";
import { eventOf } from "../webhooks/announce.ts";
import { postWebhook } from "../webhooks/post-webhook.ts";
import { webhookOf } from "./describe.ts";
import { endpoint } from "./endpoint.ts";
import { SAMPLE_JOB } from "./job-reply.ts";
import { CALLER_WORDS } from "./remedy-words.ts";
import { sampleWebhookSchema } from "./requests.ts";
import type { ServerView } from "./row-replies.ts";
import { serverSchema } from "./row-replies.ts";

const SAMPLE_TIMEOUT_MS = 5000;

/** Connecting makes no call. */
async function providerNamed(name: string, { environment }: Settings): Promise<ServerView["providers"][number]> {
  try {
    await adapterFor(name).connect(environment, { signal: AbortSignal.abort(), once: (_key, make) => make() });
    return { name, lacks: "" };
  } catch (error) {
    if (error instanceof RowmillError) return { name, lacks: error.message };
    throw error;
  }
}

export const SERVER_ENDPOINTS = [
  endpoint({
    operation: "sendSampleWebhook",
    method: "post",
    path: "/v1/webhooks/sample",
    summary: "Sends one webhook with every field filled in, of the type job.sample",
    body: sampleWebhookSchema,
    reply: z.object({ delivered: z.boolean(), status: z.int().describe("0 without a reply."), error: z.string() }),
    async answer({ front, body }) {
      const webhook = await webhookOf(front.settings, body.webhook_url, body.webhook_token);
      const event = { ...eventOf(SAMPLE_JOB, Date.now()), type: "job.sample" };
      const sample = { id: event.id, ...webhook, body: JSON.stringify(event) };
      const { status, error } = await postWebhook(front, sample, SAMPLE_TIMEOUT_MS);
      return { delivered: !error, status, error };
    },
  }),
  endpoint({
    operation: "getServer",
    method: "get",
    path: "/v1/server",
    summary: "Gives the server's version and providers, and the secret that signs its webhooks",
    reply: serverSchema,
    answer: async ({ front: { settings, secrets } }) => ({
      version: VERSION,
      simulated: settings.simulated,
      webhook_secret: secrets.webhookSecret,
      providers: await Promise.all(
        Object.keys(hostsOf(settings.environment)).map((name) => providerNamed(name, settings)),
      ),
      remedies: Object.entries(CALLER_WORDS).map(([code, words]) => ({ code, words })),
    }),
  }),
];
