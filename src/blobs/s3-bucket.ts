import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";
import { decodeXML } from "entities/decode";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { proxySettings } from "../http/proxy-settings.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { BlobEntry } from "./blobs.ts";
import { checkedKey } from "./checked-key.ts";
import { StorageFault } from "./storage-fault.ts";

type S3Body = Uint8Array | { path: string; bytes: number };
type Reply = Dispatcher.ResponseData;

interface Call {
  method: "GET" | "PUT" | "DELETE";
  url: string;
  headers?: Record<string, string>;
  body?: S3Body;
}

/** About 25 s in all, since S3 answers SlowDown for as long as it takes to scale up. */
const MAX_TRIES = 9;
const FIRST_BACKOFF_MS = 100;
/** A new bucket redirects for a while, and a conflict ends with the other call. */
const PASSING_STATUSES = [307, 408, 409, 429];
const IDLE_TIMEOUT_MS = 60_000;
const LOCAL_FAULTS = ["ENOENT", "ENOSPC", "EDQUOT", "EACCES", "EROFS"];

/** The objects under `s3://bucket/prefix`. Every call is safe to repeat, and is repeated when the fault may pass. */
export class S3Bucket {
  readonly #location: string;
  readonly #bucketUrl: string;
  readonly #prefix: string;
  readonly #signing: { accessKeyId: string; secretAccessKey: string; sessionToken?: string; region: string };
  readonly #dispatcher: Dispatcher;

  constructor(location: string, environment: Record<string, string | undefined>) {
    const [, bucket, prefix] = /^s3:\/\/([\w.-]+)(?:\/+(.*?)\/*)?$/.exec(location) ?? [];
    if (!bucket) throw new RowmillError("invalid_s3_location", `"${location}" is not of the form s3://bucket/prefix.`);
    const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = environment;
    if (!accessKeyId || !secretAccessKey) {
      throw new RowmillError("missing_key", `Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to use ${location}.`);
    }
    const region = environment.AWS_REGION || environment.AWS_DEFAULT_REGION || "us-east-1";
    const endpoint = environment.AWS_ENDPOINT_URL_S3 || environment.AWS_ENDPOINT_URL;
    if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
      throw new RowmillError("invalid_s3_location", "AWS_ENDPOINT_URL must be a URL that starts with https://.");
    }
    // AWS's certificate does not cover a bucket name with dots as a host name.
    const byPath = endpoint?.replace(/\/+$/, "") || (bucket.includes(".") && `https://s3.${region}.amazonaws.com`);
    this.#bucketUrl = byPath ? `${byPath}/${bucket}` : `https://${bucket}.s3.${region}.amazonaws.com`;
    this.#location = location;
    this.#prefix = prefix ? `${prefix}/` : "";
    this.#signing = { accessKeyId, secretAccessKey, sessionToken: environment.AWS_SESSION_TOKEN || undefined, region };
    this.#dispatcher = new EnvHttpProxyAgent({
      ...proxySettings(environment),
      headersTimeout: IDLE_TIMEOUT_MS,
      bodyTimeout: IDLE_TIMEOUT_MS,
    });
  }

  /** With its checksum, which the store verifies, and without which a bucket under Object Lock takes nothing. */
  async put(key: string, body: S3Body, given: Record<string, string> = {}): Promise<void> {
    const md5 = createHash("md5");
    for await (const piece of body instanceof Uint8Array ? [body] : createReadStream(body.path)) md5.update(piece);
    const headers = { ...given, "content-md5": md5.digest("base64") };
    return this.#call({ method: "PUT", url: this.#url(key), headers, body }, (reply) => reply.body.dump());
  }

  /** `consume` is called again if the download breaks off. A missing object throws with the code `ENOENT`. */
  get<Result>(key: string, consume: (body: Reply["body"]) => Promise<Result>): Promise<Result> {
    return this.#call({ method: "GET", url: this.#url(key) }, (reply) => consume(reply.body));
  }

  remove(key: string): Promise<void> {
    return this.#call({ method: "DELETE", url: this.#url(key) }, (reply) => reply.body.dump());
  }

  async *list(prefix: string): AsyncGenerator<BlobEntry> {
    const query = `list-type=2&prefix=${encodeURIComponent(this.#prefix + prefix)}`;
    let token = "";
    do {
      const url = `${this.#bucketUrl}/?${query}${token && `&continuation-token=${encodeURIComponent(token)}`}`;
      const page = await this.#call({ method: "GET", url }, (reply) => reply.body.text());
      for (const entry of page.split("<Contents>").slice(1)) {
        const key = element(entry, "Key").slice(this.#prefix.length);
        if (key === "" || key.endsWith("/")) continue;
        yield { key, bytes: Number(element(entry, "Size")), storedAtMs: Date.parse(element(entry, "LastModified")) };
      }
      token = element(page, "IsTruncated") === "true" ? element(page, "NextContinuationToken") : "";
    } while (token);
  }

  #url(key: string): string {
    return `${this.#bucketUrl}/${(this.#prefix + checkedKey(key)).split("/").map(encodeURIComponent).join("/")}`;
  }

  async #call<Result>(call: Call, consume: (reply: Reply) => Promise<Result>): Promise<Result> {
    let { url } = call;
    for (let tries = 1; ; tries++) {
      try {
        const reply = await this.#send({ ...call, url });
        if (reply.statusCode === 307) url = redirected(url, String(reply.headers.location));
        if (reply.statusCode >= 300) throw this.#refusal(reply, await reply.body.text());
        return await consume(reply);
      } catch (error) {
        const { code = "", message } = error as NodeJS.ErrnoException;
        if (error instanceof RowmillError || LOCAL_FAULTS.includes(code)) throw error;
        if (tries === MAX_TRIES) {
          const fact = `${this.#location} failed ${MAX_TRIES} times: ${message || code}`.replace(/\.?$/, ".");
          throw new StorageFault(`${fact} Nothing was lost: try again later.`, true);
        }
        await sleep(FIRST_BACKOFF_MS * 2 ** (tries - 1) * (0.5 + Math.random()));
      }
    }
  }

  async #send({ method, url, headers, body }: Call): Promise<Reply> {
    const signed = await new AwsV4Signer({ ...this.#signing, service: "s3", method, url, headers }).sign();
    const file = body instanceof Uint8Array ? undefined : body;
    return request(signed.url, {
      method,
      headers: { ...Object.fromEntries(signed.headers), ...(file && { "content-length": String(file.bytes) }) },
      body: file ? createReadStream(file.path, { highWaterMark: 1 << 20 }) : (body as Uint8Array | undefined),
      dispatcher: this.#dispatcher,
    });
  }

  #refusal({ statusCode: status, headers }: Reply, xml: string): Error {
    const code = element(xml, "Code");
    const said =
      `${status} ${code}`.trim() +
      element(xml, "Message")
        .slice(0, 300)
        .replace(/^(.+?)\.?$/s, ": $1");
    if (status === 404 && code !== "NoSuchBucket")
      return Object.assign(new Error(`${this.#location} answered ${said}`), { code: "ENOENT" });
    if (status >= 500 || PASSING_STATUSES.includes(status) || ["RequestTimeout", "BadDigest"].includes(code))
      return new Error(said);
    const region = element(xml, "Region") || headers["x-amz-bucket-region"];
    let remedy = "Check the bucket's name, the AWS_ keys, AWS_REGION and AWS_ENDPOINT_URL.";
    if (region && region !== this.#signing.region) remedy = `The bucket is in ${region}: set AWS_REGION to that.`;
    if (code === "RequestTimeTooSkewed")
      remedy = `Set this machine's clock. It says ${new Date().toISOString()}, and the store's says ${element(xml, "ServerTime") || headers.date}.`;
    return new StorageFault(`${this.#location} answered ${said}. ${remedy}`, false);
  }
}

/** A signed call follows a redirect only within its own server, or within Amazon's S3. Otherwise it is repeated as it was. */
function redirected(from: string, location: string): string {
  if (!URL.canParse(location)) return from;
  const [old, next] = [new URL(from), new URL(location)];
  const isAmazon = ({ origin }: URL): boolean => /^https:\/\/(.+\.)?s3[.-]([\w-]+\.)?amazonaws\.com$/.test(origin);
  return next.origin === old.origin || (isAmazon(old) && isAmazon(next)) ? next.href : from;
}

function element(xml: string, name: string): string {
  return decodeXML(new RegExp(`<${name}>([^<]*)<`).exec(xml)?.[1] ?? "");
}
