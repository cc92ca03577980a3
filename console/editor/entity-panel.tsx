import { CopyPlus, FileQuestion, GitFork, Trash2, X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Key } from "../../src/server/console/api.js";
import { linkToDescendants, linkToEntity, NEW_ENTITY } from "../data/view.js";
import { lookup, type Partition, type Stored } from "../lib/datastore.js";
import { linkWith, navigate } from "../lib/location.js";
import { useStore } from "../lib/store.js";
import { useRequest } from "../lib/use-request.js";
import { Button, CopyButton } from "../ui/button.js";
import { confirm } from "../ui/dialog.js";
import { Empty, Loaded } from "../ui/states.js";
import { formatKey, quoteName, readKey } from "../values/key-text.js";
import { KeyPath } from "../values/value-view.js";
import { deleteEntities } from "./delete.js";
import { draftsOf } from "./draft.js";
import { editId, edits, isOutdated, setEdit, type Edit } from "./edits.js";
import { EntityForm } from "./entity-form.js";

interface Props {
  readonly partition: Partition;
  /** That of the grid, which a new entity starts with. */
  readonly kind: string | undefined;
  readonly keyText: string;
}

export function EntityPanel({ partition, kind, keyText }: Props): VNode {
  const id = editId(partition, keyText);
  const isNew = keyText === NEW_ENTITY;
  const requested = useRequest(id, async (signal) => {
    const key = isNew ? undefined : readKey(keyText, partition);
    return { key, stored: key && (await lookup(partition, key, signal)) };
  });
  const { key, stored } = requested.data ?? {};

  const untouched = useMemo((): Edit | undefined => {
    if (isNew) return editOfNew({ path: [{ kind: kind ?? "Kind" }] }, undefined, partition);
    const content = draftsOf(stored?.entity.properties ?? {}, partition);
    return stored ? { base: stored, keyText, content, isChanged: false } : undefined;
  }, [stored?.version, kind]);
  const kept = useStore(edits).get(id);
  const edit = kept && (kept.isChanged || !isOutdated(kept, stored)) ? kept : untouched;

  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = panel.current!;
    if (!element.contains(opener)) element.focus();
    // Unless the focus has moved on, as it has when another row is opened.
    return () => void (element.contains(document.activeElement) && opener?.focus());
  }, []);

  const leave = (): void => {
    setEdit(id, undefined);
    navigate(linkWith({ entity: undefined }));
  };
  const close = async (): Promise<void> => {
    const question = {
      title: "Discard your edits?",
      body: <p class="muted">They have not been saved.</p>,
      verb: "Discard",
    };
    if (!edit?.isChanged || (await confirm(question))) leave();
  };
  const duplicate = ({ entity }: Stored): void => {
    const path = entity.key!.path!;
    const sibling = { path: path.with(-1, { kind: path.at(-1)!.kind }) };
    setEdit(editId(partition, NEW_ENTITY), editOfNew(sibling, entity.properties, partition));
    navigate(linkWith({ entity: NEW_ENTITY }));
  };
  const remove = async ({ version }: Stored): Promise<void> => {
    if (await deleteEntities(partition, [{ key, version }])) leave();
  };

  return (
    <section
      ref={panel}
      class="entity-panel"
      aria-label="Entity"
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && (event.preventDefault(), void close())}
    >
      <div class="toolbar">
        <h1>{isNew ? "New entity" : key ? <Ancestry of={key} /> : "Entity"}</h1>
        {key && <CopyButton text={formatKey(key, partition, quoteName)} label="Copy the key" />}
        <span class="spacer" />
        {key && (
          <a class="button quiet icon-only" href={linkToDescendants(key)} aria-label="Descendants" title="Descendants">
            <GitFork aria-hidden />
          </a>
        )}
        {stored && <Button icon={CopyPlus} label="Duplicate" onClick={() => duplicate(stored)} />}
        {stored && <Button icon={Trash2} label="Delete" onClick={() => remove(stored)} />}
        <Button icon={X} label="Close" onClick={close} />
      </div>
      {edit ? (
        <EntityForm id={id} edit={edit} stored={stored} partition={partition} />
      ) : (
        <Loaded from={requested}>
          {() => (
            <Empty icon={FileQuestion} title="No entity has this key">
              <p>It may have been deleted. A key can also name a parent that never existed.</p>
            </Empty>
          )}
        </Loaded>
      )}
    </section>
  );
}

function editOfNew(key: Key, properties: Stored["entity"]["properties"], home: Partition): Edit {
  return {
    base: undefined,
    keyText: formatKey(key, home),
    content: draftsOf(properties ?? {}, home),
    isChanged: false,
  };
}

/** The key's path, with a link to each ancestor. */
function Ancestry({ of: { partitionId, path = [] } }: { of: Key }): VNode {
  return (
    <>
      {path.slice(0, -1).map((element, i) => (
        <>
          <a href={linkToEntity({ partitionId, path: path.slice(0, i + 1) })}>
            <KeyPath path={[element]} />
          </a>
          <span class="punctuation"> › </span>
        </>
      ))}
      <KeyPath path={path.slice(-1)} />
    </>
  );
}
