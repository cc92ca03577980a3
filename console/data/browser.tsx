import { Gauge, ListFilter, PanelLeft, Plus, RotateCw, SquareTerminal } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { refresh } from "../lib/http.js";
import { linkWith, navigate } from "../lib/location.js";
import { useShortcut } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Text } from "../values/value-view.js";
import type { Column } from "./columns.js";
import { FilterForm } from "./filter-form.js";
import { BLANK_FILTER } from "./filters.js";
import { GqlForm } from "./gql-form.js";
import { QueryResults } from "./query-results.js";
import { questionOf } from "./requests.js";
import { ScanResults } from "./scan-results.js";
import { linkToQuery, type View } from "./view.js";

interface Props {
  readonly view: View;
  readonly onCreate: () => void;
  readonly onToggleKinds: () => void;
}

/** A query, and its results. */
export function Browser({ view, onCreate, onToggleKinds }: Props): VNode {
  const { kind, gql, isExplained, isScan } = view;
  const question = questionOf(view);
  // What is being typed. It goes into the URL when it is run.
  const [filters, setFilters] = useState(view.filters);
  const [showsGql, setShowsGql] = useState(gql !== undefined);
  const [columns, setColumns] = useState<readonly Column[]>([]);
  useLayoutEffect(() => {
    setFilters(view.filters);
    setShowsGql(gql !== undefined);
  }, [question]);
  useLayoutEffect(() => setColumns([]), [kind]);

  const toggleGql = (): void => {
    if (gql !== undefined) navigate(linkToQuery({ gql: undefined }));
    setShowsGql(!showsGql);
  };
  const addFilter = (): void => setFilters([...filters, { ...BLANK_FILTER }]);
  useShortcut("f", () => showsGql || addFilter());
  useShortcut("g", () => (showsGql ? document.getElementById("gql")?.focus() : toggleGql()));

  return (
    <>
      <div class="toolbar">
        <span class="narrow-only">
          <Button icon={PanelLeft} label="Kinds" onClick={onToggleKinds} />
        </span>
        <h1 class="clip">{gql !== undefined ? "Query" : kind === undefined ? "All kinds" : <Text>{kind}</Text>}</h1>
        <Button icon={ListFilter} title="Add a filter (f)" tone="quiet" disabled={showsGql} onClick={addFilter}>
          <span class="caption">Filter</span>
        </Button>
        <Button icon={SquareTerminal} title="Write GQL (g)" tone="quiet" aria-pressed={showsGql} onClick={toggleGql}>
          <span class="caption">GQL</span>
        </Button>
        <Button
          icon={Gauge}
          title="Show the indexes used, and the bill"
          tone="quiet"
          disabled={isScan}
          aria-pressed={isExplained}
          onClick={() => navigate(linkWith({ explain: isExplained ? undefined : "1" }))}
        >
          <span class="caption">Explain</span>
        </Button>
        <span class="spacer" />
        <Button icon={RotateCw} label="Read again" onClick={refresh} />
        <Button icon={Plus} title="New entity (n)" onClick={onCreate}>
          <span class="caption">New entity</span>
        </Button>
      </div>
      {showsGql ? (
        <GqlForm view={view} />
      ) : (
        filters.length > 0 && <FilterForm view={view} filters={filters} columns={columns} onChange={setFilters} />
      )}
      {isScan ? (
        <ScanResults key={question} view={view} onColumns={setColumns} />
      ) : (
        <QueryResults view={view} onColumns={setColumns} />
      )}
    </>
  );
}
