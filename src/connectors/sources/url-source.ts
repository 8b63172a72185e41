import { requestPublic, withoutUrl } from "../../http/public-http.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Source, SourceContext } from "./source.ts";
import { fileName, sheetOf, sourceName } from "./source-name.ts";

/** The address of a link's rows: for a Google Sheets link, that sheet as CSV. */
export function downloadUrl(link: string): string {
  const url = URL.parse(link);
  const sheet = url && sheetOf(url);
  if (!sheet) return link;
  const { isPublished, key, tab } = sheet;
  const path = isPublished ? `e/${key}/pub?output=csv${tab ? "&single=true" : ""}` : `${key}/export?format=csv`;
  return `https://docs.google.com/spreadsheets/d/${path}${tab ? `&gid=${tab}` : ""}`;
}

export function urlSource(link: string, { allowPrivate, signal }: SourceContext): Source {
  const name = sourceName(link);
  function unreadable(error: unknown): never {
    signal?.throwIfAborted();
    const { message } = withoutUrl(error as Error);
    throw new RowmillError(
      error instanceof RowmillError ? error.code : "dead_url",
      `${name} could not be fetched. ${message}`,
    );
  }

  async function* whole(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    try {
      yield* body;
    } catch (error) {
      unreadable(error);
    }
  }

  return {
    async read(known) {
      // Only a tag is trusted. A file can change twice within the second that a date names.
      const headers = known === undefined ? undefined : { "if-none-match": known };
      const reply = await requestPublic(downloadUrl(link), { allowPrivate, signal, headers }).catch(unreadable);
      const {
        statusCode: status,
        headers: { etag, "content-type": type },
      } = reply;
      if (status === 200)
        return {
          name: fileName(name, String(type)),
          bytes: whole(reply.body),
          version: typeof etag === "string" ? etag : undefined,
        };
      await reply.body.dump();
      if (status === 304 && known !== undefined) return undefined;
      const cause = status === 401 || status === 403 ? "so the file is private" : "so there is no file to read";
      return unreadable(
        new RowmillError("dead_url", `The URL answered ${status}, ${cause}. It must open without a login.`),
      );
    },
  };
}
