import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, refresh } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { Button } from "../ui/button.js";
import { Select } from "../ui/parts.js";
import { Note } from "../ui/states.js";
import { SCALAR_TYPES, SCALARS } from "../values/scalars.js";
import type { Column } from "./columns.js";
import { KEY_PROPERTY, needsScan, operandOf, OPERATORS, writeFilter, type Filter, type Operator } from "./filters.js";
import { linkToQuery, type View } from "./view.js";

interface Props {
  readonly view: View;
  /** As they are being typed. */
  readonly filters: readonly Filter[];
  readonly columns: readonly Column[];
  readonly onChange: (filters: readonly Filter[]) => void;
}

const isBlank = ({ name, text }: Filter): boolean => name === "" && text === "";

export function FilterForm({ view, filters, columns, onChange }: Props): VNode {
  const [wantsScan, setWantsScan] = useState(view.isScan);
  const [fault, setFault] = useState<string>();
  useLayoutEffect(() => setWantsScan(view.isScan), [view.isScan]);

  function apply(all: readonly Filter[]): void {
    const filled = all.filter((filter) => !isBlank(filter));
    onChange(filled);
    try {
      for (const filter of filled) operandOf(filter, view.partition);
    } catch (error) {
      return setFault(messageOf(error));
    }
    setFault(undefined);
    const isScan = filled.length > 0 && (wantsScan || filled.some(needsScan));
    const where = filled.map(writeFilter);
    if (isScan === view.isScan && String(where) === String(view.filters.map(writeFilter))) refresh();
    else navigate(linkToQuery({ where, scan: isScan ? "1" : undefined }));
  }

  const mustScan = filters.some(needsScan);
  return (
    <form class="query-form" aria-label="Filters" onSubmit={(event) => (event.preventDefault(), apply(filters))}>
      <datalist id="properties">
        {[KEY_PROPERTY, ...columns.slice(0, 1000).map(({ name }) => name)].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      {filters.map((filter, i) => (
        <div key={i} class="filter" role="group" aria-label={`Filter ${i + 1}`}>
          <span class="muted">{i === 0 ? "where" : "and"}</span>
          <FilterFields filter={filter} columns={columns} onChange={(next) => onChange(filters.with(i, next))} />
          <Button icon={X} label="Remove the filter" onClick={() => apply(filters.toSpliced(i, 1))} />
        </div>
      ))}
      {fault && <Note tone="error">{fault}</Note>}
      <div class="row filter-actions">
        <Button tone="primary" type="submit">
          {wantsScan || mustScan ? "Scan" : "Apply"}
        </Button>
        <label class="check">
          <input
            type="checkbox"
            checked={wantsScan || mustScan}
            disabled={mustScan}
            onChange={(event) => setWantsScan(event.currentTarget.checked)}
          />
          Scan every entity, to find unindexed values too
        </label>
      </div>
    </form>
  );
}

interface FieldsProps {
  readonly filter: Filter;
  readonly columns: readonly Column[];
  readonly onChange: (filter: Filter) => void;
}

function FilterFields({ filter, columns, onChange }: FieldsProps): VNode {
  const { name, operator, type, text } = filter;
  const nameInput = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (isBlank(filter) && nameInput.current!.focus()), []);

  const change = (changes: Partial<Filter>): void => {
    const next = { ...filter, ...changes };
    if (!operatorsFor(next.name).includes(next.operator)) next.operator = "=";
    if (next.operator === "contains") next.type = "string";
    if (next.type === "boolean" && next.text !== "false") next.text = "true";
    else if (type === "boolean" && next.type !== type) next.text = "";
    onChange(next);
  };
  const rename = (name: string): void => {
    const likely = name === KEY_PROPERTY ? "key" : columns.find((column) => column.name === name)?.operandType;
    change({ name, type: likely ?? type });
  };
  return (
    <>
      <input
        ref={nameInput}
        aria-label="Property"
        placeholder="property"
        list="properties"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={name}
        onInput={(event) => rename(event.currentTarget.value)}
      />
      <Select
        label="Operator"
        choices={operatorsFor(name).map((choice) => [choice, OPERATORS[choice].label])}
        value={operator}
        onChange={(operator) => change({ operator })}
      />
      {operator !== "missing" && (
        <Select
          label="Type"
          choices={SCALAR_TYPES.map((choice) => [choice, choice])}
          value={type}
          onChange={(type) => change({ type })}
        />
      )}
      {operator === "missing" || type === "null" ? null : type === "boolean" ? (
        <Select
          label="Value"
          choices={["true", "false"].map((choice) => [choice, choice])}
          value={text}
          onChange={(text) => change({ text })}
        />
      ) : (
        <input
          class="operand"
          aria-label="Value"
          placeholder={SCALARS[type].example ?? "value"}
          autocapitalize="off"
          spellcheck={false}
          value={text}
          onInput={(event) => change({ text: event.currentTarget.value })}
        />
      )}
    </>
  );
}

function operatorsFor(name: string): Operator[] {
  const all = Object.keys(OPERATORS) as Operator[];
  return all.filter((operator) => (name === KEY_PROPERTY ? OPERATORS[operator].op : operator !== "under"));
}
