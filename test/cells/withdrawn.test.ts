import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openResults } from "../../src/cells/open-results.ts";
import { Selections } from "../../src/cells/selections.ts";
import type { JobRecord } from "../../src/ledger/jobs/job-record.ts";
import { findJob } from "../../src/ledger/jobs/jobs.ts";
import { openLedger } from "../../src/ledger/open-ledger.ts";
import { mill } from "../support/mill.ts";

test("each row of a sample withdraws its own rejected answer", async () => {
  const site = await mill({ rows: 10, step: { checks: [{ max_length: 3 }] } });
  const { job } = await site.run({ sample: 5 });
  const ledger = await openLedger(join(site.folder, ".rowmill"), {});
  onTestFinished(() => ledger.close());
  const { setup } = (await findJob(ledger.db, job)) as JobRecord;
  const results = await openResults(ledger, job, await new Selections(ledger).of(setup));

  const rows = await results.rowsAt([0, 1, 2, 3, 4]);
  const forms = await results.withdrawn(rows);
  expect(forms.map(([form]) => /Product \d+/.exec(form?.results[0]?.text ?? "")?.[0])).toEqual(
    rows.map(({ cells }) => cells[1]),
  );
});
