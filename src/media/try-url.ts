import { type PublicRequest, requestPublic, withoutUrl } from "../http/public-http.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { HEAD_BYTES, mediaTypeOf } from "./media-types.ts";

interface UrlFault {
  code: "dead_url" | "private_url" | "not_media";
  message: string;
}

type Options = Pick<PublicRequest, "allowPrivate" | "signal">;

const TIMEOUT_SECONDS = 20;
/** The server turned the range down, or the connection was a stale one: neither says that the URL is dead. */
const WORTH_ANOTHER_TRY = /answered (?:416|5\d\d)|ECONNRESET|UND_ERR_SOCKET/;

/** Says why a provider could not fetch media from a URL, from its first bytes alone. Throws only when aborted. */
export async function tryUrl(url: string, options: Options): Promise<UrlFault | undefined> {
  if (/^data:/i.test(url)) return undefined;
  // A GET, since signed URLs and many image hosts refuse HEAD.
  const fault = await tryOnce(url, { range: `bytes=0-${HEAD_BYTES - 1}` }, options);
  return fault && WORTH_ANOTHER_TRY.test(fault.message) ? tryOnce(url, {}, options) : fault;
}

async function tryOnce(url: string, headers: Record<string, string>, options: Options): Promise<UrlFault | undefined> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, TIMEOUT_SECONDS * 1000);
  options.signal?.addEventListener("abort", abort);
  try {
    options.signal?.throwIfAborted();
    const reply = await requestPublic(url, { headers, allowPrivate: options.allowPrivate, signal: stop.signal });
    let head = Buffer.alloc(0);
    for await (const chunk of reply.body) {
      head = Buffer.concat([head, chunk]);
      if (head.length >= HEAD_BYTES) break;
    }
    return judge(reply.statusCode, head, String(reply.headers["content-type"] ?? ""));
  } catch (error) {
    options.signal?.throwIfAborted();
    if (stop.signal.aborted) return { code: "dead_url", message: `The URL gave no answer in ${TIMEOUT_SECONDS} s.` };
    const isPrivate = error instanceof RowmillError && error.code === "private_url";
    return { code: isPrivate ? "private_url" : "dead_url", message: withoutUrl(error as Error).message };
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", abort);
  }
}

function judge(status: number, head: Buffer, declaredType: string): UrlFault | undefined {
  if (status === 401 || status === 403) {
    return { code: "private_url", message: `The URL answered ${status}. It must open without a login.` };
  }
  // The host is limiting our checks, which says nothing about this URL.
  if (status === 429) return undefined;
  if (status >= 300) return { code: "dead_url", message: `The URL answered ${status}.` };
  if (mediaTypeOf(head, declaredType)) return undefined;
  const holds = /^text\/html/i.test(declaredType) ? "is a web page" : "holds no image, video, sound or PDF";
  return { code: "not_media", message: `The URL ${holds}. Link to the file itself.` };
}
