import { openAsBlob, readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { catalog, PROMPT } from "./inputs.ts";
import { median, withBench } from "./measure.ts";
import { SERVICE_KEY, type Service, withService } from "./service.ts";

/** A finished job in Chromium: searches, a jump, an edit, and the frames of a scroll. */
export function largePage(rows: number): Promise<void> {
  return withBench({}, (bench) => withService(bench, [], (service) => timePage(service, rows)));
}

async function timePage({ url, pid, call, until }: Service, rows: number): Promise<void> {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  try {
    const { id } = await call("POST", "jobs", {
      model: "gpt-6-luna",
      prompt: PROMPT,
      max_output_tokens: 200,
      key: "SKU",
      budget_usd: 1000,
    });
    await call("PUT", `jobs/${id}/input?name=catalog.csv`, await openAsBlob(await catalog(rows)));
    await call("POST", `jobs/${id}/start`);
    await until(`jobs/${id}`, ({ state }) => state === "running");

    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, bypassCSP: true });
    await page.goto(`${url}/#key=${SERVICE_KEY}`);
    async function time(name: string, act: () => Promise<unknown>, shown: string | RegExp): Promise<void> {
      const startedMs = performance.now();
      await act();
      await page.waitForFunction(`${new RegExp(shown)}.test(document.body.innerText)`, undefined, { polling: 20 });
      console.log(
        `${rows} rows: ${name.padEnd(44)}${((performance.now() - startedMs) / 1000).toFixed(2).padStart(7)} s`,
      );
    }
    const search = (text: string) => () => page.getByLabel("Search", { exact: true }).fill(text);
    const sku = (index: number): string => `SKU-${String(index).padStart(7, "0")}`;
    await time("opening the table", () => page.locator(`a[href="#/jobs/${id}"]`).click(), sku(0));
    await time("a search at once after that", search(sku(rows - 1)), sku(rows - 1));
    await time("a search for one product", search(sku(rows - 777)), sku(rows - 777));
    await time(
      "a search that one row in 20 matches",
      search("maison creme"),
      `${(rows / 20).toLocaleString("en-US")} rows`,
    );
    await time("a search that every row matches", search("reply lead"), `${rows.toLocaleString("en-US")} rows`);
    await time("choosing all of them", () => page.getByRole("button", { name: /^Choose all/ }).click(), "chosen");
    await page.getByLabel("Go to row").fill(String(rows / 2));
    await time("going to a row", () => page.keyboard.press("Enter"), sku(rows / 2));
    await page
      .getByRole("gridcell", { name: /^Reply to/ })
      .first()
      .dblclick();
    await page.locator(".ag-popup-editor textarea").fill("Typed reply");
    await time("an edit", () => page.keyboard.press("Enter"), "is saved");

    await page.mouse.move(700, 500);
    await page.evaluate(
      "window.frameTimes = []; (function note(ms) { frameTimes.push(ms); requestAnimationFrame(note); })(performance.now())",
    );
    for (let turn = 0; turn < 200; turn++) await page.mouse.wheel(0, 120);
    const times = (await page.evaluate("frameTimes")) as number[];
    const gaps = times
      .slice(1)
      .map((ms, nth) => ms - (times[nth] as number))
      .sort((a, b) => a - b);
    console.log(
      `${rows} rows: frames of a scroll: median ${median(gaps).toFixed(0)} ms, p95 ${gaps[Math.floor(0.95 * gaps.length)]?.toFixed(0)} ms`,
    );
    console.log(
      `${rows} rows: the process that answers calls: ${/VmHWM:\s*(.*)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]}`,
    );
  } finally {
    await browser.close();
  }
}
