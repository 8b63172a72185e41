import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Step } from "../../src/definition/job-schema.ts";
import type { ProviderName } from "../../src/definition/provider-names.ts";
import { type JsonObject, JsonText } from "../../src/json/json.ts";
import { stringifyJson } from "../../src/json/stringify-json.ts";
import { adviceOf, type Message } from "../../src/problems/remedies.ts";
import type { Environment, Image, Lane, StepValues } from "../../src/providers/adapter.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import type { Answer } from "../../src/providers/answer.ts";
import type { Connection, LiveCall, OutgoingBatch, SentBatch } from "../../src/providers/connection.ts";
import { type Refusal, Refused } from "../../src/providers/refusal.ts";
import { newToken, requestId } from "../../src/providers/request-id.ts";

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const MARK = "<local image>";
const FILE = { name: `${"a".repeat(32)}.png`, mediaType: "image/png", bytes: PNG.length };
export const LOCAL_IMAGE: Image = {
  kind: "local",
  file: FILE,
  placeholder: (prefix = "") => new JsonText(`"${prefix}${MARK}"`),
};

export const noCheck = async () => {};
export const noneKnown = async () => false;

type Finding = { code: string; message: string; field?: string };

export function listener() {
  const problems: Finding[] = [];
  const warnings: Finding[] = [];
  return {
    problems,
    warnings,
    problem: (code: string, message: Message, field?: string) =>
      void problems.push({ code, ...adviceOf(message), field }),
    warning: (code: string, message: Message, field?: string) =>
      void warnings.push({ code, ...adviceOf(message), field }),
  };
}

export const codes = (findings: Finding[]) => findings.map(({ code }) => code);

export function compile(provider: ProviderName, step: Step) {
  const findings = listener();
  return { compiled: ADAPTERS[provider].compile(step, findings), ...findings };
}

/** One row's request. Values that are not given are the step's own. */
export function requestOf(
  provider: ProviderName,
  step: Step,
  values: Partial<StepValues> = {},
  environment: Environment = {},
) {
  const adapter = ADAPTERS[provider];
  const { compiled, problems } = compile(provider, step);
  if (!compiled) throw new Error(problems[0]?.message);
  const { system, prompt, schema, input, params } = step;
  const findings = listener();
  const lane: Lane = { provider, host: adapter.host(environment), model: compiled.model, endpoint: compiled.endpoint };
  const body = compiled.body({ system, prompt, schema, input, params, images: [], ...values }, findings);
  const measure = adapter.inspect(body, lane, findings);
  return { lane, settings: compiled.settings, body, json: JSON.parse(stringifyJson(body)), measure, ...findings };
}

export function batchOf(lane: Lane, settings: JsonObject, bodies: JsonObject[]): OutgoingBatch & { call: LiveCall } {
  const token = newToken();
  const { open, before, after, separator, close } = ADAPTERS[lane.provider as ProviderName].framing(lane, settings);
  const text =
    open +
    bodies.map((body, slot) => before(requestId(token, slot)) + stringifyJson(body) + after).join(separator) +
    close;
  const base64 = PNG.toString("base64");
  let kept = Buffer.alloc(0) as Buffer;
  return {
    token,
    lane,
    settings,
    count: bodies.length,
    bytes: Buffer.byteLength(text.replaceAll(MARK, base64)),
    async *framed(imageText = async () => base64) {
      for (const [index, piece] of text.split(MARK).entries()) {
        if (index > 0) yield Buffer.from(await imageText(FILE, async () => PNG));
        yield Buffer.from(piece);
      }
    },
    /** Its first request, as a live call. */
    get call() {
      const body = Buffer.from(stringifyJson(bodies[0]).replaceAll(MARK, base64));
      return { id: requestId(token, 0), lane, body, isFlex: false };
    },
    async keep(bytes) {
      kept = bytes;
    },
    kept: async () => kept,
  };
}

export function batchOfRows(
  provider: ProviderName,
  step: Step,
  rows: Partial<StepValues>[],
  environment: Environment,
): OutgoingBatch {
  const requests = rows.map((values) => requestOf(provider, step, values, environment));
  const [first] = requests;
  if (!first || first.problems.length > 0) throw new Error(first?.problems[0]?.message);
  return batchOf(
    first.lane,
    first.settings,
    requests.map(({ body }) => body),
  );
}

export function connect(provider: ProviderName, environment: Environment): Promise<Connection> {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const made = new Map<string, string>();
  return ADAPTERS[provider].connect(environment, {
    signal: stop.signal,
    async once(key, make) {
      made.set(key, made.get(key) ?? (await make()));
      return made.get(key) as string;
    },
  });
}

export async function prepare(connection: Connection, batch: OutgoingBatch, submittedAtMs = Date.now()) {
  const sent: SentBatch = { ...batch, prepared: await connection.prepare(batch), submittedAtMs };
  return { sent, create: (lastCheck = noCheck) => connection.create(batch, sent.prepared, lastCheck) };
}

/** The answers of a batch that has ended, in the order of their slots. */
export async function collect(connection: Connection, sent: SentBatch, remoteId: string): Promise<Answer[]> {
  const progress = await connection.poll(sent, remoteId);
  if (progress.state !== "ended") throw new Error(`The batch has not ended: ${JSON.stringify(progress)}`);
  const answers: Answer[] = [];
  for await (const file of connection.results(sent, remoteId, JSON.parse(JSON.stringify(progress.files)))) {
    const chunks = [];
    for await (const chunk of file) chunks.push(chunk);
    for (const line of Buffer.concat(chunks).toString().split("\n").filter(Boolean)) {
      const answer = ADAPTERS[sent.lane.provider as ProviderName].interpret(JSON.parse(line), sent.lane);
      if (answer) answers.push(answer);
    }
  }
  return answers.sort((a, b) => a.id.localeCompare(b.id));
}

export function errorOf(pending: Promise<unknown>): Promise<Error> {
  return pending.then(
    (value) => Promise.reject(new Error(`Expected an error, and got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}

/** Undefined for an error that leaves the outcome unknown. */
export async function refusalOf(pending: Promise<unknown>): Promise<Refusal | undefined> {
  const error = await errorOf(pending);
  return error instanceof Refused ? error.refusal : undefined;
}

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** A loopback server that keeps each whole request. What `answer` returns is sent as JSON. */
export async function recordingServer(answer: (request: Received, response: ServerResponse) => unknown) {
  const received: Received[] = [];
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const whole = {
        method: request.method ?? "",
        url: request.url ?? "",
        headers: request.headers,
        body: Buffer.concat(chunks),
      };
      received.push(whole);
      const reply = answer(whole, response);
      if (reply !== undefined && reply !== response)
        response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => void (await close()));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, received, server, close };
}

export const KEY = "key-that-must-not-leak";

/** Points every provider at `url`. */
export function environmentAt(url: string, key = KEY): Environment {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    AZURE_OPENAI_ENDPOINT: url,
    SUME_API_BASE_URL: `${url}/v1`,
    ANTHROPIC_BASE_URL: url,
    GOOGLE_GEMINI_BASE_URL: url,
    ...Object.fromEntries(
      ["OPENAI", "AZURE_OPENAI", "SUME", "ANTHROPIC", "GEMINI"].map((name) => [`${name}_API_KEY`, key]),
    ),
  };
}

/** The least that makes a step on each provider. */
export const STEPS = {
  openai: { model: "gpt-6-luna", prompt: "Hello" },
  azure: { model: "my-deployment", prompt: "Hello" },
  sume: { format: "acme/clip", prompt: "Hello" },
  anthropic: { model: "claude-haiku-5-5", prompt: "Hello" },
  gemini: { model: "gemini-3.5-flash-lite", prompt: "Hello" },
} satisfies Record<ProviderName, Step>;
