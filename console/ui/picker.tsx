import { Check, ChevronsUpDown } from "lucide-preact";
import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { NameLevel, PartitionId } from "../../src/server/console/api.js";
import { listNames } from "../lib/datastore.js";
import { messageOf } from "../lib/http.js";
import { useRequest } from "../lib/use-request.js";

interface Props {
  readonly label: string;
  readonly level: NameLevel;
  readonly within: PartitionId;
  readonly value: string;
  readonly onPick: (name: string) => void;
}

const shownName = (name: string): string => name || "(default)";

/** Chooses a project, database or namespace: one that holds data, or any other by its name. */
export function Picker(props: Props): VNode {
  const [isOpen, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const close = (name?: string): void => {
    setOpen(false);
    button.current!.focus();
    if (name !== undefined) props.onPick(name);
  };
  const leave = ({ currentTarget, relatedTarget }: FocusEvent): void => {
    if (!(currentTarget as Node).contains(relatedTarget as Node | null)) setOpen(false);
  };
  return (
    <div class="picker" onFocusOut={leave}>
      <button
        ref={button}
        type="button"
        aria-haspopup="listbox"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <span class="picker-label">{props.label}</span> <span class="clip">{shownName(props.value)}</span>
        <ChevronsUpDown aria-hidden />
      </button>
      {isOpen && <Choices {...props} close={close} />}
    </div>
  );
}

function Choices({ label, level, within, value, close }: Props & { close: (name?: string) => void }): VNode {
  const [search, setSearch] = useState("");
  const [active, setActive] = useState(0);
  const input = useRef<HTMLInputElement>(null);
  const id = useId();
  const typed = search.trim();
  const { data, stale, error } = useRequest([level, within, typed], (signal) =>
    listNames(level, within, { search: typed }, signal),
  );
  const found = (data ?? stale)?.names.filter((name) => name.toLowerCase().includes(typed.toLowerCase())) ?? [];
  const names = [...new Set(typed ? [...found, typed] : [...(level === "projects" ? [] : [""]), ...found, value])];

  useLayoutEffect(() => input.current!.focus(), []);
  useLayoutEffect(
    () => void document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );

  const press = (event: KeyboardEvent): void => {
    if (event.key === "ArrowDown") setActive(Math.min(active + 1, names.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, 0));
    else if (event.key === "Enter") close(names[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  };
  return (
    <div class="popover">
      <input
        ref={input}
        role="combobox"
        aria-label={`Find a ${label.toLowerCase()}`}
        aria-expanded
        aria-controls={id}
        aria-activedescendant={`${id}-${active}`}
        placeholder="Find, or type a new name"
        spellcheck={false}
        autocapitalize="off"
        value={search}
        onInput={(event) => (setSearch(event.currentTarget.value), setActive(0))}
        onKeyDown={press}
      />
      <ul id={id} role="listbox" aria-label={label} tabIndex={-1} onMouseDown={(event) => event.preventDefault()}>
        {names.map((name, i) => (
          <li key={name} id={`${id}-${i}`} role="option" aria-selected={i === active} onClick={() => close(name)}>
            <span class="clip">{shownName(name)}</span>
            {data && !found.includes(name) && <span class="muted">empty</span>}
            {name === value && <Check aria-hidden />}
          </li>
        ))}
      </ul>
      {data?.more && <p class="muted">There are more. Type to find them.</p>}
      {error !== undefined && <p role="alert">{messageOf(error)}</p>}
    </div>
  );
}
