import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { anthropicProvider } from "./anthropic/anthropic-provider.ts";
import { BUBBLE_ROOT, BUBBLE_TOKEN, BubbleApp } from "./bubble/bubble-app.ts";
import { addSampleProducts } from "./bubble/sample-products.ts";
import { type Controls, control } from "./control-routes.ts";
import { geminiProvider } from "./gemini/gemini-provider.ts";
import { dispatcher } from "./http/dispatch.ts";
import { json } from "./http/reply.ts";
import { sendReply } from "./http/send-reply.ts";
import { SIMULATOR_KEYS } from "./keys.ts";
import { openAiProviders } from "./openai/openai-providers.ts";
import type { SimulatorOptions } from "./options.ts";
import { sumeProvider } from "./sume/sume-provider.ts";
import { World } from "./world.ts";

export interface Simulator extends Controls {
  /** Such as `http://127.0.0.1:41873`. */
  url: string;
  /** The keys and base URLs that point every provider at the simulator. */
  environment: Record<EnvironmentName, string>;
  /** Replaces OpenAI's two variables, to reach Groq's dialect. */
  groqEnvironment: { OPENAI_API_KEY: string; OPENAI_BASE_URL: string };
  bubble: BubbleApp;
  /** How many billed requests had exactly this prompt. */
  timesBilled(prompt: string): number;
  close(): Promise<void>;
}

/** Starts doubles of every provider on one loopback port. */
export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  // No timeouts: a test may freeze its client, or hold a call in `onRequest`, for as long as it likes.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, highWaterMark: 256 * 1024 });
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const world = new World(options, url);
  const dispatch = dispatcher(world, [
    ...openAiProviders(world),
    sumeProvider(world),
    anthropicProvider(world),
    geminiProvider(world),
  ]);
  const bubble = new BubbleApp(world);
  if (options.things !== undefined) addSampleProducts(bubble, options.things);
  const present = (): World => {
    world.catchUp();
    return world;
  };

  const simulator: Simulator = {
    url,
    environment: environmentFor(url),
    groqEnvironment: { OPENAI_API_KEY: SIMULATOR_KEYS.groq, OPENAI_BASE_URL: `${url}/groq/openai/v1` },
    bubble,
    bill: () => present().bill(),
    timesBilled: (prompt) => simulator.billedPrompts().get(prompt) ?? 0,
    billedPrompts: () => present().cashier.timesByPrompt,
    inject: (name, faultOptions) => present().faults.inject(name, faultOptions),
    clearFaults: () => present().faults.clear(),
    topUp: (usd) => present().cashier.topUp(usd),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };

  server.on("request", async (request, response) => {
    try {
      if (request.url?.startsWith("/simulator/")) await sendReply(response, await control(simulator, request));
      else if (request.url?.startsWith(`${BUBBLE_ROOT}/`)) await sendReply(response, await bubble.answer(request));
      else await dispatch(request, response);
    } catch (error) {
      const message = `The simulator failed: ${error instanceof Error ? error.stack : error}`;
      if (response.headersSent) response.destroy();
      else await sendReply(response, json({ error: { code: "simulator_failed", message } }, 500));
    }
  });
  return simulator;
}

function environmentFor(url: string): Record<EnvironmentName, string> {
  return {
    OPENAI_API_KEY: SIMULATOR_KEYS.openai,
    OPENAI_BASE_URL: `${url}/v1`,
    AZURE_OPENAI_API_KEY: SIMULATOR_KEYS.azure,
    AZURE_OPENAI_ENDPOINT: url,
    SUME_API_KEY: SIMULATOR_KEYS.sume,
    SUME_API_BASE_URL: `${url}/v1`,
    ANTHROPIC_API_KEY: SIMULATOR_KEYS.anthropic,
    ANTHROPIC_BASE_URL: url,
    GEMINI_API_KEY: SIMULATOR_KEYS.gemini,
    GOOGLE_GEMINI_BASE_URL: url,
    BUBBLE_BASE_URL: url + BUBBLE_ROOT,
    BUBBLE_API_TOKEN: BUBBLE_TOKEN,
  };
}

type EnvironmentName =
  | `${"OPENAI" | "AZURE_OPENAI" | "SUME" | "ANTHROPIC" | "GEMINI"}_API_KEY`
  | `${"OPENAI" | "SUME_API" | "ANTHROPIC" | "GOOGLE_GEMINI"}_BASE_URL`
  | "AZURE_OPENAI_ENDPOINT"
  | `BUBBLE_${"BASE_URL" | "API_TOKEN"}`;
