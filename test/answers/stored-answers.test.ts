import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ShortLineReader } from "../../src/answers/short-lines.ts";
import { BlobRanges } from "../../src/blobs/blob-ranges.ts";
import { FolderBlobs } from "../../src/blobs/folder-blobs.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { embeddingFor } from "../../src/simulator/answers/embedding-for.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { mill } from "../support/mill.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";

test("result lines come out as the provider sent them, though they are stored in a fraction of the room", async () => {
  const inputs = ['a "quoted" \\ word', "crème 🍵", "two\nlines", "\0 and \u2028"];
  const requests = Array.from({ length: 3000 }, (_, n) => ({
    custom_id: `own-${n}`,
    method: "POST",
    url: "/v1/responses",
    // One in 50 is cut short, and so has a line of another shape.
    body: { model: "gpt-6-luna", input: `${n} ${inputs[n % 4]}`, ...(n % 50 === 0 && { max_output_tokens: 16 }) },
  }));
  const { rowmill, read, folder, simulator, environment } = await workshop({
    "in.jsonl": requests.map((request) => JSON.stringify(request)).join("\n"),
  });
  simulator.inject("breaks_check", { match: "01 crème", text: 'A "long"\nanswer. '.repeat(40), times: Infinity });
  await rowmill("run", "in.jsonl", "--out", "out.jsonl", "--yes", "--no-pilot", ...QUICK);

  const get = (path: string) =>
    fetch(environment.OPENAI_BASE_URL + path, { headers: { authorization: `Bearer ${environment.OPENAI_API_KEY}` } });
  const batch = (await (await get(`/batches/${simulator.bill().batches[0]?.id}`)).json()) as { output_file_id: string };
  const sent = await (await get(`/files/${batch.output_file_id}/content`)).text();
  const parsed = (lines: string) =>
    lines
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  const truncated = expect.objectContaining({ code: "truncated" });
  const garbled = expect.objectContaining({ code: "garbled" });
  const errorOf = (n: number) => (n % 50 === 0 ? truncated : n % 4 === 3 ? garbled : null);
  const expected = parsed(sent)
    .sort((a, b) => a.custom_id.localeCompare(b.custom_id))
    .map((line, n) => ({ ...line, custom_id: `own-${n}`, error: errorOf(n) }));
  expect(expected).toHaveLength(3000);
  expect(parsed(read("out.jsonl"))).toEqual(expected);

  const answers = join(folder, ".rowmill/blobs/answers");
  const stored = readdirSync(answers).reduce((sum, name) => sum + statSync(join(answers, name)).size, 0);
  expect(stored).toBeLessThan(sent.length / 2);
});

test.each(["openai", "anthropic", "gemini"] as const)(
  "a long answer of %s is stored once, and read back whole",
  async (provider) => {
    const { run, rows, simulator, folder } = await mill({ provider, rows: 1500 });
    const text = 'Crème "🍵" \\ and a\nline. '.repeat(100);
    simulator.inject("line_repeated", { match: "77", times: Infinity });
    simulator.inject("breaks_check", { match: "5.", text: `${text}\ud83c.`, times: Infinity });
    simulator.inject("breaks_check", { text: `${text}End.`, times: 1200 });
    await run({ pilot: false });

    const endings = (await rows()).map(({ Name, result }) => result?.replace(answerFor(`Say ${Name}.`), ""));
    const counts = ["", ` ${text}\ufffd.`, ` ${text}End.`].map((end) => endings.filter((each) => each === end).length);
    expect(counts).toEqual([151, 149, 1200]);
    const answers = join(folder, ".rowmill/blobs/answers");
    const stored = readdirSync(answers).map((name) => readFileSync(join(answers, name), "latin1"));
    // The lines that come before their shape is known are stored whole, beside their values.
    expect(stored.join().split("End.").length).toBeLessThan(1200 * 1.5);
  },
);

test("a stored short line is read with its frame, and a whole one as it is", async () => {
  const blobs = new FolderBlobs(scratch());
  const [before, frame] = ["{}", '{"é":"\0","n":\0}'];
  await blobs.put("answers", Buffer.from(before + frame));
  const ranges = new BlobRanges(blobs);
  const reader = new ShortLineReader(ranges, "answers");
  expect(await reader.whole(["", "98", "16", "", "7"].join("\0"), 100)).toBe('{"é":"","n":7}');
  expect(await reader.whole('{"n":8}', 200)).toBe('{"n":8}');
  ranges.close();
});

test("each row of a reordered file gets its own answer, from whichever batch has it", async () => {
  const { run, rows, save, simulator } = await mill({ rows: 1000, step: { limits: { max_rows: 10 } } });
  await run();
  const [header, ...lines] = catalog(1000).trimEnd().split("\n");
  save([header, ...lines.map((_, n) => lines[(n * 377) % 1000])].join("\n"));
  await run();

  const all = await rows();
  expect(all.map(({ SKU }) => SKU)).toEqual(lines.map((_, n) => `S${(n * 377) % 1000}`));
  expect(all.map(({ result }) => result)).toEqual(all.map(({ Name }) => answerFor(`Say ${Name}.`)));
  expect(simulator.bill().requests).toBe(1000);
});

test("answers too large to be read together still reach their own rows", async () => {
  const step = { kind: "embedding", model: "text-embedding-3-small", params: {}, limits: { max_rows: 70 } } as const;
  const { run, rows } = await mill({ rows: 150, step });
  await run();
  const vectors = Array.from({ length: 150 }, (_, n) => JSON.stringify(embeddingFor(`Say Product ${n}.`)));
  expect((await rows()).map(({ result }) => JSON.stringify(result))).toEqual(vectors);
});

test("images that are decoded on both threads, in buffers that are used again, each reach their own row", async () => {
  const { rowmill, readCsv, folder } = await workshop({ "catalog.csv": catalog(300) }, { imageBytes: 600_000 });
  const step = ["--kind", "image", "--model", "gpt-image-2.5-flare", "--prompt", "{{Name}}"];
  expect((await rowmill("run", "catalog.csv", ...step, "--yes", ...QUICK)).code).toBe(0);
  const isOwn = ({ Name = "", result = "" }) =>
    readFileSync(join(folder, result)).equals(imageFor(Name, { bytes: 600_000 }));
  expect(readCsv("catalog.out.csv").filter(isOwn)).toHaveLength(300);
});
