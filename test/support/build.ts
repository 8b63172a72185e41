import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";

/** Tests of the CLI run a fresh build. Each test run has its own, so that none pulls another's from under it. */
export default function build() {
  const folder = resolve(".builds", String(process.pid));
  process.env.ROWMILL_DIST = folder;
  execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: ["ignore", "ignore", "inherit"] });
  return () => rmSync(folder, { recursive: true, force: true });
}
