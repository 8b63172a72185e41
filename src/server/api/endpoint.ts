import type { Context, Hono } from "hono";
import { z } from "zod";
import { excerpt } from "../../definition/template-error.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { nameOfId } from "../jobs/job-id.ts";
import type { Front } from "../service.ts";
import { readBody } from "./read-body.ts";
import { readShape } from "./read-shape.ts";

export interface Call<Body, Query> {
  front: Front;
  context: Context;
  /** The name of the job that the path gives. */
  name: string;
  body: Body;
  query: Query;
  /** A file that came with the body, as form data. */
  upload: File | undefined;
  /** What links in the reply start with. */
  baseUrl: string;
}

/** One call of the API. Its schemas read the request, type the reply, and make the OpenAPI document. */
export interface Endpoint<Body = unknown, Query = unknown, Reply = unknown> {
  operation: string;
  method: "get" | "post" | "put" | "delete";
  /** With parameters in braces. */
  path: string;
  summary: string;
  /** `file` is a body that the endpoint streams itself. */
  body?: z.ZodType<Body> | "file";
  /** Whether the body may be form data with a file in it. */
  takesUpload?: boolean;
  query?: z.ZodType<Query>;
  reply: z.ZodType<Reply> | "file";
  answer(call: Call<Body, Query>): Promise<NoInfer<Reply> | Response>;
}

/** Ties the types of `answer` to the schemas beside it. */
export function endpoint<Body, Query, Reply>(definition: Endpoint<Body, Query, Reply>): Endpoint {
  return definition;
}

export function mount(app: Hono, front: Front, { method, path, body, query, takesUpload, answer }: Endpoint): void {
  app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
    const [stray] = query || method === "get" ? [] : Object.keys(context.req.query());
    // Passed over, `?plan_only=true` or `?sample=2` would buy every row.
    if (stray !== undefined)
      throw new RowmillError(
        "invalid_request",
        `This call reads nothing from its URL, which has ${excerpt(stray)}. Send its fields in the body.`,
      );
    const sent = body instanceof z.ZodType ? await readBody(context.req.raw, takesUpload ?? false) : undefined;
    const reply = await answer({
      front,
      context,
      name: nameOfId(context.req.param("id") ?? ""),
      body: body instanceof z.ZodType ? readShape(body, sent?.fields ?? {}) : undefined,
      query: query && readShape(query, context.req.query()),
      upload: sent?.upload,
      baseUrl: baseUrlOf(front, context),
    });
    return reply instanceof Response ? reply : context.json(reply as object);
  });
}

export function baseUrlOf({ settings }: Front, context: Context): string {
  return settings.publicUrl ?? new URL(context.req.url).origin;
}
