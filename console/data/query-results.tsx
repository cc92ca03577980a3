import { ScanSearch, SearchX } from "lucide-preact";
import type { VNode } from "preact";
import type { Explanation } from "../../src/server/console/api.js";
import { MissingIndex } from "../indexes/missing-index.js";
import { counted, formatMs, formatNumber } from "../lib/format.js";
import { ApiError } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Button } from "../ui/button.js";
import { Facts } from "../ui/parts.js";
import { Empty, Failure, Loading } from "../ui/states.js";
import type { Column } from "./columns.js";
import { KEY_PROPERTY } from "./filters.js";
import { Grid } from "./grid.js";
import { Pager } from "./pager.js";
import { fetchPage, questionOf } from "./requests.js";
import { linkToQuery, type View } from "./view.js";

export interface ResultsProps {
  readonly view: View;
  /** Tells what columns the rows have, whenever there are rows. */
  readonly onColumns: (columns: readonly Column[]) => void;
}

export function QueryResults({ view, onColumns }: ResultsProps): VNode {
  const id = JSON.stringify([questionOf(view), view.cursor, view.position, view.size]);
  const { data, stale, error } = useRequest(id, async (signal) => ({ id, ...(await fetchPage(view, signal)) }));
  if (error) {
    const isRefusal =
      !(error instanceof ApiError) || ["INVALID_ARGUMENT", "FAILED_PRECONDITION"].includes(error.status);
    return <Failure error={error} title={isRefusal ? "Datastore does not take this query" : undefined} />;
  }
  // The last rows stay until the next arrive, so that turning a page does not flash.
  const page = data ?? (stale?.rows.length ? stale : undefined);
  if (!page) return <Loading />;
  if (page.missingIndex) return <MissingIndex {...page.missingIndex} />;
  return (
    <>
      {view.isExplained && page.explanation && <ExplanationView {...page.explanation} />}
      {page.rows.length > 0 ? (
        <Grid
          key={view.gql ?? view.kind}
          pageId={page.id}
          view={view}
          rows={page.rows}
          isBusy={!data}
          onColumns={onColumns}
        />
      ) : (
        <NoResults view={view} />
      )}
      <Pager key={questionOf(view)} view={view} page={data} />
    </>
  );
}

function ExplanationView({ indexes, scanned, milliseconds, operations }: Explanation): VNode {
  const bill = ({ reads, small }: Explanation["operations"]["classic"]): string =>
    counted(reads, "read") + (small > 0 ? `, ${formatNumber(small)} small` : "");
  return (
    <section class="explanation" aria-label="Explanation">
      <Facts
        facts={{
          [indexes.length > 1 ? "Indexes, merged" : "Index"]: indexes.length > 0 && <code>{indexes.join(" ")}</code>,
          "Index rows scanned": scanned && formatNumber(scanned.indexRows),
          "Entities read": scanned && formatNumber(scanned.entities),
          Time: formatMs(milliseconds),
          "Billed today": bill(operations.current),
          "Billed in 2013": bill(operations.classic),
        }}
      />
    </section>
  );
}

function NoResults({ view: { gql, filters, order, position } }: { view: View }): VNode {
  if (position > 0) return <Empty icon={SearchX} title="The results end before this page" />;
  const canScan = gql === undefined && filters.some(({ name }) => name !== KEY_PROPERTY);
  if (gql === undefined && !canScan && !order) return <Empty icon={SearchX} title="No entities" />;
  return (
    <Empty icon={SearchX} title="No results">
      <p>
        A query finds only indexed values, and only of the right type: the integer 4 is neither 4.0 nor “4”. Sorting
        leaves out entities that have no indexed value to sort by.
      </p>
      <div class="row">
        {canScan && (
          <Button icon={ScanSearch} onClick={() => navigate(linkToQuery({ scan: "1" }))}>
            Scan every entity instead
          </Button>
        )}
        {gql === undefined && order && (
          <Button onClick={() => navigate(linkToQuery({ asc: undefined, desc: undefined }))}>Stop sorting</Button>
        )}
      </div>
    </Empty>
  );
}
