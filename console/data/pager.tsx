import { ChevronLeft, ChevronRight, ChevronsLeft } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Page } from "../../src/server/console/api.js";
import { counted, formatMs, formatNumber } from "../lib/format.js";
import { messageOf } from "../lib/http.js";
import { linkWith, navigate } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { useShortcut } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Select } from "../ui/parts.js";
import { fetchCount } from "./requests.js";
import { PAGE_SIZES, type View } from "./view.js";

/** For each cursor that this tab has followed, where the page before it began. */
const trail = new Map<string, Pick<View, "cursor" | "position">>();

function turnTo({ cursor, position }: Pick<View, "cursor" | "position">): void {
  navigate(linkWith({ cursor, at: position > 0 ? String(position) : undefined }));
}

/** `page` is absent while it is being read. */
export function Pager({ view, page }: { view: View; page: Page | undefined }): VNode {
  const { cursor, position, size } = view;
  const [wantsCount, setWantsCount] = useState(false);
  const [isJumping, setJumping] = useState(false);
  const shown = page?.rows.length ?? 0;

  const next = (): void => {
    if (!page?.cursor) return;
    trail.set(page.cursor, { cursor, position });
    turnTo({ cursor: page.cursor, position: position + shown });
  };
  // From a shared link there is no trail, and the way back is by offset.
  const previous = (): void =>
    turnTo(trail.get(cursor ?? "") ?? { cursor: undefined, position: Math.max(position - size, 0) });
  useShortcut("]", next);
  useShortcut("[", previous);

  const range = `${formatNumber(position + 1)}–${formatNumber(position + shown)}`;
  return (
    <div class="pager">
      <span role="status">
        {page && (shown === 0 || (position === 0 && !page.cursor) ? counted(shown, "row") : `Rows ${range}`)}
        {wantsCount && page && (page.cursor || position > 0) && <Count view={view} />}
      </span>
      {page?.cursor && !wantsCount && (
        <Button tone="quiet" onClick={() => setWantsCount(true)}>
          Count all
        </Button>
      )}
      {page?.explanation && <span class="muted wide-only">{formatMs(page.explanation.milliseconds)}</span>}
      <span class="spacer" />
      <span class="row wide-only">
        <Button tone="quiet" onClick={() => setJumping(true)}>
          Go to row…
        </Button>
        <Select
          label="Rows on a page"
          choices={PAGE_SIZES.map((choice) => [String(choice), `${choice} rows`])}
          value={String(size)}
          onChange={(size) => navigate(linkWith({ size }))}
        />
      </span>
      <Button
        icon={ChevronsLeft}
        label="First page"
        disabled={position === 0}
        onClick={() => turnTo({ cursor: undefined, position: 0 })}
      />
      <Button icon={ChevronLeft} label="Previous page" disabled={position === 0} onClick={previous} />
      <Button icon={ChevronRight} label="Next page" disabled={page && !page.cursor} onClick={next} />
      {isJumping && <JumpDialog size={size} onClose={() => setJumping(false)} />}
    </div>
  );
}

function Count({ view }: { view: View }): VNode {
  const { data, error } = useRequest("count", (signal) => fetchCount(view, signal));
  return <>{error ? ` (${messageOf(error)})` : ` of ${data === undefined ? "…" : formatNumber(data)}`}</>;
}

function JumpDialog({ size, onClose }: { size: number; onClose: () => void }): VNode {
  const [row, setRow] = useState(1);
  const jump = (): void => {
    turnTo({ cursor: undefined, position: row - 1 });
    onClose();
  };
  const go = (
    <Button tone="primary" type="submit">
      Go
    </Button>
  );
  return (
    <Dialog title="Go to a row" onClose={onClose} onSubmit={jump} actions={go}>
      <label class="field">
        Row
        <input
          type="number"
          required
          min={1}
          max={2e9}
          onInput={(event) => setRow(event.currentTarget.valueAsNumber || 1)}
        />
      </label>
      <p class="muted">
        This skips rows by offset, and Datastore bills each row that it skips: {counted(row - 1 + size, "read")} for
        this page, against {formatNumber(size)} by cursor.
      </p>
    </Dialog>
  );
}
