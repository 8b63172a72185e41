import { expect, test } from "vitest";
import { SmallServer } from "../../src/engine/live/small-server.ts";
import { seededRandom } from "../../src/simulator/random.ts";

test.each([1, 4, 32])("a server that works on %i calls at once is kept busy, and not flooded", (slots) => {
  const random = seededRandom(slots);
  const server = new SmallServer();
  const levels = Array.from({ length: 5000 }, () => {
    const { atOnce } = server;
    server.observe((500 + 1000 * random()) * Math.max(1, atOnce / slots), atOnce);
    return atOnce;
  }).sort((a, b) => a - b);
  expect(levels[2500]).toBe(slots);
  expect(levels.at(-1)).toBeLessThanOrEqual(8 * slots);
});
