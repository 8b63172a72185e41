import { createHash } from "node:crypto";
import { type Call, NotSent, ProviderHttp, type Reply, readWhole, type WholeReply } from "../../http/provider-http.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import type { Environment } from "../adapter.ts";
import type { LiveCall, LiveReply, Progress } from "../connection.ts";
import { type Refusal, Refused } from "../refusal.ts";
import { type Fields, fieldsOf, numberOf, textOf, timeMsOf } from "../replies/fields.ts";
import { oneLine, withFullStop } from "../replies/verdicts.ts";
import type { Failure, Purpose } from "./failure.ts";
import { rateLimitsIn } from "./rate-limits.ts";

/** For a call that the provider answers only after working on it: a large upload, or a model's answer. */
export const LONG_TIMEOUT_MS = 600_000;
/** A shorter key is a stand-in such as "test", and taking it out would only garble text. */
const MIN_SECRET_LENGTH = 8;
/** The flex tier may queue a call, and OpenAI advises a quarter of an hour. */
const FLEX_TIMEOUT_MS = 1_200_000;
/** A 404 that says so is about every request, and not about a file that one names. */
const NO_SUCH_MODEL = /model|deployment/i;
const OPEN_BRACE = 0x7b;
const LINE_FEED = 0x0a;
const SPACE = 0x20;

interface Account {
  title: string;
  baseUrl: string;
  key: string;
  keyVariable: string;
  urlVariable?: string;
  /** Those that carry the key, and any that choose a project or a version. */
  headers: Record<string, string>;
  /** What tells accounts apart besides the key, such as a project. */
  scope?: (string | undefined)[];
  /** Returns nothing when the failure proves nothing. */
  refusalOf(failure: Failure): Refusal | undefined;
}

/** How a provider's live calls differ from another's. */
interface LiveRoute {
  path: string;
  /** The member of a body that asks for the flex tier. */
  flexMember?: string;
  /** A server that someone runs for themselves takes as long as it takes, and has no files that a 404 could be about. */
  isOwnServer?: boolean;
  /** The text before and after a reply's JSON that makes it a result line. */
  around(status: number): [string, string];
}

/** A provider's calls, with each failure sorted into a refusal or an unknown outcome. */
export class ProviderCalls {
  readonly account: string;
  readonly #account: Account;
  readonly #http: ProviderHttp;

  constructor(account: Account, environment: Environment, signal: AbortSignal) {
    const { baseUrl, headers, key, scope = [] } = account;
    this.account = createHash("sha256")
      .update(JSON.stringify([baseUrl, key, ...scope]))
      .digest("hex")
      .slice(0, 32);
    this.#account = account;
    this.#http = new ProviderHttp({ baseUrl, headers, environment, signal });
  }

  readonly redact = (text: string): string => {
    const { key } = this.#account;
    return key.length < MIN_SECRET_LENGTH ? text : text.replaceAll(key, "[key]");
  };

  /** Returns a 2xx reply, read whole. */
  async send(purpose: Purpose, call: Call): Promise<{ header: Reply["header"]; text: string }> {
    const reply = await this.#accepted(purpose, this.#http.send(call));
    return { header: reply.header, text: (await readWhole(reply)).toString() };
  }

  async json(purpose: Purpose, call: Call): Promise<JsonObject> {
    return this.parse((await this.send(purpose, call)).text);
  }

  get(path: string): Promise<JsonObject> {
    return this.json("read", { method: "GET", url: path });
  }

  parse(text: string): JsonObject {
    const json = jsonIn(text);
    if (isJsonObject(json)) return json;
    throw this.unreadable("is no JSON object", text);
  }

  /** For a 2xx reply that is not what was asked for. It proves nothing. */
  unreadable(fault: string, reply: string | Fields): Error {
    const text = typeof reply === "string" ? reply : JSON.stringify(reply);
    return new Error(`${this.#account.title} sent a reply that ${fault}: ${oneLine(this.redact(text))}`);
  }

  /** The id in the reply to a create. */
  named(reply: Fields, field: string): string {
    const id = textOf(reply[field]);
    if (id === undefined) throw this.unreadable(`has no ${field}`, reply);
    return id;
  }

  /** The id of an uploaded file, if the provider has all of it. Some count its bytes only later. */
  uploaded(file: Fields, idField: string, sizeField: string, bytes: number): string {
    if ((numberOf(file[sizeField]) || bytes) !== bytes) throw this.unreadable(`does not count ${bytes} bytes`, file);
    return this.named(file, idField);
  }

  async progress(path: string, progressOf: (batch: Fields) => Progress | undefined): Promise<Progress> {
    const reply = await this.get(path);
    const progress = progressOf(reply);
    if (!progress) throw this.unreadable("is no batch", reply);
    return progress;
  }

  async *download(path: string): AsyncGenerator<Buffer> {
    yield* (await this.#accepted("read", this.#http.download(path))).chunks;
  }

  /** For a cancel or a delete. Returns false when there was nothing to act on: the object has ended or gone. */
  async dismiss(call: Call): Promise<boolean> {
    const reply = await reached(this.#http.send(call));
    const failure = await this.#failure("read", reply);
    if (isSuccess(reply)) return true;
    const error = this.#errorOf(failure);
    if (error instanceof Refused ? error.refusal.kind === "gone" : [400, 409].includes(reply.status)) return false;
    throw error;
  }

  async live({ body, isFlex }: LiveCall, { path, flexMember, isOwnServer, around }: LiveRoute): Promise<LiveReply> {
    const json = isFlex && flexMember ? Buffer.concat([Buffer.from(`{${flexMember},`), body.subarray(1)]) : body;
    let reply: WholeReply;
    try {
      reply = await this.#http.exchange(
        "POST",
        path,
        json,
        isOwnServer ? 0 : isFlex ? FLEX_TIMEOUT_MS : LONG_TIMEOUT_MS,
      );
    } catch (error) {
      const { message } = error as Error;
      return error instanceof NotSent
        ? { kind: "refused", refusal: unreachable(error), limits: [] }
        : { kind: "lost", message };
    }
    const { status } = reply;
    const limits = rateLimitsIn(reply.header);
    const lineOf = (said: Buffer): Buffer => {
      const [before, after] = around(status);
      return Buffer.concat([Buffer.from(before), onOneLine(said), Buffer.from(`${after}\n`)]);
    };
    if (isSuccess(reply)) {
      // It is parsed once, when it is collected. A line that proves to be no JSON then leaves its request lost.
      if (reply.body.find((byte) => byte > SPACE) === OPEN_BRACE)
        return { kind: "line", line: lineOf(reply.body), limits };
      return { kind: "lost", message: this.unreadable("is no JSON object", reply.body.toString()).message };
    }

    const failure = this.#failureOf("live", reply, reply.body);
    const { message, retryAfterMs } = failure;
    const error = this.#errorOf(failure);
    const refused = (refusal: Refusal): LiveReply => ({ kind: "refused", refusal, limits });
    const line = failure.error && lineOf(Buffer.from(JSON.stringify({ error: failure.error })));
    if (status === 404 && NO_SUCH_MODEL.test(message))
      return refused({
        kind: "blocked",
        code: "unknown_model",
        message: `${withFullStop(message)} Check the step's model.`,
      });
    if (status === 501 || (isOwnServer && (status === 404 || status === 405))) {
      const { baseUrl, urlVariable = "the base URL" } = this.#account;
      const remedy = `Check ${urlVariable}, and that the server offers ${new URL(baseUrl + path).pathname}.`;
      return refused({ kind: "blocked", code: "bad_base_url", message: `${withFullStop(message)} ${remedy}` });
    }
    if (error instanceof Refused)
      return line && !["wait", "blocked", "too_large"].includes(error.refusal.kind)
        ? { kind: "line", line, limits }
        : refused(error.refusal);
    // A provider that says it is overloaded has not started on the request.
    if (line && (status === 503 || status === 529))
      return refused({ kind: "wait", code: "overloaded", message, retryAfterMs });
    // Its own 500 says that the request failed. A timeout, or any reply of a proxy, leaves that open.
    return line && status === 500 ? { kind: "fault", line, limits } : { kind: "lost", message };
  }

  async #accepted(purpose: Purpose, pending: Promise<Reply>): Promise<Reply> {
    const reply = await reached(pending);
    if (isSuccess(reply)) return reply;
    throw this.#errorOf(await this.#failure(purpose, reply));
  }

  async #failure(purpose: Purpose, reply: Reply): Promise<Failure> {
    // A server that refuses a body for its size may hang up before it has said more.
    const body = await readWhole(reply).catch((error) => (reply.status === 413 ? "" : Promise.reject(error)));
    return this.#failureOf(purpose, reply, body);
  }

  #failureOf(purpose: Purpose, reply: Reply | WholeReply, body: Buffer | string): Failure {
    const text = this.redact(body.toString());
    const found = fieldsOf(jsonIn(text)).error;
    const error = isJsonObject(found) ? found : undefined;
    const said = oneLine(this.redact(textOf(error?.message) ?? text));
    const message = `${this.#account.title} answered ${reply.status}${said ? `: ${said}` : "."}`;
    return { purpose, status: reply.status, error, message, retryAfterMs: retryAfterMs(reply), text };
  }

  #errorOf(failure: Failure): Error {
    const refusal = this.#account.refusalOf(failure);
    if (refusal?.code !== "bad_key") return refusal ? new Refused(refusal) : new Error(failure.message);
    return new Refused({ ...refusal, message: `${withFullStop(refusal.message)} Check ${this.#account.keyVariable}.` });
  }
}

export function jsonBody(json: object): NonNullable<Call["body"]> {
  const bytes = Buffer.isBuffer(json) ? json : Buffer.from(JSON.stringify(json));
  return { type: "application/json", bytes: bytes.length, chunks: [bytes] };
}

export function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** In JSON a line feed can only be spacing. */
function onOneLine(json: Buffer): Buffer {
  for (let at = json.indexOf(LINE_FEED); at !== -1; at = json.indexOf(LINE_FEED, at)) json[at] = SPACE;
  return json;
}

function unreachable({ message }: NotSent): Refusal {
  return { kind: "wait", code: "unreachable", message };
}

function isSuccess(reply: Reply | WholeReply): boolean {
  return reply.status >= 200 && reply.status < 300;
}

async function reached(pending: Promise<Reply>): Promise<Reply> {
  try {
    return await pending;
  } catch (error) {
    throw error instanceof NotSent ? new Refused(unreachable(error)) : error;
  }
}

export function retryAfterMs(reply: Pick<Reply, "header">): number | undefined {
  // Retry-After is seconds from now, or a date by the server's clock.
  const after = reply.header("retry-after");
  const fromMs = numberOf(after) === undefined ? (timeMsOf(reply.header("date")) ?? Date.now()) : 0;
  const untilMs = timeMsOf(after);
  return (
    numberOf(reply.header("retry-after-ms")) ?? (untilMs === undefined ? undefined : Math.max(0, untilMs - fromMs))
  );
}
