import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { noteMissingTool } from "../support/missing-tool.ts";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

export const hasChromium = executablePath !== undefined;
if (!hasChromium) noteMissingTool("chromium", "the page");

/** One browser for a group of tests. Each page fails its test on an uncaught error, or a breach of the page's policy. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser.close());
  return async (url: string, options: BrowserContextOptions = {}) => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
    const faults: string[] = [];
    page.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT_MS ?? 60_000));
    page.on("pageerror", ({ message }) => faults.push(message));
    page.on(
      "console",
      (line) => /Content Security Policy|Trusted|AG Grid/.test(line.text()) && faults.push(line.text()),
    );
    onTestFinished(async ({ task }) => {
      if (process.env.PAGE_SCREENSHOTS && task.result?.state === "fail")
        await page.screenshot({
          path: `${process.env.PAGE_SCREENSHOTS}/fail-${task.name.slice(0, 20).replace(/\W/g, "_")}.png`,
        });
      await page.close();
      expect(faults, faults[0]).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
