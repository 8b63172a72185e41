import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TablePage } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { AnswerView, Pairs } from "../shared/answer-view.tsx";
import { count } from "../shared/format.ts";
import { Busy, Button, Dialog, Notice } from "../shared/parts.tsx";
import { pictureIn } from "../shared/pictures.ts";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { CellHistory } from "./cell-history.tsx";
import { PIN_WORDS } from "./grid-cells.ts";
import { RowActions } from "./row-actions.tsx";
import type { TableColumn } from "./table-columns.ts";
import { valueIn } from "./table-columns.ts";

interface Props {
  /** The row's own, so that it stays the same row whatever matches the filter. */
  number: number;
  /** Of the rows that match. */
  path: string;
  columns: TableColumn[];
  version: string;
  showsSources: boolean;
  onDecided(said: string): void;
}

export function RowDialog({ number, path, columns, version, showsSources, onDecided }: Props): VNode {
  const { job, show } = useJob();
  const action = useAction();
  const table = useLoaded(
    () => call<TablePage>("GET", `jobs/${job.id}/table?in_force=yes&limit=1&from_row=${number}`),
    [number, version],
  ).value;
  const row = table?.rows.find((each) => each.row === number);
  // Loading a picture tells its host that the row was looked at, so that waits to be asked for.
  const [isAsked, setIsAsked] = useState(false);
  const pictures = new Set(
    columns.flatMap(
      (column) => (row && column.from === "file" && column.isPicture && pictureIn(valueIn(row, column))) || [],
    ),
  );

  async function move(by: 1 | -1): Promise<void> {
    const after = await call<TablePage>("GET", `${path}&limit=1&from_row=${by === 1 ? number + 1 : number}`);
    const [next] =
      by === 1
        ? after.rows
        : after.first > 0
          ? (await call<TablePage>("GET", `${path}&limit=1&cursor=${after.first - 1}`)).rows
          : [];
    if (next) show({ row: next.row });
  }
  return (
    <Dialog
      title={`Row ${count(number)}${row?.key ? `: ${row.key}` : ""}`}
      isWide
      onClose={() => show({ row: undefined, of: undefined })}
    >
      <div class="stack">
        {!row && <Busy text="Loading the row" />}
        {table && row && (
          <div class="whole-row" key={number}>
            <section class="answer" aria-label="Source">
              <h3>Source</h3>
              {(showsSources || isAsked) && [...pictures].map((url) => <img key={url} src={url} alt="Source" />)}
              {!showsSources && !isAsked && pictures.size > 0 && (
                <Button onClick={() => setIsAsked(true)}>Load the source pictures</Button>
              )}
              <Pairs
                pairs={columns.flatMap((column) =>
                  column.from === "file" && valueIn(row, column)
                    ? { name: column.title, value: valueIn(row, column) }
                    : [],
                )}
              />
            </section>
            <div class="stack">
              {row.answers.map((answer, at) => (
                <section key={answer.step} class="answer" aria-label={answer.step}>
                  <h3>
                    {answer.step} {answer.pin && <span class="tag">{PIN_WORDS[answer.pin]}</span>}
                  </h3>
                  <Notice
                    tone="warn"
                    text={answer.stale ? "The row has changed since then. Approve this again, or redo it." : ""}
                  />
                  <AnswerView answer={answer} />
                  <RowActions indexes={[row.index]} steps={[answer.step]} step={answer.step} onDone={onDecided} />
                  <CellHistory
                    index={row.index}
                    answer={answer}
                    isText={table.steps[at]?.yields === "text"}
                    version={version}
                    onDecided={onDecided}
                  />
                </section>
              ))}
            </div>
          </div>
        )}
        <footer class="actions end">
          <Notice tone="bad" text={action.error} />
          <Button onClick={() => action.run(() => move(-1))}>Previous</Button>
          <Button onClick={() => action.run(() => move(1))}>Next</Button>
        </footer>
      </div>
    </Dialog>
  );
}
