import { Layers, Plus } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { IndexSize } from "../../src/server/console/api.js";
import { revision } from "../lib/http.js";
import { useStore } from "../lib/store.js";
import { useRequest } from "../lib/use-request.js";
import { useSession } from "../shell/session.js";
import { fetchOverview } from "../traces/trace-api.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { PageHeading, Table } from "../ui/parts.js";
import { Empty, Loaded, Note } from "../ui/states.js";
import { BuiltInIndexes } from "./built-in-indexes.js";
import { listIndexes, measureIndex, type Indexes } from "./index-api.js";
import { IndexRow } from "./index-row.js";
import { NewIndexDialog } from "./new-index.js";

export function IndexesPage(): VNode {
  const { project } = useSession();
  const [isCreating, setCreating] = useState(false);
  const requested = useRequest(project, (signal) => listIndexes(project, signal), { pollMs: 1500 });
  const lead = "Composite indexes. Every kind and every indexed property has a built-in index besides.";
  return (
    <main class="page">
      <PageHeading title="Indexes" lead={lead}>
        <Button icon={Plus} onClick={() => setCreating(true)}>
          New index
        </Button>
      </PageHeading>
      <Loaded from={requested}>{(data) => <IndexList project={project} {...data} />}</Loaded>
      {isCreating && <NewIndexDialog project={project} onClose={() => setCreating(false)} />}
    </main>
  );
}

function IndexList({ project, indexes, indexFile }: Indexes & { project: string }): VNode {
  const sizes = useSizes(
    project,
    indexes.filter(({ state }) => state === "ready").map(({ id }) => id),
  );
  const traces = useRequest("traces", fetchOverview, { pollMs: 5000 }).data;
  const uses = traces?.indexes.filter((use) => use.project === project) ?? [];
  const queriesOf = (name: string): number => uses.find((use) => use.composite && use.index === name)?.queries ?? 0;
  // An automatic index that only the console's own queries have used is none that the application needs.
  const needed = indexes.filter(
    ({ state, source, usedSuffixLengths }) =>
      state !== "deleting" && (usedSuffixLengths.length > 0 || (source !== "automatic" && source !== "removed")),
  );
  return (
    <>
      {indexFile?.error && <Note tone="warning">{indexFile.error}</Note>}
      {indexes.length === 0 ? (
        <div class="card">
          <Empty icon={Layers} title="No composite indexes">
            <p>A query needs one when it filters on one property and sorts by another, or sorts by two.</p>
          </Empty>
        </div>
      ) : (
        <Table label="Indexes" columns={["Kind", "Properties", "State", "Source", "Use", "Rows#", "Size#", "_Actions"]}>
          {indexes.map((index) => (
            <IndexRow
              key={index.id}
              project={project}
              index={index}
              size={sizes.get(index.id)}
              queries={queriesOf(index.name)}
            />
          ))}
        </Table>
      )}
      <BuiltInIndexes uses={uses.filter(({ composite, writes }) => !composite && writes > 0)} />
      {needed.length > 0 && (
        <section class="stack">
          <div>
            <h2>As index.yaml</h2>
            <p class="muted">Those that are declared, and those that your application’s queries have used.</p>
          </div>
          <Code code={`indexes:\n\n${[...new Set(needed.map(({ yaml }) => yaml))].join("\n")}`} name="YAML" />
        </section>
      )}
      {indexFile && (
        <p class="muted">
          The index file is <code>{indexFile.path}</code>
          {!indexFile.exists && ", which does not exist yet"}. Browsing in the console never adds to it.
        </p>
      )}
    </>
  );
}

/** Each size takes a pass over the index, so they are asked for one at a time. */
function useSizes(project: string, ids: readonly string[]): ReadonlyMap<string, IndexSize> {
  const [sizes, setSizes] = useState<ReadonlyMap<string, IndexSize>>(new Map());
  useEffect(() => {
    const controller = new AbortController();
    void (async () => {
      for (const id of ids) {
        // An index that has gone meanwhile has no size, and the list shows any other trouble.
        const size = await measureIndex(project, id, controller.signal).catch(() => undefined);
        if (controller.signal.aborted) return;
        if (size) setSizes((known) => new Map(known).set(id, size));
      }
    })();
    return () => controller.abort();
  }, [ids.join(), useStore(revision)]);
  return sizes;
}
