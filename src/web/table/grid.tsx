import {
  CellStyleModule,
  type ColDef,
  createGrid,
  type GridApi,
  type GridOptions,
  type ICellRendererParams,
  InfiniteRowModelModule,
  LargeTextEditorModule,
  RenderApiModule,
  ScrollApiModule,
  TextEditorModule,
  themeQuartz,
} from "ag-grid-community";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TablePage, TableRow } from "../../server/api/row-replies.ts";
import { STYLE_NONCE } from "../api.ts";
import { useWords } from "../shared/server.ts";
import { cellElement, placeElement } from "./grid-cells.ts";
import type { TableColumn } from "./table-columns.ts";
import { answerIn, valueIn } from "./table-columns.ts";

interface Props {
  columns: TableColumn[];
  /** The rows are loaded afresh, from the top, when this changes. */
  source: string;
  /** Those in view are loaded again when this does. */
  version: string;
  load(cursor: number, limit: number): Promise<Pick<TablePage, "rows" | "total">>;
  /** Absent while rows cannot be chosen or opened. */
  chosen: ReadonlySet<number> | undefined;
  showsSources: boolean;
  /** The row to bring to the top, whenever this is a new object. */
  goal: { nth: number; takesFocus?: boolean } | undefined;
  onScroll(nth: number): void;
  onToggle(index: number): void;
  onOpen(row: TableRow): void;
  onEdit(row: TableRow, column: TableColumn, value: string, was: string): void;
}

const MODULES = [
  InfiniteRowModelModule,
  LargeTextEditorModule,
  TextEditorModule,
  CellStyleModule,
  RenderApiModule,
  ScrollApiModule,
];
const THEME = themeQuartz.withParams({
  backgroundColor: "var(--surface)",
  foregroundColor: "var(--text)",
  headerBackgroundColor: "var(--sunken)",
  borderColor: "var(--line)",
  accentColor: "var(--accent)",
  browserColorScheme: "inherit",
  fontFamily: "inherit",
  fontSize: 13,
  headerFontSize: 13,
  headerHeight: 36,
  cellHorizontalPadding: 10,
  columnBorder: true,
  wrapperBorderRadius: 10,
});
const [TEXT_ROW_PX, PICTURE_ROW_PX] = [50, 84];
/** The server cuts a longer value short, and saving that would lose the rest. */
const WHOLE_CHARACTERS = 4000;

/** The grid would take a text for markup, which the page's policy forbids. */
function unloaded(): HTMLElement {
  return document.createElement("span");
}

export function Grid(props: Props): VNode {
  const { source, version, chosen, showsSources, goal } = props;
  const parent = useRef<HTMLDivElement>(null);
  const inPageWords = useWords();
  const now = useRef({ ...props, inPageWords });
  now.current = { ...props, inPageWords };
  const [grid, setGrid] = useState<GridApi<TableRow>>();
  const [isEditing, setIsEditing] = useState(false);
  // An edit is of the rows that were shown when it began, so the server can refuse it if they have been replaced.
  const onEdit = useRef(props.onEdit);
  // Other columns wait for an open editor, which would go with its own.
  const shown = useRef(props.columns);
  if (!isEditing) shown.current = props.columns;
  const columns = shown.current;
  const [loadedSource, setLoadedSource] = useState<string>();
  const hasPictures = columns.some((column) => column.isPicture && (showsSources || column.from === "step"));
  const rowHeight = hasPictures ? PICTURE_ROW_PX : TEXT_ROW_PX;

  useLayoutEffect(() => {
    const options: GridOptions<TableRow> = {
      theme: THEME,
      styleNonce: STYLE_NONCE,
      rowModelType: "infinite",
      cacheBlockSize: 100,
      maxBlocksInCache: 20,
      // While the scrollbar is dragged, the rows that fly past are not fetched.
      blockLoadDebounceMillis: 40,
      rowHeight,
      animateRows: false,
      // A screen reader goes by the order of the elements.
      ensureDomOrder: true,
      readOnlyEdit: true,
      suppressOverlays: ["noRows", "noMatchingRows", "loading"],
      stopEditingWhenCellsLoseFocus: true,
      // Tab leaves the grid, which would else take a million presses.
      tabToNextCell: () => false,
      tabToNextHeader: () => false,
      defaultColDef: {
        sortable: false,
        suppressMovable: true,
        suppressKeyboardEvent({ event, data, editing, column, node }) {
          const isOurs = event.key === " " || (event.key === "Enter" && !column.isCellEditable(node));
          if (editing || !data || !isOurs || !now.current.chosen) return false;
          event.preventDefault();
          if (event.key === " ") now.current.onToggle(data.index);
          else now.current.onOpen(data);
          return true;
        },
      },
      onCellDoubleClicked: ({ data, column, node }) =>
        data && now.current.chosen && !column.isCellEditable(node) && now.current.onOpen(data),
      onCellEditRequest: ({ data, colDef, newValue, oldValue }) =>
        data && (newValue ?? "") !== oldValue && onEdit.current(data, colDef.context, newValue ?? "", oldValue),
      onCellEditingStarted() {
        onEdit.current = now.current.onEdit;
        setIsEditing(true);
      },
      onCellEditingStopped: () => setIsEditing(false),
      onBodyScrollEnd: () => now.current.onScroll(firstInView()),
    };
    const made = createGrid(parent.current as HTMLDivElement, options, { modules: MODULES });
    setGrid(made);
    return () => made.destroy();
  }, [rowHeight]);

  // The grid would drop an open editor with its row, and what was typed with it.
  useLayoutEffect(() => grid?.stopEditing(), [source]);
  useEffect(
    () => grid?.setGridOption("columnDefs", [placeColumn(), ...columns.map(columnOf)]),
    [grid, JSON.stringify(columns)],
  );
  useEffect(() => {
    setLoadedSource(undefined);
    grid?.setGridOption("datasource", {
      getRows({ startRow, endRow, successCallback, failCallback }) {
        now.current.load(startRow, endRow - startRow).then(({ rows, total }) => {
          if (grid.isDestroyed() || now.current.source !== source) return failCallback();
          successCallback(rows, total);
          setLoadedSource(source);
        }, failCallback);
      },
    });
  }, [grid, source]);
  // Rows that moved under a filter would take the editor with them.
  useEffect(() => void (loadedSource && !isEditing && grid?.refreshInfiniteCache()), [version, isEditing]);
  useEffect(() => {
    const askFirst = (event: Event): void => event.preventDefault();
    if (isEditing) addEventListener("beforeunload", askFirst);
    return () => removeEventListener("beforeunload", askFirst);
  }, [isEditing]);
  useEffect(() => grid?.refreshCells({ force: true, columns: ["place"] }), [chosen]);
  useEffect(() => grid?.refreshCells({ force: true }), [showsSources]);
  useEffect(() => {
    if (!grid || loadedSource !== source || !goal) return;
    const nth = Math.min(goal.nth, (grid.getInfiniteRowCount() ?? 1) - 1);
    if (nth < 0) return;
    grid.ensureIndexVisible(nth, "top");
    // The row must be drawn before it can take the focus.
    if (goal.takesFocus) requestAnimationFrame(() => grid.setFocusedCell(nth, "place"));
  }, [goal, loadedSource]);

  function placeColumn(): ColDef<TableRow> {
    return {
      colId: "place",
      headerName: "Row",
      pinned: "left",
      width: 116,
      resizable: false,
      valueGetter: ({ data }) => data,
      cellDataType: false,
      cellRenderer: ({ data }: ICellRendererParams<TableRow>) =>
        data
          ? placeElement(
              data,
              now.current.chosen?.has(data.index),
              () => now.current.onToggle(data.index),
              () => now.current.onOpen(data),
            )
          : unloaded(),
    };
  }

  function columnOf(column: TableColumn): ColDef<TableRow> {
    const isMade = column.from === "step";
    return {
      colId: `${column.from} ${column.title}`,
      headerName: column.title,
      context: column,
      initialWidth: column.isPicture ? 140 : isMade ? 260 : Math.min(220, 36 + 8 * column.characters),
      headerClass: isMade ? "made" : undefined,
      cellClass: isMade ? "made" : undefined,
      cellDataType: false,
      valueGetter: ({ data }) => data && valueIn(data, column),
      // A status or a mark can change while the text does not.
      equals: () => false,
      editable: ({ data }) =>
        isMade &&
        column.isText &&
        data !== undefined &&
        !["skipped", "invalid"].includes(answerIn(data, column)?.status ?? "") &&
        valueIn(data, column).length <= WHOLE_CHARACTERS,
      cellEditor: "agLargeTextCellEditor",
      cellEditorPopup: true,
      cellEditorParams: { maxLength: 1_000_000, rows: 5, cols: 40 },
      cellRenderer: ({ data }: ICellRendererParams<TableRow>) =>
        data ? cellElement(data, column, now.current.showsSources, now.current.inPageWords) : unloaded(),
    };
  }

  function firstInView(): number {
    const { top } = (parent.current as HTMLDivElement).getBoundingClientRect();
    const rows = [...(parent.current?.querySelectorAll("[row-index]") ?? [])].filter(
      (row) => row.getBoundingClientRect().top > top + rowHeight / 4,
    );
    return rows.length > 0 ? Math.min(...rows.map((row) => Number(row.getAttribute("row-index")))) : 0;
  }

  return (
    <div class="grid">
      <div ref={parent} />
    </div>
  );
}
