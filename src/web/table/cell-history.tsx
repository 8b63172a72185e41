import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Answer, History } from "../../server/api/row-replies.ts";
import { call, queryOf } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { AnswerView } from "../shared/answer-view.tsx";
import { TextField } from "../shared/fields.tsx";
import { Button, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";

interface Props {
  index: number;
  answer: Answer;
  isText: boolean;
  version: string;
  onDecided(said: string): void;
}

const ORIGINS: Record<string, string> = {
  answer: "The model's answer",
  rejected: "An answer that failed a check",
  edit: "An edit",
};

/** Edits a cell's whole value, however long, and goes back to any that it has had. */
export function CellHistory({ index, answer, isText, version, onDecided }: Props): VNode | null {
  const { job, onJob } = useJob();
  const action = useAction();
  const place = { index, step: answer.step, snapshot: job.snapshot, in_force: "yes" };
  const values = useLoaded(() => call<History>("GET", `jobs/${job.id}/cell?${queryOf(place)}`), [version]).value
    ?.values;
  const [typed, setTyped] = useStored<Record<string, { value: string; was?: string }>>(
    `cell ${job.id} ${queryOf(place)}`,
  );
  if (!values) return null;
  const { result, fields } = values.find(({ is_shown }) => is_shown)?.answer ?? answer;
  const held = fields.length > 0 ? fields : [{ name: "", value: result }];
  const earlier = values.filter(({ is_shown }) => !is_shown);

  async function put(change: object, said: string): Promise<void> {
    onJob((await call<{ job: JobView }>("PUT", `jobs/${job.id}/cell`, { ...place, ...change })).job);
    onDecided(said);
  }
  async function save(): Promise<void> {
    const edits = Object.entries(typed ?? {});
    // If the cell has changed since the typing began, the first try says so, and a second replaces it.
    setTyped(Object.fromEntries(edits.map(([field, { value }]) => [field, { value }])));
    for (const [field, edit] of edits) await put({ field, ...edit }, "The edit is saved.");
    setTyped(undefined);
  }
  return (
    <>
      {isText && !["skipped", "invalid"].includes(answer.status) && (
        <details open={typed ? true : undefined}>
          <summary>Edit</summary>
          <Form onSubmit={() => action.run(save)}>
            {held.map(({ name, value }) => (
              <TextField
                key={name}
                label={name || "Text"}
                lines={3}
                value={typed?.[name]?.value ?? value}
                onChange={(text) =>
                  setTyped({ ...typed, [name]: { ...(typed?.[name] ?? { was: value }), value: text } })
                }
              />
            ))}
            <button type="submit" disabled={!typed || action.isBusy}>
              Save the edit
            </button>
          </Form>
        </details>
      )}
      <Notice tone="bad" text={action.error} />
      {earlier.length > 0 && (
        <details open={answer.status !== "done" ? true : undefined}>
          <summary>History ({earlier.length})</summary>
          <ul class="lines history">
            {earlier.map(({ id, origin, answer: was }) => (
              <li key={id}>
                <div class="between">
                  <span class="hint">{ORIGINS[origin]}</span>
                  <Button
                    disabled={action.isBusy}
                    onClick={() => action.run(() => put({ restore: id }, "The value is restored."))}
                  >
                    Restore this
                  </Button>
                </div>
                <AnswerView answer={was} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}
