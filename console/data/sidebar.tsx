import { Search, Table2 } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { listNames } from "../lib/datastore.js";
import { messageOf } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { moveFocus, useShortcut } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Picker } from "../ui/picker.js";
import { Text } from "../values/value-view.js";
import { linkToPartition, type View } from "./view.js";

const KINDS_AT_ONCE = 200;

export function Sidebar({ view: { partition, kind }, onPick }: { view: View; onPick: () => void }): VNode {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(KINDS_AT_ONCE);
  const input = useRef<HTMLInputElement>(null);
  const { data, stale, error } = useRequest([search, limit, kind === undefined], (signal) =>
    listNames("kinds", partition, { search, limit }, signal),
  );
  const { names, more } = data ?? stale ?? {};
  const tabStop = names?.find((name) => name === kind) ?? names?.[0];
  useShortcut("/", () => input.current!.select());

  const openFirst = (event: KeyboardEvent): void => {
    const first = names?.find((name) => name.toLowerCase().includes(search.toLowerCase()));
    if (event.key === "Enter" && first !== undefined) navigate(linkToPartition(partition, { kind: first }));
  };
  return (
    <nav class="sidebar" aria-label="Kinds">
      <Picker
        label="Database"
        level="databases"
        within={partition}
        value={partition.databaseId}
        onPick={(databaseId) => navigate(linkToPartition({ ...partition, databaseId, namespaceId: "" }))}
      />
      <Picker
        label="Namespace"
        level="namespaces"
        within={partition}
        value={partition.namespaceId}
        onPick={(namespaceId) => navigate(linkToPartition({ ...partition, namespaceId }))}
      />
      <div class="kinds" onKeyDown={(event) => moveFocus(event, "input, a")}>
        <label class="search">
          <Search aria-hidden />
          <input
            ref={input}
            aria-label="Find a kind"
            placeholder="Find a kind"
            spellcheck={false}
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
            onKeyDown={openFirst}
          />
          <kbd aria-hidden>/</kbd>
        </label>
        <div class="kind-list">
          {names?.map((name) => (
            <a
              key={name}
              href={linkToPartition(partition, { kind: name })}
              title={name}
              tabIndex={name === tabStop ? 0 : -1}
              aria-current={name === kind}
              onClick={onPick}
            >
              <Table2 aria-hidden />
              <span class="clip">
                <Text>{name}</Text>
              </span>
            </a>
          ))}
          {more && (
            <Button tone="quiet" onClick={() => setLimit(limit * 2)}>
              Show more kinds
            </Button>
          )}
          {names?.length === 0 && <p class="muted">{search ? "No kind has that in its name." : "No kinds."}</p>}
          {error !== undefined && <p class="muted">{messageOf(error)}</p>}
        </div>
      </div>
    </nav>
  );
}
