import type { Cell } from "../../connectors/formats/table.ts";
import { checkOutputs } from "../../connectors/sinks/check-outputs.ts";
import type { OutputCheck } from "../../connectors/sinks/output-check.ts";
import { productsWrittenBack } from "../../connectors/sinks/shops/grouped-products.ts";
import { parseRecord, recordCells } from "../../connectors/sources/ready-records.ts";
import { normalText } from "../../definition/normal-text.ts";
import { TemplateError } from "../../definition/template-error.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Problem } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import type { ChunkTask } from "../../threads/map-chunks.ts";
import { StepGraph } from "../pipeline/step-graph.ts";
import { checkKey, Identities, Identity } from "../snapshot/row-identities.ts";
import { eachRow, unpackRows, withOriginals } from "../snapshot/row-pack.ts";
import { ChunkRequests, type ChunkRoute, type RowUrl } from "./chunk-requests.ts";
import type { FindFile } from "./compile-job.ts";
import { type CompiledJob, type CompiledStep, collectFindings, compileJob, type PlanSetup } from "./compile-job.ts";
import { RowFindings } from "./row-findings.ts";
import type { Sequel } from "./step-requests.ts";

export interface ChunkToPlan {
  firstIndex: number;
  rowCount: number;
  packed: Uint8Array;
  /** See `withOriginals`. */
  originals?: Uint8Array;
  /** For the bodies, if they fit. */
  buffer: Uint8Array;
  /** The columns known when the chunk was read. */
  columns: string[];
  /** See `Detected`. */
  totalRow?: number;
  /** By row, for requests that follow an answer of their own step. */
  sequels?: (Sequel | undefined)[];
}

/** A record whose row or step has a problem is marked invalid later, when all of them are known. */
export interface PlannedChunk {
  records: Uint32Array;
  bodies: Uint8Array;
  routes: ChunkRoute[];
  schemas: string[];
  identities: Uint32Array;
  /** The position in the chunk, and the `imagesLabel`, of each request with local images. */
  imageLabels: [number, number][];
  problems: Problem[];
  warnings: Problem[];
  images: [path: string, file: MediaFile][];
  imageStamps: [path: string, stamp: string][];
  namedFiles: [source: string, file: MediaFile][];
  hasUrls: boolean;
  urls: RowUrl[];
  /** The keys of the chunk's ready-made requests. */
  recordKeys: string[];
}

/** Its setup is a `PlanSetup` as JSON, because cloning would not keep a job's large integers. */
export const planChunkTask: ChunkTask<string, ChunkToPlan, PlannedChunk> = {
  name: "plan",
  start(json) {
    const setup = parseJson(json) as unknown as PlanSetup;
    let planner: ChunkPlanner | undefined;
    return (chunk) => {
      if (planner?.knownColumns !== chunk.columns.length) planner = new ChunkPlanner(setup, chunk.columns);
      return planner.plan(chunk);
    };
  },
};

export class ChunkPlanner {
  readonly knownColumns: number;
  readonly #setup: PlanSetup;
  readonly #columns: string[];
  readonly #job: CompiledJob;
  readonly #checkRow: OutputCheck["row"];
  readonly #isProduct: ReturnType<typeof productsWrittenBack>;
  readonly #readySettings: JsonObject = {};

  constructor(setup: PlanSetup, columns: string[], findFile?: FindFile) {
    this.#setup = setup;
    this.knownColumns = columns.length;
    // A name that no row has had so far is blank in these rows. Whether it is a problem is judged at the end.
    const missing = compileJob(setup, columns).problems.flatMap(
      ({ code, column }) => (code === "unknown_column" && column) || [],
    );
    this.#columns = [...columns, ...new Set(missing)];
    this.#job = compileJob(setup, this.#columns, findFile);
    this.#checkRow = setup.readyMade ? undefined : checkOutputs({ ...setup.layout, columns }).row;
    this.#isProduct = setup.readyMade ? [] : productsWrittenBack({ ...setup.layout, columns });
    const step = this.#job.steps[0]?.step;
    if (setup.readyMade && step) {
      const unheard = collectFindings({ problems: [], warnings: [] }, "");
      this.#readySettings = adapterFor(setup.readyMade).readyMade?.settings(step, {}, unheard) ?? {};
    }
  }

  plan({ firstIndex, rowCount, packed, originals, buffer, totalRow, sequels }: ChunkToPlan): PlannedChunk {
    const { steps, keyColumns, images, imageStamps, namedFiles } = this.#job;
    const { order } = StepGraph.of(this.#setup.layout);
    const requests = new ChunkRequests(this.#setup, rowCount * steps.length, buffer, firstIndex === 0);
    const identities = new Identities();
    const findings = new RowFindings();
    const recordKeys = new Set<string>();
    const hasKey = keyColumns.length > 0 && keyColumns.every((column) => column < this.knownColumns || this.#mayGrow);

    const originalRows = originals && unpackRows(originals).rows;
    eachRow(packed, (stored, number, row) => {
      if (number === totalRow) {
        for (const step of steps.keys()) requests.skip(row * steps.length + step);
        return;
      }
      findings.index = firstIndex + row;
      findings.row = number;
      findings.step = undefined;
      const record = this.#setup.readyMade ? parseRecord(stored[0]) : null;
      const cells = this.#setup.readyMade ? recordCells(record, this.#columns) : stored;
      if (isJsonObject(record) && !(record instanceof SyntaxError)) for (const key in record) recordKeys.add(key);
      if (hasKey) checkKey(keyColumns, this.#columns, cells, findings, identities);
      for (const id of this.#checkRow?.(cells, findings) ?? []) identities.add(Identity.feedId, id, findings);

      const asRead = withOriginals(cells, originalRows?.[row]);
      const isSkipped = (input: number): boolean => requests.isSkipped(row * steps.length + input);
      for (const stepIndex of order) {
        const step = steps[stepIndex] as CompiledStep;
        const { placeholders } = step;
        const position = row * steps.length + stepIndex;
        findings.step = step;
        try {
          joinGroup(step, stepIndex, asRead, findings, identities, this.#isProduct[stepIndex]);
          if (step.when ? !step.when(asRead) : placeholders?.skipsWith.some(isSkipped)) requests.skip(position);
          else if (this.#setup.readyMade) this.#addRecord(position, step, record, requests, findings, identities);
          else if (step.requests) {
            const request = step.requests.request(
              placeholders?.withResults(asRead) ?? asRead,
              findings,
              sequels?.[row],
            );
            requests.add(position, stepIndex, step.requests.provider, step.requests.settings, request, findings);
            if (placeholders) requests.asPlaceholder(position, placeholders.identityOf(asRead));
          }
        } catch (error) {
          reportThrown(error, findings);
        }
      }
    });

    const { records, bodies, routes, schemas, hasUrls, urls, imageLabels } = requests;
    const planned = { records, bodies, routes, schemas, hasUrls, urls, imageLabels, identities: identities.words };
    const { problems, warnings } = findings;
    const imagesRead = { images: [...images], imageStamps: [...imageStamps], namedFiles: [...namedFiles] };
    images.clear();
    imageStamps.clear();
    namedFiles.clear();
    return { ...planned, ...imagesRead, problems, warnings, recordKeys: [...recordKeys] };
  }

  get #mayGrow(): boolean {
    return this.#setup.layout.detected.format.startsWith("json");
  }

  #addRecord(
    position: number,
    { step }: CompiledStep,
    record: Json | SyntaxError,
    requests: ChunkRequests,
    findings: RowFindings,
    identities: Identities,
  ): void {
    if (record instanceof SyntaxError) {
      findings.problem("invalid_json", `This is not JSON: ${record.message}.`);
      return;
    }
    const provider = this.#setup.readyMade as string;
    const request = adapterFor(provider).readyMade?.request(record, step, findings);
    if (!request) return;
    if (request.id !== undefined) identities.add(Identity.customId, request.id, findings);
    requests.add(position, 0, provider, this.#readySettings, request, findings);
  }
}

function joinGroup(
  step: CompiledStep,
  stepIndex: number,
  cells: Cell[],
  findings: RowFindings,
  identities: Identities,
  isProduct: ((cells: Cell[]) => boolean) | undefined,
): void {
  if (step.groupParts.length === 0) return;
  const values = step.groupParts.map((read) => normalText(read(cells)).trim());
  // Rows that name no group have nothing in common.
  if (!values.some(Boolean)) return;
  const group = JSON.stringify(values);
  identities.add(Identity.group + stepIndex, group, findings);
  if (isProduct?.(cells)) identities.add(Identity.product, `${stepIndex}:${group}`, findings);
}

function reportThrown(error: unknown, findings: RowFindings): void {
  if (error instanceof TemplateError) findings.problemInColumn(error.code, error.message, error.column);
  else if (error instanceof RowmillError)
    findings.problemInColumn(
      error.code,
      error.message,
      findings.step?.columnOf(error.code.includes("pdf") ? "files" : "images"),
    );
  else if (error instanceof RangeError)
    findings.problem("request_too_large", "The request is too long or too deeply nested to be written as JSON.");
  else throw error;
}
