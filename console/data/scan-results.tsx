import { LoaderCircle, ScanSearch, SearchX } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Row } from "../../src/server/console/api.js";
import { counted, countedEntities } from "../lib/format.js";
import { revision } from "../lib/http.js";
import { useStore } from "../lib/store.js";
import { Button } from "../ui/button.js";
import { Empty, Failure } from "../ui/states.js";
import { Grid } from "./grid.js";
import type { ResultsProps } from "./query-results.js";
import { fetchScanStep } from "./requests.js";

interface Progress {
  readonly rows: readonly Row[];
  readonly scanned: number;
  readonly cursor?: string;
  readonly isDone?: boolean;
  readonly error?: unknown;
}

/** After a write it starts again. */
export function ScanResults(props: ResultsProps): VNode {
  return <Scan key={useStore(revision)} {...props} />;
}

/** Goes step by step until it has a page of matches more, or is stopped. */
function Scan({ view, onColumns }: ResultsProps): VNode {
  const [progress, setProgress] = useState<Progress>({ rows: [], scanned: 0 });
  const [wanted, setWanted] = useState(view.size);
  const { rows, scanned, cursor, isDone, error } = progress;
  const isRunning = !isDone && !error && rows.length < wanted;

  useEffect(() => {
    if (!isRunning) return;
    const controller = new AbortController();
    fetchScanStep(view, cursor, wanted - rows.length, controller.signal).then(
      (step) =>
        setProgress({
          rows: step.rows.length > 0 ? [...rows, ...step.rows] : rows,
          scanned: scanned + step.scanned,
          cursor: step.cursor,
          isDone: step.cursor === undefined,
        }),
      (error: unknown) => controller.signal.aborted || setProgress({ ...progress, error }),
    );
    return () => controller.abort();
  }, [progress, isRunning]);

  if (error) return <Failure error={error} title="The scan failed" />;
  return (
    <>
      <div class="scan-bar">
        {isRunning ? <LoaderCircle class="spinning" aria-hidden /> : <ScanSearch aria-hidden />}
        <p>
          <strong role="status">{isRunning ? "Scanning" : isDone ? "Scan finished" : "Scan paused"}</strong>{" "}
          {counted(rows.length, "match", "matches")} in {countedEntities(scanned)} read.{" "}
          <span class="wide-only">A scan uses no index, so your application cannot run this as a query.</span>
        </p>
        {!isDone && (
          <Button onClick={() => setWanted(isRunning ? 0 : rows.length + view.size)}>
            {isRunning ? "Stop" : "Continue"}
          </Button>
        )}
      </div>
      {rows.length > 0 && <Grid view={view} rows={rows} isBusy={false} onColumns={onColumns} />}
      {rows.length === 0 && isDone && <Empty icon={SearchX} title="No entity matches" />}
    </>
  );
}
