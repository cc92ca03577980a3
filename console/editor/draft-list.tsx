// The properties of an entity, or the elements of an array, each with whatever lies inside it.
import { ChevronRight, Plus, X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Partition } from "../lib/datastore.js";
import { classes, counted, formatNumber } from "../lib/format.js";
import { Button } from "../ui/button.js";
import { Select } from "../ui/parts.js";
import { describeMeaning, isScalar, SCALAR_TYPES, type ValueType } from "../values/scalars.js";
import { isExcluded, isNew, newDraft, withExcluded, withType, type Draft } from "./draft.js";
import { TextField, ValueField } from "./value-field.js";

const SHOWN_AT_ONCE = 100;
/** A container with more than this starts closed. */
const MAX_OPEN = 12;

interface Props {
  readonly drafts: readonly Draft[];
  /** What holds them, with its path. Absent at the top. */
  readonly owner?: {
    readonly type: ValueType;
    readonly path: string;
    readonly depth: number;
    readonly isExcluded: boolean;
  };
  readonly home: Partition;
  readonly onChange: (drafts: readonly Draft[]) => void;
}

export function DraftList({ drafts, owner, home, onChange }: Props): VNode {
  const [limit, setLimit] = useState(SHOWN_AT_ONCE);
  const [search, setSearch] = useState("");
  const [addedId, setAddedId] = useState<string>();
  const addButton = useRef<HTMLDivElement>(null);
  const isList = owner !== undefined && owner.type !== "entity";
  const matching = [...drafts.entries()].filter(
    ([, draft]) => !search || isNew(draft) || draft.name?.text.toLowerCase().includes(search.toLowerCase()),
  );
  const shown = matching.filter(([, draft], i) => i < limit || isNew(draft));

  const add = (): void => {
    const last = drafts.at(-1);
    const added = isList
      ? newDraft(owner.type === "vector" ? "double" : (last?.type ?? "string"), last?.isExcluded)
      : { ...newDraft("string"), name: { text: "", isEscaped: false } };
    setAddedId(added.id);
    onChange([...drafts, added]);
  };
  const remove = (i: number): void => {
    addButton.current!.querySelector("button")!.focus({ preventScroll: true });
    onChange(drafts.toSpliced(i, 1));
  };
  const prefix = owner?.path ?? "";
  return (
    <div class={classes("drafts", isList && "elements")}>
      {!isList && drafts.length > 25 && (
        <input
          type="search"
          aria-label="Find a property"
          placeholder={`Find among ${formatNumber(drafts.length)} properties`}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      )}
      {!owner && drafts.length > 0 && (
        <div class="draft-line draft-headings" aria-hidden>
          <span>Property</span>
          <span class="draft-value">Value</span>
          <span>Type</span>
          <span>Indexed</span>
        </div>
      )}
      {shown.map(([i, draft]) => (
        <DraftRow
          key={draft.id}
          draft={draft}
          index={i}
          path={isList ? `${prefix}[${i}]` : `${prefix}${prefix && "."}${draft.name?.text || "new property"}`}
          depth={owner?.depth ?? 0}
          isInExcluded={owner?.isExcluded ?? false}
          takesFocus={draft.id === addedId}
          home={home}
          onChange={(next) => (next ? onChange(drafts.with(i, next)) : remove(i))}
        />
      ))}
      <div ref={addButton} class="row">
        <Button icon={Plus} tone="quiet" onClick={add}>
          {isList ? "Add an element" : "Add a property"}
          {owner && <span class="unseen"> to {owner.path}</span>}
        </Button>
        {shown.length < matching.length && (
          <Button tone="quiet" onClick={() => setLimit(limit * 2)}>
            Show more ({formatNumber(matching.length - shown.length)} hidden)
          </Button>
        )}
      </div>
    </div>
  );
}

interface RowProps {
  readonly draft: Draft;
  readonly index: number;
  /** Names it for screen readers: `tags[2]`, `address.city`. */
  readonly path: string;
  readonly depth: number;
  /** Whether something that holds it is excluded from indexes, so that its own flag has no effect. */
  readonly isInExcluded: boolean;
  readonly takesFocus: boolean;
  readonly home: Partition;
  /** Without a draft, it is removed. */
  readonly onChange: (draft: Draft | undefined) => void;
}

function DraftRow({ draft, index, path, depth, isInExcluded, takesFocus, home, onChange }: RowProps): VNode {
  const { name, type, children, meaning } = draft;
  const [isOpen, setOpen] = useState(children.length <= MAX_OPEN && depth < 2);
  const [wantsKey, setWantsKey] = useState(draft.text !== "");
  const showsKey = type === "entity" && (wantsKey || draft.text !== "");
  const row = useRef<HTMLDivElement>(null);
  useLayoutEffect(
    () => void (takesFocus && row.current!.querySelector<HTMLInputElement>("input, textarea")?.select()),
    [],
  );

  const types: ValueType[] = [...SCALAR_TYPES, "entity", ...(name ? (["array", "vector"] as const) : [])];
  const excluded = isInExcluded || isExcluded(draft);
  return (
    <div ref={row} class="draft" role="group" aria-label={path}>
      <div class={`draft-line type-${type}`}>
        {name ? (
          <input
            class="draft-name"
            aria-label={`Name of ${path}`}
            placeholder="name"
            title={name.text}
            spellcheck={false}
            autocapitalize="off"
            value={name.text}
            onInput={(event) => onChange({ ...draft, name: { ...name, text: event.currentTarget.value } })}
          />
        ) : (
          <span class="draft-name muted">{index}</span>
        )}
        <div class="draft-value">
          {isScalar(type) ? (
            <ValueField draft={draft} path={path} home={home} onChange={onChange} />
          ) : (
            <button type="button" class="disclosure" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              <ChevronRight aria-hidden />
              {type === "entity"
                ? counted(children.length, "property", "properties")
                : counted(children.length, "element")}
            </button>
          )}
          {type === "entity" && meaning === 0 && isOpen && !showsKey && (
            <button type="button" class="tag on-demand" onClick={() => setWantsKey(true)}>
              add a key
            </button>
          )}
          {meaning !== 0 && type !== "vector" && (
            <button
              type="button"
              class="tag"
              title="Remove the meaning"
              onClick={() => onChange({ ...draft, meaning: 0 })}
            >
              {describeMeaning(meaning)}
              <X role="img" aria-label="Remove" />
            </button>
          )}
        </div>
        <Select
          label={`Type of ${path}`}
          choices={types.map((choice) => [choice, choice])}
          value={type}
          onChange={(next) => (setOpen(true), onChange(withType(draft, next, home)))}
        />
        <label class="index-toggle" title={isInExcluded ? "What holds it is not indexed" : undefined}>
          <input
            type="checkbox"
            aria-label={`Index ${path}`}
            checked={excluded === false}
            indeterminate={excluded === "mixed"}
            disabled={isInExcluded || (type === "array" && children.length === 0)}
            onChange={() => onChange(withExcluded(draft, excluded !== true))}
          />
        </label>
        <Button icon={X} label={`Remove ${path}`} onClick={() => onChange(undefined)} />
      </div>
      {!isScalar(type) && isOpen && (
        <div class="draft-inside">
          {showsKey && (
            <div class="draft-key">
              <TextField
                draft={draft}
                label={`Key of ${path}`}
                example="KEY(Kind, 'name')"
                home={home}
                onChange={onChange}
              />
            </div>
          )}
          <DraftList
            drafts={children}
            owner={{ type, path, depth: depth + 1, isExcluded: isInExcluded || draft.isExcluded }}
            home={home}
            onChange={(children) => onChange({ ...draft, children })}
          />
        </div>
      )}
    </div>
  );
}
