import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { tooLarge } from "../../problems/too-large.ts";
import { MAX_BODY_BYTES, MAX_MULTIPART_BYTES } from "../limits.ts";

export interface SentBody {
  fields: JsonObject;
  upload?: File;
}

/** Reads JSON or form fields. No body at all is one with no fields. */
export async function readBody(request: Request, takesUpload: boolean): Promise<SentBody> {
  const type = request.headers.get("content-type") ?? "";
  const isMultipart = /^multipart\/form-data/i.test(type);
  const maxBytes = isMultipart && takesUpload ? MAX_MULTIPART_BYTES : MAX_BODY_BYTES;
  const bytes = await readAtMost(request, maxBytes, "send smaller chunks, or PUT a file to the job's /input");
  if (isMultipart) return readForm(bytes, type, takesUpload);
  const text = decoded(bytes).trim();
  if (text === "") return { fields: {} };
  // cURL calls any body a form unless it is told otherwise.
  if (/urlencoded/i.test(type) && !/^["{[]/.test(text))
    return { fields: Object.fromEntries(new URLSearchParams(text)) };
  const parsed = parseSent(text, "The body");
  const fields = typeof parsed === "string" ? parseSent(parsed, "The body") : parsed;
  if (isJsonObject(fields)) return { fields };
  throw new RowmillError("invalid_json", 'The body must be a JSON object, such as { "rows": [] }.');
}

export function parseSent(text: string, what: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof RangeError) throw new RowmillError("too_deep", `${what} is nested too deeply.`);
    const reason = (error as Error).message.toWellFormed().replace(/\s+/g, " ");
    const remedy = /^(?:The body|rows)/.test(what)
      ? "in Bubble, give each dynamic value :formatted as JSON-safe, with no quotes around it"
      : "names and texts go in double quotes";
    throw new RowmillError("invalid_json", `${what} is not valid JSON (${reason}); ${remedy}.`);
  }
}

export async function readAtMost({ headers, body }: Request, maxBytes: number, remedy: string): Promise<Buffer> {
  const refusal = (): RowmillError => tooLarge("The body", maxBytes, remedy);
  if (Number(headers.get("content-length")) > maxBytes) throw refusal();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw refusal();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function decoded(bytes: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new RowmillError("invalid_json", "The body is not UTF-8 text.");
  }
}

async function readForm(bytes: Buffer, type: string, takesUpload: boolean): Promise<SentBody> {
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData().catch(() => {
    throw new RowmillError("invalid_form", "The body is not whole multipart form data.");
  });
  const entries = [...form];
  const uploads = entries.flatMap(([, value]) => (typeof value === "string" || value.size === 0 ? [] : value));
  if (uploads.length > Number(takesUpload)) {
    throw new RowmillError("invalid_form", `This call takes ${takesUpload ? "one file at most" : "no file"}.`);
  }
  const fields = entries.flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : []));
  return { fields: Object.fromEntries(fields), upload: uploads[0] };
}
