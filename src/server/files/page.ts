import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import type { MiddlewareHandler } from "hono";

/** Beside this file in a build. */
const FOLDER = fileURLToPath(new URL("./web", import.meta.url));

/** Serves the page, which may run its own script and call its own server, and nothing else. */
export function pageFiles(publicUrl: string | undefined): MiddlewareHandler {
  const own = `'self'${publicUrl ? ` ${new URL(publicUrl).origin}` : ""}`;
  return async (context, next) => {
    // The grid and the editor add their own styles, and the grid's icons are in those.
    const nonce = randomBytes(16).toString("hex");
    const policy = [
      `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; connect-src 'self'`,
      // A row's source images are on the web. The page loads them only when it is asked to.
      `img-src ${own} https: data:; media-src ${own}`,
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ];
    context.header("content-security-policy", policy.join("; "));
    if (context.req.path === "/")
      return context.html((await readFile(join(FOLDER, "index.html"), "utf8")).replace("STYLE_NONCE", nonce));
    context.header("cache-control", "max-age=31536000, immutable");
    return serveStatic({ root: FOLDER })(context, next);
  };
}
