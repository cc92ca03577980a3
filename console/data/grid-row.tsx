import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { PathElement, Row } from "../../src/server/console/api.js";
import { editId, edits } from "../editor/edits.js";
import type { Partition } from "../lib/datastore.js";
import { classes, formatBytes, formatNumber } from "../lib/format.js";
import { linkWith, navigate } from "../lib/location.js";
import { useStore } from "../lib/store.js";
import { Identifier, KeyPath, ValueView } from "../values/value-view.js";
import { cellOf, type Column } from "./columns.js";
import type { View } from "./view.js";

interface Props {
  readonly view: View;
  readonly row: Row;
  /** The text of its key. */
  readonly id: string;
  readonly columns: readonly Column[];
  readonly isSelected: boolean;
  /** The rows are one tab stop, and the arrow keys move among them. */
  readonly isTabStop: boolean;
  readonly onToggle: () => void;
  readonly onFocus: () => void;
}

export function GridRow({ view, row, id, columns, isSelected, isTabStop, onToggle, onFocus }: Props): VNode {
  const { partition, entity, kind } = view;
  const cells = useMemo(() => columns.map(({ name }) => cell(row, name, partition)), [row, columns]);
  const isUnsaved = useStore(edits).get(editId(partition, id))?.isChanged;
  const { key, weight } = row;
  const link = linkWith({ entity: id });
  const tabIndex = isTabStop ? 0 : -1;

  const open = ({ target, currentTarget }: MouseEvent): void => {
    if (!key || (target as Element).closest("a, input") || getSelection()?.isCollapsed === false) return;
    (currentTarget as Element).querySelector<HTMLElement>(".row-link")!.focus({ preventScroll: true });
    navigate(link);
  };

  return (
    <tr
      class={classes(isSelected && "selected", entity === id && "open")}
      onClick={open}
      onFocusIn={onFocus}
      onKeyDown={(event) => event.key === "x" && onToggle()}
    >
      {key && (
        <th scope="row" class="key-cell">
          <div>
            <input
              type="checkbox"
              aria-label={`Select ${id}`}
              tabIndex={tabIndex}
              checked={isSelected}
              onChange={onToggle}
            />
            <a class="row-link" href={link} title={id} tabIndex={tabIndex} aria-current={entity === id}>
              <RowKey path={key.path!} kind={kind} />
            </a>
            {isUnsaved && <span class="unsaved" role="img" aria-label="Has unsaved edits" title="Has unsaved edits" />}
          </div>
        </th>
      )}
      {cells}
      <td class="filler" />
      {weight && (
        <td class="cost" title={formatBytes(weight.bytes)}>
          {formatNumber(weight.writes)}
        </td>
      )}
    </tr>
  );
}

/** Where it is too long the ancestors give way, so that rows can still be told apart. */
function RowKey({ path, kind }: { path: readonly PathElement[]; kind: string | undefined }): VNode {
  const own = path.at(-1)!;
  if (path.length === 1)
    return <span class="clip">{own.kind === kind ? <Identifier element={own} /> : <KeyPath path={path} />}</span>;
  return (
    <>
      <span class="clip">
        <KeyPath path={path.slice(0, -1)} />
      </span>
      <span class="punctuation"> › </span>
      <span class="clip own">
        <KeyPath path={[own]} />
      </span>
    </>
  );
}

function cell(row: Row, name: string, home: Partition): VNode {
  const value = cellOf(row, name);
  if (value) {
    return (
      <td>
        <div class="clip">
          <ValueView value={value} home={home} />
        </div>
      </td>
    );
  }
  if (row.hasMoreProperties) return <td title="Open the entity to see all its properties">…</td>;
  return (
    <td class="missing" title="No such property">
      <span class="unseen">missing</span>
    </td>
  );
}
