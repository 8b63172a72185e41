import { parse } from "yaml";
import { openOptionsOf } from "../../connectors/sources/open-rows.ts";
import type { Job } from "../../definition/job-schema.ts";
import { jobText, USUAL_MODEL } from "../../init/job-text.ts";
import { recogniseShop } from "../../init/recognise-shop.ts";
import { surveyTable } from "../../init/survey-table.ts";
import { latestEdition } from "../../jobs/drafts/drafts.ts";
import type { AnyJob } from "../../ledger/jobs/job-record.ts";
import type { FileSurvey } from "../api/row-replies.ts";
import type { Service } from "../service.ts";
import { resolvedEdition, withEditionTable } from "./edition-table.ts";

/** What `init` would make of a served job's latest rows. */
export async function surveyOf(service: Service, job: AnyJob): Promise<FileSurvey> {
  const options = openOptionsOf(await resolvedEdition(service, latestEdition(job)));
  // With nothing to go by, a run would read the first sheet that has a table, which may be the instructions.
  if (options.sheet === undefined && options.expectedColumns?.length === 0) {
    options.sheet = await withEditionTable(service, job, options, async ({ sheets, chunks }) => {
      for await (const _ of chunks) break;
      return sheets?.[0];
    });
  }
  return withEditionTable(service, job, options, async (table) => {
    const { rows, columns, keys } = await surveyTable(table);
    const shop = recogniseShop(columns, keys[0]);
    const paths = {
      input: "rows",
      output: "results.csv",
      feed: "feed.tsv",
      metaFeed: "meta.csv",
      importFile: "import.csv",
    };
    const text = jobText({ ...paths, reading: {}, model: USUAL_MODEL, key: keys[0], columns: table.columns, shop });
    function definitionIn(yaml: string): string {
      const { steps, outputs = [] }: Job = parse(yaml);
      return JSON.stringify({ steps, outputs: outputs.filter(({ format }) => format) });
    }
    return {
      rows,
      sheet: (table.sheets?.length ?? 0) > 1 ? (table.detected.sheet ?? "") : "",
      keys,
      shop: shop.name,
      recipe: definitionIn(text),
      extras: definitionIn(text.replace(/^( *)# /gm, "$1")),
    };
  });
}
