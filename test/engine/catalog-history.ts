import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as rowmill from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { csvOf } from "../edits/editor.ts";
import { TEXT_STEPS } from "../support/providers.ts";
import { historyWorld } from "./history-world.ts";

const PROVIDERS = ["openai", "azure", "anthropic", "gemini"] as const;
const VERBS = ["Say", "Shout", "Sing"];
const [SIZES, LANGUAGES] = [
  ["S", "M", "L"],
  ["de", "fr", "nl"],
];
/** Long enough to be chosen in two rounds. */
const CATEGORIES = Array.from({ length: 400 }, (_, nth) => `Room ${nth % 20} > Furniture of the kind ${nth}`);

type Row = Record<string, string>;
interface Product {
  handle: string;
  /** What steps must read. */
  title: string;
  /** What the shop has in its place, once it has imported a result. */
  imported?: string;
  sizes: string[];
  isListed: boolean;
  edit?: string;
  /** By title, each copy that it has had. */
  copies: Map<string, Set<string>>;
}

/**
 * Plays some weeks of a shop's catalog, whose job has groups, a list to choose from, pictures and a step for each
 * language. The shop imports the copy, a person edits it, and its prompt changes with and without `keepDone`.
 */
export async function playCatalogHistory(seed: number) {
  const world = await historyWorld(seed);
  const { random, below, pick, folder, simulator, options } = world;
  const met = { weeks: 0, crashes: 0, imports: 0, edits: 0, keptCells: 0, returns: 0 };
  const text = { ...TEXT_STEPS[pick(PROVIDERS)], limits: { max_rows: 3 + below(6) } };
  const ofCategory = pick([{ group_by: "Handle" }, { share_identical: true }, {}]);
  const key = pick(["SKU", "SKU", undefined]);
  const log = [JSON.stringify({ text, ofCategory, key })];
  const products: Product[] = [];
  let [verb, languages, retries] = ["Say", ["de"], 0];
  /** As the last week ended. */
  let before = { verb, rows: [] as Row[], titles: new Map<string, string>() };

  const job = (): rowmill.Job => ({
    name: "shop",
    input: "shop.csv",
    key,
    steps: {
      category: { ...text, ...ofCategory, prompt: "File {{Title}}", choose_from: CATEGORIES },
      copy: { ...text, group_by: "Handle", prompt: `${verb} {{Title}} in {{category}}` },
      photo: { kind: "image", model: "gpt-image-2.5-flare", group_by: "Handle", prompt: "Draw {{copy}}" },
      alt: { ...text, prompt: "Describe {{SKU}}", images: "{{photo}}" },
      local: { ...text, for_each: { lang: languages }, prompt: "Into {{lang}}, size {{Size}}: {{copy}}" },
    },
  });
  const listed = () => products.filter(({ isListed }) => isListed);
  const rowsOf = (rows: Row[], { handle }: Product) => rows.filter(({ Handle }) => Handle === handle);
  const someOf = <T>(all: T[]) => all.filter((_, nth) => nth === 0 || below(2));

  function addProduct() {
    const handle = `h${products.length}`;
    products.push({ handle, title: `${handle} oak`, sizes: someOf(SIZES), isListed: true, copies: new Map() });
  }

  const fileChanges = {
    add: addProduct,
    retitle(product: Product) {
      Object.assign(product, { title: `${product.handle} ${pick(["oak", "ash", "elm"])}`, imported: undefined });
    },
    resize(product: Product) {
      product.sizes = someOf(SIZES.toSorted(() => random() - 0.5));
    },
    delist(product: Product) {
      product.isListed = !product.isListed || listed().length === 1;
      if (product.isListed) met.returns++;
    },
  };

  function changeFile() {
    const [name, product] = [pick(Object.keys(fileChanges)) as keyof typeof fileChanges, pick(products)];
    fileChanges[name](product);
    log.push(`${name} ${product.handle}`);
  }

  function writeFile() {
    const rows = listed().flatMap(({ handle, title, imported, sizes }) =>
      sizes.map((Size) => ({ SKU: `${handle}-${Size}`, Handle: handle, Title: imported ?? title, Size })),
    );
    if (below(2)) rows.sort(() => random() - 0.5);
    log.push(...rows.map((row) => `    ${Object.values(row)}`));
    writeFileSync(join(folder, "shop.csv"), csvOf(rows.map((row) => ({ ...row, Stock: `${below(3)}` }))));
  }

  async function drive(command: "run" | "retry", flags: rowmill.RetryOptions, mayCrash: boolean) {
    const status = await world.attempt(
      () => (command === "run" ? rowmill.run : rowmill.retry)(job(), { ...options, ...flags }),
      mayCrash,
    );
    log.push(`${command} ${JSON.stringify(flags)}: ${status ? `${status.state} ${status.reason}` : "crashed"}`);
    if (!status) met.crashes++;
    return status;
  }

  async function finish(flags: rowmill.RunOptions) {
    while (below(2)) await drive("run", { ...flags, wait: below(2) === 0 }, true);
    let status = await drive("run", flags, false);
    for (let round = 0; status?.state !== "finished" || status.counts.failed > 0; round++, retries++) {
      assert(round < 8, "The job does not finish");
      status = await drive("retry", { resendUnknown: world.isUnprovable(status) }, false);
    }
  }

  function checkProduct(product: Product, rows: Row[], keepDone: boolean, billedBefore: Map<string, number>) {
    const { handle, title, edit, copies } = product;
    const [{ copy = "", category = "", photo = "" } = {}] = rows;
    const earlier = rowsOf(before.rows, product);
    const isSame = before.titles.get(handle) === title;
    const isFresh = copy.startsWith(answerFor(`${verb} ${title} in ${category}`));
    assert(CATEGORIES.includes(category) && photo, `${handle} has the category "${category}" and photo "${photo}"`);
    if (edit) assert.equal(copy, edit, `The edit of ${handle} is lost`);
    else if (isSame && (keepDone || verb === before.verb)) assert.equal(copy, earlier[0]?.copy, `${handle} changed`);
    // A product that comes back, or changes back, may have a value that was once kept.
    else assert(isFresh || (!isSame && copies.get(title)?.has(copy)), `${handle} holds "${copy}"`);
    if (!edit && !isFresh) met.keptCells++;
    copies.set(title, (copies.get(title) ?? new Set<string>()).add(copy));
    if (copy === earlier[0]?.copy) assert.equal(photo, earlier[0].photo, `The photo of ${handle} changed`);

    assert.deepEqual(rows.map(({ Size }) => Size).sort(), product.sizes.toSorted());
    for (const row of rows) {
      assert.deepEqual([row.copy, row.photo, row.category], [copy, photo, category], `${row.SKU} is not as its group`);
      const was = earlier.find(({ SKU }) => SKU === row.SKU);
      if (was?.photo === photo) assert.equal(row.alt, was.alt, `The alt text of ${row.SKU} changed`);
      else assert(row.alt && row.alt !== was?.alt, `The alt text of ${row.SKU} is not of its photo`);
      for (const lang of languages) {
        const local = row[`local_${lang}`];
        assert(local?.startsWith(answerFor(`Into ${lang}, size ${row.Size}: ${copy}`)), `${row.SKU} holds "${local}"`);
      }
    }
    const filing = `File ${title}`;
    if (isSame && rows.every((row) => earlier.some(({ SKU }) => SKU === row.SKU)))
      assert.equal(simulator.timesBilled(filing), billedBefore.get(filing), `${handle} was filed again`);
  }

  async function week() {
    const billedBefore = new Map(simulator.billedPrompts());
    if (met.weeks++ > 0) {
      for (const product of listed().filter(() => below(3) === 0)) {
        product.imported = rowsOf(before.rows, product)[0]?.copy;
        met.imports++;
      }
      for (let changes = below(4); changes > 0; changes--) changeFile();
      if (below(3) === 0) verb = pick(VERBS);
      if (below(4) === 0) languages = someOf(LANGUAGES.toSorted(() => random() - 0.5));
    }
    const keepDone = verb !== before.verb && below(2) === 0;
    log.push(`week ${met.weeks}: ${verb} ${languages}`);
    writeFile();
    await finish({ keepDone });

    const rows: Row[] = [];
    for await (const { cells } of rowmill.results(job(), options)) rows.push(cells as Row);
    for (const product of listed()) checkProduct(product, rowsOf(rows, product), keepDone, billedBefore);
    for (const [prompt, times] of simulator.billedPrompts()) {
      assert(!/^\w+ (Reply|Mine)/.test(prompt) || prompt.startsWith("Draw"), `Its own output was read: "${prompt}"`);
      // These two differ in what is sent beside the prompt.
      assert(/^(File|Describe)/.test(prompt) || times <= 1 + retries, `"${prompt}" was billed ${times} times`);
    }
    before = { verb, rows, titles: new Map(listed().map(({ handle, title }) => [handle, title])) };
    if (below(3) === 0) await edit(pick(listed()));
  }

  async function edit(product: Product) {
    product.edit = `Mine ${met.edits++}`;
    log.push(`edit ${product.handle} to ${product.edit}`);
    const path = join(folder, "edited.csv");
    writeFileSync(path, csvOf([{ ...pick(rowsOf(before.rows, product)), copy: product.edit }]));
    assert.equal((await rowmill.importEdits(job(), path, options)).cells, 1);
  }

  try {
    for (let count = 2 + below(3); count > 0; count--) addProduct();
    for (let weeks = 3 + below(3); weeks > 0; weeks--) await week();
    return { ...met, faults: world.faultCount() };
  } catch (cause) {
    throw world.broken(`Catalog history ${seed}`, log, cause);
  } finally {
    await world.close();
  }
}
