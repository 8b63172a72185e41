import { once } from "node:events";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { eventually, KEY, PRIVATE, products, receiver, STEP, service, startServer } from "../server/harness.ts";
import { catalog, startRowmill } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";
import { hasChromium, useBrowser } from "./browser.ts";
import {
  cell,
  changePrompt,
  click,
  downloaded,
  expectAccessible,
  field,
  saveStep,
  see,
  send,
  tab,
  upload,
} from "./tasks.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
const csvOf = ({ bytes }: { bytes: Buffer }): Record<string, string>[] => parse(bytes, { columns: true, bom: true });

describe.skipIf(!hasChromium)("the page", () => {
  const open = useBrowser();
  async function openJob(url: string, id: string, options = {}) {
    const page = await open(`${url}/#key=${KEY}`, options);
    await page.locator(`a[href="#/jobs/${id}"]`).click();
    return page;
  }

  test("sets up a chain from an upload, tries it, runs it, and takes next week's file", async () => {
    const { server, simulator } = await service();
    const page = await open(server.url);
    await field(page, "API key").fill("not-the-key");
    await click(page, "Sign in");
    await see(page, "That is not this server's key.");
    await field(page, "API key").fill(KEY);
    await page.keyboard.press("Enter");
    await page.getByRole("main").getByRole("link", { name: "New job" }).click();
    await upload(page, "Choose a file", "scan.csv", "%PDF-1.7");
    await see(page, /^scan\.csv is a PDF/);
    await expectAccessible(page);
    const name = (row: number) => (row === 0 ? MARKUP : `Product ${row}`);
    await upload(page, "Choose a file", "shop.csv", catalog(30, name));
    await cell(page, MARKUP).waitFor();

    await click(page, "Add a step");
    await field(page, "Step name").fill("attrs");
    for (const [prompt, doubt] of [
      ["Title for {{Nme}}", 'Did you mean "Name"?'],
      ["Title for {Name}", "write {{Name}}"],
      ["Title for ", "names no column"],
    ] as const) {
      await field(page, "Prompt").fill(prompt);
      await page.getByText(doubt).waitFor();
    }
    await click(page, "Name");
    await see(page, `Title for ${MARKUP}`);
    await click(page, "Fields");
    await click(page, "Add a field");
    await field(page, "Name").fill("colour (red, blue)");
    await click(page, "Save to draft");
    await see(page, /cannot name a field/);
    await field(page, "Name").fill("colour");
    await field(page, "Type").selectOption("one of");
    await field(page, "Values").fill("red, blue");
    // Neither another kind nor leaving at once loses any of it.
    await click(page, "Picture");
    await click(page, "Text");
    await page.reload();
    expect(await field(page, "Values").inputValue()).toBe("red, blue");
    await expectAccessible(page);
    await saveStep(page);

    await click(page, "Add a step");
    await field(page, "Step name").fill("title");
    await field(page, "Prompt").fill("In {{lang}}: {{Name}}, ");
    await click(page, "attrs_colour");
    await page.getByText("More settings").click();
    await field(page, "Languages").fill("de, fr");
    await saveStep(page);

    await click(page, "Try 5 rows");
    await field(page, "Budget").fill("12,50");
    await send(page, 15, "Sample done");
    await page
      .getByRole("dialog")
      .getByText(/^Reply to In fr: Product 6/)
      .waitFor();
    await expectAccessible(page);
    await click(page, "Done");
    await click(page, "Run every row");
    await see(page, "Already done");
    await expectAccessible(page);
    await send(page, 75);
    await cell(page, /Reply to In de: Product 1,/).waitFor();
    expect(await page.locator("main img").count()).toBe(0);
    await expectAccessible(page);

    await tab(page, "Source");
    expect(await field(page, "Key").inputValue()).toBe("SKU");
    await upload(page, "Upload a new file", "next.csv", catalog(32, name));
    await see(page, "32 rows");
    await expectAccessible(page);
    await click(page, "Apply changes");
    await send(page, 6);
    await tab(page, "Table");
    await field(page, "Show").selectOption("change=new");
    await see(page, "2 rows");
    await tab(page, "Progress");
    await see(page, "of $12.50");
    await page.getByRole("row", { name: /title_fr 32/ }).waitFor();
    await expectAccessible(page);

    await tab(page, "Outputs");
    const rows = csvOf(await downloaded(page, page.getByRole("link", { name: "CSV" })));
    expect(rows.map(({ title_fr }) => title_fr)).toEqual(
      rows.map((row) => answerFor(`In fr: ${row.Name}, ${row.attrs_colour}`)),
    );
    expect([rows.length, simulator.bill().requests, simulator.bill().billedTwice]).toEqual([32, 96, 0]);
    const jobFile = await downloaded(page, page.getByRole("button", { name: "Job file" }));
    expect(parseYaml(jobFile.bytes.toString())).toMatchObject({
      input: "next.csv",
      key: "SKU",
      steps: { title: { for_each: { lang: ["de", "fr"] } } },
    });
  });

  test("finds, edits, approves, redoes and restores, by keyboard too", async () => {
    const { server, simulator } = await service();
    simulator.inject("refused", { match: "Product 7" });
    const id = await server.create({ ...STEP, key: "SKU", budget_usd: 5 });
    // The blank lines put each later row's number ahead of its place.
    await server.ok(
      "PUT",
      `/v1/jobs/${id}/input?name=a.csv`,
      catalog(300, (row) => (row === 250 ? "Crème jug" : `Product ${row}`)).replace("S5,", "\n\nS5,"),
    );
    await server.ok("POST", `/v1/jobs/${id}/start`, { pilot: false });
    await server.until(id, { state: "finished" });
    const page = await openJob(server.url, id);

    await field(page, "Show").selectOption("status=failed");
    await click(page, /^Open row/);
    const title = await page.getByRole("dialog", { name: /: S7/ }).getAttribute("aria-label");
    await server.ok("POST", `/v1/jobs/${id}/retry`);
    await page
      .getByRole("dialog")
      .getByText(/^Reply to Title for Product 7/)
      .first()
      .waitFor();
    expect(await page.getByRole("dialog").getAttribute("aria-label")).toBe(title);
    await page.keyboard.press("Escape");
    await see(page, "No row matches");
    await field(page, "Show").selectOption("");
    await see(page, "300 rows");

    await field(page, "Go to row").fill("204");
    await page.keyboard.press("Enter");
    await page.locator(".ag-cell-focus", { hasText: "204" }).waitFor();
    await cell(page, "S200").waitFor();
    for (const key of ["Space", "ArrowRight", "ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    await page.locator(".ag-popup-editor textarea").fill("Typed by hand");
    await page.keyboard.press("Enter");
    await cell(page, "Typed by hand edited").waitFor();
    await page.reload();
    await see(page, "300 rows, 1 chosen");
    await cell(page, "Typed by hand edited").waitFor();

    await field(page, "Search").fill("JUG creme");
    await see(page, "1 row, 1 chosen");
    await click(page, "Choose all 1");
    await click(page, "Redo");
    await field(page, "Note").fill("Use {no} brand.");
    await send(page, 1);
    const noted = answerFor("Title for Crème jug\n\nUse {no} brand.");
    await cell(page, noted.slice(-10)).waitFor();
    await click(page, /^Open row/);
    await page.getByText("History (1)").click();
    await expectAccessible(page);
    await click(page, "Restore this");
    await see(page.getByRole("dialog"), "restored");
    await page.keyboard.press("Escape");

    await field(page, "Search").fill("by hand");
    await cell(page, "Typed by hand edited").waitFor();
    await click(page, /^Open row/);
    await page.getByText("Edit", { exact: true }).click();
    await page.getByRole("dialog").getByRole("textbox").fill("Typed by hand again");
    await server.ok("PUT", `/v1/jobs/${id}/cell`, { index: 200, step: "result", value: "A colleague's, by hand" });
    await click(page, "Save the edit");
    await see(page, "The cell has been given another value meanwhile.");
    await click(page, "Save the edit");
    await page.getByText("History (3)").waitFor();
    await page.keyboard.press("Escape");

    await field(page, "Search").fill("s29");
    await click(page, "Choose all 11");
    await click(page, "Approve");
    await click(page, "Approve them");
    await see(page, "11 cells approved.");
    const results = csvOf({
      bytes: Buffer.from(await (await server.send(`/v1/jobs/${id}/outputs/results.csv`)).text()),
    });
    expect([results[200]?.result, results[250]?.result]).toEqual([
      "Typed by hand again",
      answerFor("Title for Crème jug"),
    ]);
    expect([simulator.bill().requests, (await server.job(id)).pins]).toMatchObject([
      302,
      { edited: 1, approved: 11, restored: 1 },
    ]);

    await page.locator(".ag-cell.made").first().dblclick();
    await page.locator(".ag-popup-editor textarea").fill("Half typed");
    await server.ok("PUT", `/v1/jobs/${id}/input?name=b.csv`, catalog(301));
    await server.ok("POST", `/v1/jobs/${id}/start`, { yes: true });
    await see(page, /was not changed\. .* You typed: Half typed$/);

    await server.until(id, { state: "finished" });
    await tab(page, "Source");
    await upload(page, "Upload a new file", "c.csv", "Code,Name\nA,mug\n");
    await see(page, /^There is no column "SKU".* Choose another key\.$/);
  });

  test("spends only on the plan that it shows, in two tabs and through a cancel", async () => {
    let runMs = 0;
    const { server, simulator } = await service([], { runMs: () => runMs });
    const { id } = await server.finish({ ...STEP, key: "SKU", rows: products(12) });
    const page = await openJob(server.url, id);
    await changePrompt(page, "result", "Name for {{Name}}");
    await page.getByLabel("Choose row 1", { exact: true }).click();
    await click(page, "Redo");
    await see(page, /^A redo would not use the draft/);

    await click(page, "Apply changes");
    await see(page, "12 finished results");
    await server.ok("PUT", `/v1/jobs/${id}/definition`, { ...STEP, key: "SKU", prompt: "Other {{Name}}" });
    await click(page, "Send 12 requests");
    await see(page, /^The job has been edited elsewhere/);
    await click(page, "Close");
    await page.reload();

    runMs = 3_600_000;
    await click(page, "Apply changes");
    await see(page, "Other {{Name}}");
    await send(page, 12, "Running");
    await eventually(async () => expect((await server.job(id)).batches.accepted).toBe(1));
    await click(page, "Cancel job");
    await click(page, "Stop the job");
    await click(page, "Go back to the earlier steps");
    await send(page, 0);
    await cell(page, answerFor("Title for Product 3")).waitFor();

    await changePrompt(page, "result", "Third {{Name}}");
    await click(page, "Try 5 rows");
    await field(page, "Answer at once, usually at twice the price").uncheck();
    await send(page, 5, "Running");
    await eventually(async () => expect((await server.job(id)).batches.accepted).toBe(1));
    await click(page, "Stop");
    runMs = 0;
    await click(page, "Try again");
    await send(page, 5, "Sample done");
    await click(page, "Done");
    await changePrompt(page, "result", "Fourth {{Name}}");
    await page.getByRole("button", { name: "See the outdated sample" }).waitFor();
    await click(page, "Apply changes");
    await page.getByLabel(/^Keep the results that are done/).check();
    await send(page, 0);
    await cell(page, answerFor("Title for Product 3")).waitFor();
    expect(simulator.bill().requests).toBe(17);
  });

  test("names the next step of a pause, and a failed pilot's retry shows all that it sends", async () => {
    const { server, shop, simulator } = await service();
    simulator.inject("row_invalid", { times: 20 });
    const id = await server.create({ ...STEP, rows: products(1200), budget_usd: 5 });
    await server.ok("POST", `/v1/jobs/${id}/start`);
    const page = await openJob(server.url, id);
    await page.getByRole("button", { name: "Go on regardless" }).waitFor();
    expect(await page.locator("main").innerText()).not.toMatch(/--|set to false/);
    await expectAccessible(page);
    await click(page, "Retry failed");
    await page.getByRole("button", { name: "Send 1,200 requests" }).waitFor();
    await click(page, "Close");

    server.child.kill("SIGKILL");
    await see(page, /cannot be reached/);
    delete shop.environment.ANTHROPIC_API_KEY;
    await startServer(shop, "--port", new URL(server.url).port);
    await page.goto(`${server.url}/#key=wrong`);
    await see(page, "The key in that link is not this server's.");
    await page.goto(`${server.url}/#/jobs/${id}`);
    await page.reload();
    await click(page, /^Edit the step result/);
    await field(page, "Provider").selectOption("anthropic");
    await see(page, /ANTHROPIC_API_KEY is not set/);
    await click(page, "Throw away");

    await click(page, /^Edit the step result/);
    await click(page, "Compare variants");
    await field(page, "Other models").fill("gpt-6-sol");
    await click(page, "See the plan");
    await click(page, /^Send \d+ requests$/);
    await page.getByRole("button", { name: "Use B" }).waitFor();
    await expectAccessible(page);
    await click(page, "Use B");
    await see(page, "Draft.");
    expect((await server.ok("GET", `/v1/jobs/${id}/definition`)).steps.result.model).toBe("gpt-6-sol");
  });

  test("takes a shop's link to an import file, a feed, pictures and a schedule, on a phone in the dark", async () => {
    const { server, simulator } = await service([PRIVATE]);
    const site = await receiver();
    const line = (nth: number) =>
      `mug-${nth},Mug ${"ABC"[nth]},<p>A mug</p>,Acme,S${nth},9.00,${nth ? `https://cdn.example/photo/${nth}` : ""}\n`;
    site.answer = () => [
      200,
      `Handle,Title,Body (HTML),Vendor,Variant SKU,Variant Price,Image Src\n${[0, 1, 2].map(line).join("")}`,
    ];
    const page = await open(`${server.url}/#key=${KEY}`, {
      viewport: { width: 375, height: 740 },
      colorScheme: "dark",
    });
    const photo = Buffer.from(imageFor("photo", { format: "png", width: 64, height: 64 }));
    await page.route("https://cdn.example/**", (route) => route.fulfill({ body: photo, contentType: "image/png" }));
    await page.getByRole("main").getByRole("link", { name: "New job" }).click();
    await field(page, "Or a link").fill(`${site.url}/products.csv`);
    await click(page, "Use the link");
    await page.getByRole("button", { name: /^Edit the step copy/ }).waitFor();

    await click(page, "Add a step");
    await field(page, "Step name").fill("photo");
    await click(page, "Picture");
    await field(page, "Prompt").fill("{{Title}} on a table");
    await click(page, "Image Src");
    expect(await field(page, "Picture to show the model").inputValue()).toBe("{{Image Src}}");
    await expectAccessible(page);
    await saveStep(page);
    await tab(page, "Outputs");
    await click(page, "Add a feed or import file");
    await see(page, /^Put your shop's own address/);
    await expectAccessible(page);
    await field(page, "Only rows with something in").fill("");
    await saveStep(page);
    await tab(page, "Source");
    await field(page, "Read the link again").selectOption("Every Monday");
    await field(page, "Monthly budget").fill("30");
    await click(page, "Save the schedule");
    await see(page, /^Next: /);
    await click(page, "Run every row");
    await page.getByLabel(/^Skip these rows/).check();
    await click(page, /^Send \d+ requests$/);
    await see(page, "Finished");

    await tab(page, "Outputs");
    await see(page, "It lists 2 products.");
    await page.getByText("1 product left out").click();
    await expectAccessible(page);
    expect(await (await fetch(await field(page, "Link of feed.tsv").inputValue())).text()).toContain("S2\t");
    const imported = csvOf(await downloaded(page, page.getByRole("button", { name: "Download import.csv" })));
    expect(imported.map(({ Handle, Title }) => [Handle, Title?.startsWith("Reply to")])).toEqual(
      [1, 2].map((nth) => [`mug-${nth}`, true]),
    );
    const zip = await downloaded(page, page.getByRole("link", { name: "Pictures" }));
    expect([...new Set(zip.bytes.toString("latin1").match(/photo\/S\d\.png/g))]).toHaveLength(2);

    await tab(page, "Table");
    await field(page, "Load source pictures").check();
    await expectAccessible(page);
    await click(page, "Open row 3");
    await eventually(async () =>
      expect(
        await page.getByRole("img", { name: "Source" }).evaluate((image: HTMLImageElement) => image.naturalWidth),
      ).toBe(64),
    );
    await expectAccessible(page);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
    const { jobs } = await server.ok("GET", "/v1/jobs");
    expect([jobs[0], simulator.bill().billedTwice]).toMatchObject([
      { schedule: "0 6 * * 1", monthly_budget_usd: 30, has_budget: false },
      0,
    ]);

    const { id } = jobs[0];
    await server.ok("POST", `/v1/jobs/${id}/refresh`, { budget_usd: 50, skip_invalid: true });
    await eventually(async () => expect(await server.job(id)).toMatchObject({ state: "finished", has_budget: true }));
    await page.goto(`${server.url}/#/jobs/${id}/source`);
    await page.reload();
    await field(page, "Monthly budget").fill("40");
    await click(page, "Save the schedule");
    await page.getByRole("region", { name: "Plan" }).waitFor();
    expect(await server.job(id)).toMatchObject({ monthly_budget_usd: 30, has_budget: true });
    await send(page, 0);
    await eventually(async () =>
      expect(await server.job(id)).toMatchObject({ monthly_budget_usd: 40, has_budget: false }),
    );
  });

  test("opens on the simulator with no key, and shows the demo's pictures", async () => {
    const demo = startRowmill(["demo", "--ui", "--json"], scratch());
    const page = await open(JSON.parse((await once(demo.child.stdout, "data"))[0]).sign_in_url, {
      viewport: { width: 1700, height: 800 },
    });
    await see(page, "Simulator");
    await expectAccessible(page);
    await page.getByRole("link", { name: /Sample catalog/ }).click();
    const image = page.getByRole("img", { name: "photo of row 2", exact: true });
    await eventually(async () =>
      expect(await image.evaluate((element: HTMLImageElement) => element.naturalWidth)).toBe(1024),
    );
    await expectAccessible(page);
    demo.child.kill("SIGINT");
    expect((await demo.ended).code).toBe(0);
  });
});
