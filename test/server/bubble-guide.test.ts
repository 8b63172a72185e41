import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SAMPLE_JOB } from "../../src/server/api/job-reply.ts";
import { problemsPageSchema, rowsPageSchema } from "../../src/server/api/row-replies.ts";
import { eventually, KEY, PRIVATE, receiver, service, shapeExpected, shapeOf } from "./harness.ts";

const SECTIONS = readFileSync("docs/bubble.md", "utf8").split(/^## /m);
const sampleIn = (section = "") => JSON.parse(/```json\n(.*?)```/s.exec(section)?.[1] ?? "null");
const sampleOf = (title: string) => sampleIn(SECTIONS.find((section) => section.startsWith(title)));

test("each cURL line of the Bubble guide works, and its sample has the reply's keys and types", async () => {
  const { server } = await service([PRIVATE]);
  const app = await receiver();
  const calls = SECTIONS.flatMap((section) => {
    const [line] = /^curl .*$/m.exec(section) ?? [];
    return line && !line.includes("/refresh")
      ? { line, sample: section.includes("Replies with [the job]") ? sampleOf("The job") : sampleIn(section) }
      : [];
  });
  expect(calls).toHaveLength(10);

  let id = "";
  for (const { line, sample } of calls) {
    const filled = line
      .replace("https://rowmill.example.com", server.url)
      .replace("https://APP.bubbleapps.io", app.url)
      .replace("API_KEY", KEY)
      .replace("JOB_ID", id);
    const [, method = "GET", url = "", flags = "", body] =
      /^curl (?:-X (\w+) )?'([^']+)'((?: -H '[^']+')+)(?: -d '([^']+)')?$/.exec(filled) ?? [];
    const headers = [...flags.matchAll(/'([^:]+): ([^']+)'/g)].map(
      ([, name, value]) => [name, value] as [string, string],
    );
    const response = await fetch(url, { method, headers, body });
    const reply = JSON.parse(await response.text());
    expect([line, response.status, shapeOf(reply)]).toEqual([line, 200, shapeExpected(sample, reply)]);
    id ||= reply.id;
    if (url.endsWith("/start")) await server.until(id, { state: "finished", counts: { done: 2 } });
  }
  await eventually(() =>
    expect(app.events().map(({ type }) => type)).toEqual(expect.arrayContaining(["job.finished", "job.sample"])),
  );
});

test("the guide's image catalog runs as it is written", async () => {
  const { server, simulator } = await service(["--allow-bubble", "product"], { things: 14 });
  const [, body] = /-d '(\{\n.*?)'/s.exec(SECTIONS.join()) ?? [];
  const [, path = ""] = /^curl -X POST '.*?(\/v1\/\S*refresh)'/m.exec(SECTIONS.join()) ?? [];
  const { id } = await server.ok("POST", "/v1/jobs", body);
  await server.ok("POST", path.replace("JOB_ID", id));
  await server.until(id, { state: "finished", written_back: { written: 14 } });
  const picture = await fetch(String(simulator.bubble.things("product")[13]?.["AI picture"]));
  expect(picture.headers.get("content-type")).toBe("image/png");
});

test("the guide's samples fill every field, even those that a plain job leaves empty", () => {
  expect(sampleOf("The job")).toEqual(SAMPLE_JOB);
  expect(rowsPageSchema.parse(sampleOf("Read the results"))).toEqual(sampleOf("Read the results"));
  expect(problemsPageSchema.parse(sampleOf("List its problems"))).toEqual(sampleOf("List its problems"));
  expect(JSON.stringify(SECTIONS.map(sampleIn).filter(Boolean))).not.toMatch(/:(?:""|\[\]|null)/);
});
