import type { TableRow } from "../../server/api/row-replies.ts";
import { isImage } from "../shared/answer-view.tsx";
import { capitalised, count } from "../shared/format.ts";
import { pictureIn } from "../shared/pictures.ts";
import type { TableColumn } from "./table-columns.ts";
import { answerIn, valueIn } from "./table-columns.ts";

/** More than two lines can show. Laying out whole cells would slow the scrolling. */
const MAX_CHARACTERS = 300;

export const PIN_WORDS: Record<string, string> = { edit: "edited", approval: "approved", restore: "restored" };

function element<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  properties: Partial<HTMLElementTagNameMap[Name]>,
): HTMLElementTagNameMap[Name] {
  return Object.assign(document.createElement(name), properties);
}

/** The grid takes plain elements. Text goes in as text, so no cell can hold markup. */
export function cellElement(
  row: TableRow,
  column: TableColumn,
  showsSources: boolean,
  inPageWords: (message: string) => string,
): HTMLElement {
  const cell = element("div", { className: "cell" });
  const [value, answer] = [valueIn(row, column), answerIn(row, column)];
  const text = (textContent: string, className = ""): void =>
    cell.append(element("span", { className: `text ${className}`, textContent: textContent.slice(0, MAX_CHARACTERS) }));
  const src =
    column.from === "file" ? column.isPicture && showsSources && pictureIn(value) : answer?.media.find(isImage)?.url;
  if (column.from === "step" && !answer) text("Not run yet", "quiet");
  else if (answer && answer.status !== "done")
    text(
      inPageWords(answer.error).replace(/^[a-z]+(?:_[a-z]+)+: /, "") || capitalised(answer.status),
      answer.error ? "error-text" : "quiet",
    );
  else if (src && column.isPicture)
    cell.append(element("img", { src, alt: `${column.title} of row ${row.row}`, decoding: "async" }));
  else text(value);
  const mark = answer?.stale
    ? "stale"
    : answer?.status === "done" && answer.error
      ? "redo failed"
      : PIN_WORDS[answer?.pin ?? ""];
  if (mark)
    cell.append(
      element("span", { className: `tag ${answer?.stale || answer?.error ? "warn" : ""}`, textContent: mark }),
    );
  return cell;
}

export function placeElement(
  row: TableRow,
  isChosen: boolean | undefined,
  onToggle: () => void,
  onOpen: () => void,
): HTMLElement {
  const cell = element("div", { className: "cell" });
  if (isChosen === undefined) cell.append(count(row.row));
  else
    cell.append(
      element("input", {
        type: "checkbox",
        checked: isChosen,
        tabIndex: -1,
        ariaLabel: `Choose row ${row.row}`,
        onclick: onToggle,
      }),
      element("button", {
        type: "button",
        className: "plain",
        tabIndex: -1,
        textContent: count(row.row),
        ariaLabel: `Open row ${row.row}`,
        onclick: onOpen,
      }),
    );
  return cell;
}
