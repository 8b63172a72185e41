import { StoredAnswer } from "../../answers/answer-file.ts";
import type { AnswerValue } from "../../answers/answer-value.ts";
import { readIntactAnswers } from "../../answers/find-damage.ts";
import { judge, tidyText } from "../../answers/judge.ts";
import { objectionIn, VERDICT_SCHEMA } from "../../answers/verdict.ts";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import { namedResultCells, valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { isTemplate } from "../../definition/liquid/scan-template.ts";
import { normalText } from "../../definition/normal-text.ts";
import { MEDIA_REFERENCE } from "../../media/media-file.ts";
import { ANSWER_COLUMN } from "../../plan/pipeline/follow-up-routes.ts";
import type { Route } from "../../plan/plan.ts";
import { cellCount, routeOf, schemaOf } from "../../plan/plan.ts";
import type { Complaint } from "../../plan/render/complaints.ts";
import { type RequestStates, State } from "../../plan/requests/request-states.ts";
import { Field, toggleRepeat } from "../../plan/requests/request-table.ts";
import type { Cells } from "../cells.ts";
import type { Asked, LaterRequests, Making } from "./later-requests.ts";
import type { RowInputs } from "./step-inputs.ts";
import { readInputs, valuesLabel } from "./step-inputs.ts";

const CUT_OFF = "It was cut off before its end, so it must be shorter.";

/** A cell that is ready for a request about an answer of its own. */
interface Subject {
  row: RowInputs;
  /** The request that gave the answer. */
  about: number;
  /** The request to the judge that said no to it, or -1. */
  objection: number;
  /** Otherwise it is the next round of a choice. */
  isFollowUp: boolean;
}

/** Makes, on one route, the next request of cells that have an answer to go on from: a further round, a verdict or a repair. */
export async function askSequels(
  making: Making,
  requests: LaterRequests,
  index: number,
  positions: number[],
): Promise<void> {
  const { blobs, cells, builder } = making;
  const { plan, states } = cells;
  const route = plan.routes[index] as Route;
  const own = plan.layout.steps.find(({ name }) => name === route.step) as StepLayout;
  const ofInputs = (route.reads ?? []).filter((column) => !valueColumns(own).includes(column));

  /** Nothing for a cell that has moved on since it was found ready. */
  function subjectOf(row: RowInputs): Subject | [] {
    const { position } = row;
    const standing = cells.standingAt(position);
    if (standing?.due === index)
      return {
        row,
        about: standing.about,
        objection: cells.followUps?.objectionTo(position, standing.about) ?? -1,
        isFollowUp: true,
      };
    const about = cells.askedAt(position);
    return about >= 0 && states.isUnfinished(about) ? { row, about, objection: -1, isFollowUp: false } : [];
  }

  async function* pieces(): AsyncGenerator<Asked[]> {
    const ranges = new BlobRanges(blobs);
    try {
      for await (const rows of readInputs(blobs, cells, positions, ofInputs)) {
        const subjects = rows
          .flatMap(subjectOf)
          .map((subject) => ({ ...subject, made: madeFor(cells, subject, index) }));
        const values = await valuesOf(
          ranges,
          states,
          subjects.flatMap(({ about, objection }) => (objection < 0 ? about : [about, objection])),
        );
        yield subjects.flatMap(({ made, ...subject }): Asked | [] => {
          const { row, about, objection } = subject;
          const value = values.get(about);
          if (!value || (objection >= 0 && !values.has(objection))) return [];
          if (!subject.isFollowUp) return { row, made, sequel: { chosen: states.textOf(about, value) } };
          if (route.origin === "judge") return { row: withAnswer(cells, route, subject, value), made };
          return { row, made, sequel: complaintAbout(cells, route, subject, value, values.get(objection)) };
        });
      }
    } finally {
      ranges.close();
    }
  }

  await requests.render({ route, index }, pieces(), (position, record, made) => {
    if (route.origin === "judge") return builder.add(position + cellCount(plan), record, made);
    // A redo has a new first request, and so asks again for all that follows it.
    if (record[Field.route] === index) toggleRepeat(record, 0, plan.requests.word(plan.chains.latest(position), 2));
    requests.give(position, record, made);
  });
}

function madeFor(cells: Cells, { row, about, isFollowUp }: Subject, index: number): readonly number[] {
  const { plan, gates, followUps } = cells;
  const route = plan.routes[index] as Route;
  if (route.origin === "judge") return followUps?.madeFor(about, index) ?? [];
  // A kept answer rests on what its step read then, and its repair on what the step reads now.
  const sources = isFollowUp && route.reads && gates?.sourcesOn(row.position, route);
  return sources ? [...sources, ...valuesLabel(row, route.reads)] : plan.chains.madeOf(about);
}

/** Leaves out those that are damaged, which fails their requests. */
async function valuesOf(
  ranges: BlobRanges,
  states: RequestStates,
  requests: number[],
): Promise<Map<number, AnswerValue>> {
  const byBlob = new Map<string, (StoredAnswer & { request: number })[]>();
  const values = new Map<number, AnswerValue>();
  for (const request of requests) {
    const blob = states.answersAt(request);
    if (blob === undefined) continue;
    const wanted = byBlob.get(blob) ?? [];
    if (wanted.push(Object.assign(new StoredAnswer(states.slot[states.ownerOf(request)] as number), { request })) === 1)
      byBlob.set(blob, wanted);
  }
  for (const [blob, wanted] of byBlob) {
    const damaged = await readIntactAnswers(
      ranges,
      blob,
      wanted,
      ({ request }, value) => void values.set(request, value),
    );
    if (damaged.length > 0) await states.findDamage(false);
  }
  return values;
}

/** The row as a judge reads it. Verdicts are found again by their requests, so its text has one form however the file was saved. */
function withAnswer({ plan, states }: Cells, route: Route, { row, about }: Subject, value: AnswerValue): RowInputs {
  const own = plan.layout.steps.find(({ name }) => name === route.step) as StepLayout;
  const { field } = plan.layout.job.steps[route.step]?.checks?.[route.round ?? 0] ?? {};
  const result = {
    status: "done" as const,
    text: states.textOf(about, value),
    media: value.media ?? [],
    error: "",
    runId: "",
  };
  const columns = namedResultCells(own, result, ({ name }) => MEDIA_REFERENCE + name);
  const ofField = valueColumns(own)[own.fields?.indexOf(field ?? "") ?? 0];
  const answer = ofField === undefined ? result.text : columns[ofField];
  return {
    ...row,
    cells: row.cells.map((cell) => (typeof cell === "string" ? normalText(cell) : cell)),
    result: (column) =>
      column === ANSWER_COLUMN ? answer : Object.hasOwn(columns, column) ? columns[column] : row.result(column),
    media: [...row.media, ...result.media],
  };
}

function complaintAbout(
  cells: Cells,
  route: Route,
  { row, about, objection }: Subject,
  value: AnswerValue,
  verdict: AnswerValue | undefined,
): Complaint {
  const { plan, states } = cells;
  const schema = schemaOf(plan, about);
  const answer = tidyText(value, schema);
  if (verdict) {
    const { say = "" } = plan.layout.job.steps[route.step]?.checks?.[routeOf(plan, objection).round ?? 0] ?? {};
    const reason = objectionIn(states.textOf(objection, verdict), VERDICT_SCHEMA);
    return { answer, complaint: `${isTemplate(say) ? "" : say} ${reason}`.trim() };
  }
  if (states.stateAt(about) === State.done)
    return { answer, complaint: cells.failedCheck(row.position, about)?.complaint ?? "" };
  if (states.faultAt(about)?.code === "truncated") return { complaint: CUT_OFF, capFactor: 2 ** (route.round ?? 1) };
  return {
    answer: answer.replaceAll("\0", ""),
    complaint: judge(value, schema)?.message ?? states.faultAt(about)?.message ?? "",
  };
}
