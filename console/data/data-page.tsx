import { Plus, Table2 } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { EntityPanel } from "../editor/entity-panel.js";
import { listNames } from "../lib/datastore.js";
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
import { NEW_ENTITY, readView, type View } from "./view.js";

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
    <div class={classes("data-page", (showsKinds || !asksSomething) && "shows-kinds", entity && "shows-entity")}>
      {!isWelcome && <Sidebar key={JSON.stringify(partition)} view={view} onPick={() => setShowsKinds(false)} />}
      <main class={isWelcome ? "page" : "browser"}>
        {isWelcome ? (
          <Welcome partition={partition} onCreate={createEntity} />
        ) : asksSomething ? (
          <Browser view={view} onCreate={createEntity} onToggleKinds={() => setShowsKinds(!showsKinds)} />
        ) : (
          <FirstKind view={view} />
        )}
      </main>
      {entity !== undefined && <EntityPanel key={entity} partition={partition} kind={kind} keyText={entity} />}
    </div>
  );
}

/** Goes on to the partition's first kind, as soon as it has one. */
function FirstKind({ view: { partition } }: { view: View }): VNode {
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
