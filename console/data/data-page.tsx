import { Plus, Table2 } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { NameLevel } from "../../src/server/console/api.js";
import { EntityPanel } from "../editor/entity-panel.js";
import { listNames, type Partition } from "../lib/datastore.js";
import { classes } from "../lib/format.js";
import { linkWith, navigate, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { useShortcut } from "../lib/use-shortcut.js";
import { useSession } from "../shell/session.js";
import { Button } from "../ui/button.js";
import { Empty, Loaded, Loading } from "../ui/states.js";
import { SampleButton, Welcome } from "../welcome/welcome.js";
import { Browser } from "./browser.js";
import { Sidebar } from "./sidebar.js";
import { linkToPartition, NEW_ENTITY, readView } from "./view.js";

const createEntity = (): void => navigate(linkWith({ entity: NEW_ENTITY }));

export function DataPage(): VNode {
  const { project, hasData } = useSession();
  const { params } = usePlace();
  const view = readView(project, params);
  const { partition, kind, gql, filters, entity } = view;
  const asksSomething = kind !== undefined || gql !== undefined || filters.length > 0;
  // On a narrow screen the list of kinds lies over the grid.
  const [showsKinds, setShowsKinds] = useState(false);
  useLayoutEffect(() => setShowsKinds(false), [kind]);
  useShortcut("n", createEntity);

  const isWelcome = !hasData && !asksSomething;
  return (
    <main class={classes("data-page", (showsKinds || !asksSomething) && "shows-kinds", entity && "shows-entity")}>
      {!isWelcome && <Sidebar key={JSON.stringify(partition)} view={view} onPick={() => setShowsKinds(false)} />}
      <div class={isWelcome ? "page" : "browser"}>
        {isWelcome ? (
          <Welcome partition={partition} onCreate={createEntity} />
        ) : asksSomething ? (
          <Browser view={view} onCreate={createEntity} onToggleKinds={() => setShowsKinds(!showsKinds)} />
        ) : (
          <FirstKind partition={partition} />
        )}
      </div>
      {entity !== undefined && <EntityPanel key={entity} partition={partition} kind={kind} keyText={entity} />}
    </main>
  );
}

/** Goes on to the partition's first kind, as soon as it has one. */
function FirstKind({ partition }: { partition: Partition }): VNode {
  const kinds = useRequest(partition, (signal) => listNames("kinds", partition, { limit: 1 }, signal), {
    pollMs: 2000,
  });
  const kind = kinds.data?.names[0];
  useLayoutEffect(() => {
    if (kind !== undefined) navigate(linkWith({ kind }), { replace: true });
  });
  if (kind !== undefined) return <Loading />;
  return (
    <Loaded from={kinds}>
      {() => (
        <Empty icon={Table2} title="No entities here">
          <p>This namespace is empty. Choose another project, database or namespace, or put something in this one.</p>
          <Elsewhere partition={partition} />
          <div class="row">
            <Button icon={Plus} tone="primary" onClick={createEntity}>
              New entity
            </Button>
            <SampleButton partition={partition} />
          </div>
        </Empty>
      )}
    </Loaded>
  );
}

/** Links to the namespaces that have data, or if none has, to such databases. */
function Elsewhere({ partition }: { partition: Partition }): VNode | null {
  const { data } = useRequest(partition, async (signal) => {
    const list = async (level: NameLevel): Promise<readonly string[]> =>
      (await listNames(level, partition, { limit: 8 }, signal)).names;
    const namespaces = await list("namespaces");
    if (namespaces.length > 0)
      return namespaces.map((namespaceId) => [namespaceId, { ...partition, namespaceId }] as const);
    const databases = (await list("databases")).filter((name) => name !== partition.databaseId);
    return databases.map((databaseId) => [databaseId, { ...partition, databaseId, namespaceId: "" }] as const);
  });
  if (!data?.length) return null;
  return (
    <p class="row wrap">
      There is data in
      {data.map(([name, other]) => (
        <a key={name} href={linkToPartition(other)}>
          {name || "(default)"}
        </a>
      ))}
    </p>
  );
}
