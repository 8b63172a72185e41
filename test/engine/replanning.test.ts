import { readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type RunOptions, run } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { mill } from "../support/mill.ts";

/** Whether the run read the rows again. */
async function plans(start: (options: RunOptions) => Promise<unknown>): Promise<boolean> {
  const phases = new Set<string>();
  await start({ onProgress: ({ phase }) => phases.add(phase) });
  return phases.has("checking");
}

test("files that are saved again with the same bytes are not planned again, and the output stands", async () => {
  const { folder, job, options, save, simulator } = await mill();
  const [jobFile, out] = [join(folder, "job.yaml"), join(folder, "out.csv")];
  save(JSON.stringify({ ...job, outputs: [{ path: "out.csv" }] }), "job.yaml");
  const start = (more: RunOptions) => run(jobFile, { ...options, ...more });
  expect(await plans(start)).toBe(true);
  const written = statSync(out).ino;

  for (const name of ["catalog.csv", "job.yaml"]) {
    save(readFileSync(join(folder, name), "utf8"), "copy");
    renameSync(join(folder, "copy"), join(folder, name));
  }
  expect(await plans(start)).toBe(false);
  expect(statSync(out).ino).toBe(written);
  expect(simulator.bill().requests).toBe(10);
});

test("an edit that keeps the file's size and time is planned", async () => {
  const { folder, run, rows, save, simulator } = await mill();
  const path = join(folder, "catalog.csv");
  await run();
  const [text, { mtime }] = [readFileSync(path, "utf8"), statSync(path)];
  save(text.replace("Product 3", "Produkt 3"));
  utimesSync(path, mtime, mtime);

  await run();
  expect((await rows()).map(({ result }) => result)).toContain(answerFor("Say Produkt 3."));
  expect(simulator.bill().requests).toBe(11);
});

test("a plan is not kept for a file that changed while it was read", async () => {
  const { folder, run, rows, save } = await mill();
  const text = readFileSync(join(folder, "catalog.csv"), "utf8");
  const edited = text.replace("Product 3", "Produkt 3");
  await run({ onProgress: ({ phase }) => phase === "checking" && save(edited) });

  // Whichever of the two the digest was taken from, it must not vouch for this one or that.
  save(text);
  expect(await plans(run)).toBe(true);
  save(edited);
  await run();
  expect((await rows()).map(({ result }) => result)).toContain(answerFor("Say Produkt 3."));
});

test("a row that was skipped for its image runs once the image is there, or is mended", async () => {
  const { folder, run, save } = await mill({ step: { images: "{{Photo}}" } });
  save("SKU,Name,Photo\na,Lamp,lamp.png\nb,Tray,tray.png\nc,Sofa,sofa.png\n");
  writeFileSync(join(folder, "lamp.png"), imageFor("lamp"));
  writeFileSync(join(folder, "sofa.png"), "half a download");
  expect((await run({ skipInvalid: true })).counts).toMatchObject({ done: 1, invalid: 2 });
  expect(await plans((more) => run({ ...more, skipInvalid: true }))).toBe(false);

  writeFileSync(join(folder, "tray.png"), imageFor("tray"));
  expect((await run({ skipInvalid: true })).counts).toMatchObject({ done: 2, invalid: 1 });
  writeFileSync(join(folder, "sofa.png"), imageFor("sofa"));
  expect((await run({ skipInvalid: true })).counts).toMatchObject({ done: 3, invalid: 0 });
});

test("a row whose image is a link is redone when the link points elsewhere", async () => {
  const { folder, run, save, simulator } = await mill({ step: { images: "{{Photo}}" } });
  save("SKU,Name,Photo\na,Lamp,current.png\n");
  for (const name of ["old", "new"]) writeFileSync(join(folder, `${name}.png`), imageFor(name));
  symlinkSync("old.png", join(folder, "current.png"));
  await run();

  rmSync(join(folder, "current.png"));
  symlinkSync("new.png", join(folder, "current.png"));
  await run();
  expect(simulator.bill().requests).toBe(2);
});
