import { Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Row } from "../../src/server/console/api.js";
import { deleteEntities } from "../editor/delete.js";
import { formatNumber } from "../lib/format.js";
import { moveFocus } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { formatKey } from "../values/key-text.js";
import { columnsOf } from "./columns.js";
import { KEY_PROPERTY } from "./filters.js";
import { Heading } from "./grid-heading.js";
import { GridRow } from "./grid-row.js";
import type { ResultsProps } from "./query-results.js";

/** More are drawn as the grid is scrolled towards them. */
const COLUMNS_AT_ONCE = 30;
const SCROLL_MARGIN_PX = 600;

interface Props extends ResultsProps {
  readonly rows: readonly Row[];
  /** Whether other rows are on their way. */
  readonly isBusy: boolean;
  /** When it changes the rows are others, and not the same ones read again. */
  readonly pageId?: string;
}

export function Grid({ view, rows, isBusy, pageId, onColumns }: Props): VNode {
  const allColumns = useMemo(() => columnsOf(rows), [rows]);
  const [width, setWidth] = useState(COLUMNS_AT_ONCE);
  const columns = useMemo(() => allColumns.slice(0, width), [allColumns, width]);
  const ids = useMemo(() => rows.map(({ key }, i) => (key ? formatKey(key, view.partition) : String(i))), [rows]);
  const [selected, setSelected] = useState<ReadonlySet<string>>(new Set());
  const [tabStop, setTabStop] = useState(0);
  useLayoutEffect(() => onColumns(allColumns), [allColumns]);

  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (selected.size > 0) setSelected(new Set());
    scroller.current!.scrollTop = 0;
  }, [pageId]);

  const hasKeys = rows[0]?.key !== undefined;
  // A projection can give one entity several rows.
  const chosen = [...selected].flatMap((id) => rows[ids.indexOf(id)] ?? []);
  const toggle = (id: string): void =>
    setSelected(new Set(selected.has(id) ? [...selected].filter((other) => other !== id) : [...selected, id]));
  const widen = ({ scrollLeft, clientWidth, scrollWidth }: Element): void => {
    if (width < allColumns.length && scrollLeft + clientWidth + SCROLL_MARGIN_PX > scrollWidth) {
      setWidth(width + COLUMNS_AT_ONCE);
    }
  };

  return (
    <div class="grid-frame">
      <div ref={scroller} class="grid-scroller" aria-busy={isBusy} onScroll={(event) => widen(event.currentTarget)}>
        <table class="grid" aria-label="Entities">
          <thead onKeyDown={moveAlongHeadings}>
            <tr>
              {hasKeys && (
                <Heading view={view} name={KEY_PROPERTY} isKey>
                  <input
                    type="checkbox"
                    aria-label="Select all rows"
                    checked={chosen.length === new Set(ids).size}
                    onChange={(event) => setSelected(new Set(event.currentTarget.checked ? ids : []))}
                  />
                </Heading>
              )}
              {columns.map(({ name, types, isUnindexed }) => (
                <Heading key={name} view={view} name={name} isUnindexed={isUnindexed}>
                  {types.length > 1 ? "mixed" : types[0]}
                  {isUnindexed && ", unindexed"}
                </Heading>
              ))}
              <td class="filler" />
              {rows[0]?.weight && (
                <th scope="col" class="cost" title="Writes to insert or delete the entity, at 2013 prices">
                  Writes
                </th>
              )}
            </tr>
          </thead>
          <tbody onKeyDown={(event) => moveFocus(event, ".row-link")}>
            {rows.map((row, i) => (
              <GridRow
                key={i}
                view={view}
                row={row}
                id={ids[i]!}
                columns={columns}
                isSelected={selected.has(ids[i]!)}
                isTabStop={i === Math.min(tabStop, rows.length - 1)}
                onToggle={() => toggle(ids[i]!)}
                onFocus={() => setTabStop(i)}
              />
            ))}
          </tbody>
        </table>
      </div>
      {chosen.length > 0 && (
        <div class="selection">
          <span role="status">{formatNumber(chosen.length)} selected</span>
          <Button tone="quiet" onClick={() => setSelected(new Set())}>
            Clear
          </Button>
          <Button icon={Trash2} tone="danger" onClick={() => deleteEntities(view.partition, chosen)}>
            Delete
          </Button>
        </div>
      )}
    </div>
  );
}

/** The headings are one tab stop, however many there are. */
function moveAlongHeadings(event: KeyboardEvent): void {
  moveFocus(event, "a", { ArrowLeft: -1, ArrowRight: 1 });
}
