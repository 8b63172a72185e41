import { Hono, type MiddlewareHandler } from "hono";
import { requireJob } from "../jobs/change-job.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { DRAFT_ENDPOINTS } from "./api/draft-endpoints.ts";
import { EDIT_ENDPOINTS } from "./api/edit-endpoints.ts";
import { baseUrlOf, mount } from "./api/endpoint.ts";
import { errorReply } from "./api/error-reply.ts";
import { FILE_ENDPOINTS } from "./api/file-endpoints.ts";
import { JOB_ENDPOINTS } from "./api/job-endpoints.ts";
import { openApiDocument } from "./api/open-api.ts";
import { RESULT_ENDPOINTS } from "./api/result-endpoints.ts";
import { SERVER_ENDPOINTS } from "./api/server-endpoints.ts";
import { VIEW_ENDPOINTS } from "./api/view-endpoints.ts";
import { sendMedia } from "./files/media.ts";
import { sendOutput } from "./files/outputs.ts";
import { pageFiles } from "./files/page.ts";
import { healthCheck } from "./health.ts";
import { nameOfId } from "./jobs/job-id.ts";
import { Metrics } from "./metrics.ts";
import { isSameSecret, linkToken } from "./secrets.ts";
import type { Front } from "./service.ts";

const ENDPOINTS = [
  ...DRAFT_ENDPOINTS,
  ...FILE_ENDPOINTS,
  ...JOB_ENDPOINTS,
  ...RESULT_ENDPOINTS,
  ...VIEW_ENDPOINTS,
  ...EDIT_ENDPOINTS,
  ...SERVER_ENDPOINTS,
];

export function createApp(front: Front): Hono {
  const { db, blobs } = front.ledger;
  const app = new Hono();
  const metrics = new Metrics();
  app.use(metrics.measure, plainHeaders);
  app.onError(errorReply);
  app.notFound((context) => errorReply(notFound(), context));

  const page = pageFiles(front.settings.publicUrl);
  app.get("/", page).get("/assets/*", page);
  const requireHealth = healthCheck(front);
  app.get("/healthz", (context) => requireHealth().then(() => context.json({ ok: true })));
  app.get("/openapi.json", (context) => context.json(openApiDocument(ENDPOINTS, baseUrlOf(front, context))));
  app.get("/media/:name", (context) => sendMedia(blobs, context, context.req.param("name")));
  app.get("/files/:id/:token/:name", async (context) => {
    const { id, token, name } = context.req.param();
    if (!isSameSecret(token, linkToken(front.secrets, nameOfId(id), name))) throw notFound();
    const request = { name, baseUrl: baseUrlOf(front, context), http: context.req.raw };
    return sendOutput(front, await requireJob(db, nameOfId(id)), request);
  });

  // All that is added below needs the key.
  app.use((context, next) => {
    const [, key = ""] = /^Bearer +(.*)$/i.exec(context.req.header("authorization") ?? "") ?? [];
    if (isSameSecret(key, front.secrets.apiKey)) return next();
    throw new RowmillError(
      "unauthorized",
      "The call needs the header Authorization: Bearer, with the server's API key.",
    );
  });
  app.get("/metrics", async (context) =>
    context.body(await metrics.render(db), 200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }),
  );
  for (const endpoint of ENDPOINTS) mount(app, front, endpoint);
  return app;
}

function notFound(): RowmillError {
  return new RowmillError("not_found", "There is nothing at this method and path; /openapi.json lists the calls.");
}

/** Links hold secrets, so none may leave in a Referer. */
const plainHeaders: MiddlewareHandler = async (context, next) => {
  await next();
  const { headers } = context.res;
  headers.set("x-content-type-options", "nosniff");
  headers.set("referrer-policy", "no-referrer");
  if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
};
