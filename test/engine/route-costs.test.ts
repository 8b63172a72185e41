import { expect, test } from "vitest";
import { priceOf } from "../../src/cost/prices.ts";
import { RouteCosts } from "../../src/cost/route-costs.ts";
import { NOT_MEASURED } from "../../src/ledger/batches/totals.ts";
import type { Route } from "../../src/plan/plan.ts";
import { Field, RECORD_WORDS, RequestTable } from "../../src/plan/requests/request-table.ts";

test("a request's reserve does not depend on which requests were priced before it", async () => {
  const lane = { provider: "openai", host: "", model: "gpt-6-luna", endpoint: "/v1/responses" };
  const route = { lane, tokensPerByte: 0.25, price: await priceOf({}, lane) } as Route;
  const requests = new RequestTable();
  // A plain request, and then one that differs from it in one field, for each field.
  for (const field of Object.values(Field)) {
    const records = new Uint32Array(2 * RECORD_WORDS);
    for (const at of [0, RECORD_WORDS]) [records[at + Field.textBytes], records[at + Field.items]] = [500, 1];
    records[RECORD_WORDS + field] = 255;
    requests.append(records);
  }
  const costs = () => new RouteCosts(route, requests, { mode: "batch", unspentMicroUsd: undefined }, NOT_MEASURED, 0);
  const shared = costs();
  const alone = Array.from({ length: requests.length }, (_, position) => costs().reserveMicroUsd(position));

  expect(alone.map((_, position) => shared.reserveMicroUsd(position))).toEqual(alone);
  expect(new Set(alone).size).toBe(6);
});
