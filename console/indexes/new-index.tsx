import { Plus, X } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { IndexShape } from "../../src/server/console/api.js";
import { messageOf } from "../lib/http.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Select } from "../ui/parts.js";
import { Note } from "../ui/states.js";
import { createIndex } from "./index-api.js";

const BLANK = { name: "", descending: false };
const DIRECTIONS = ["ascending", "descending"].map((choice) => [choice, choice] as const);

export function NewIndexDialog({ project, onClose }: { project: string; onClose: () => void }): VNode {
  const [index, setIndex] = useState<IndexShape>({ kind: "", ancestor: false, columns: [BLANK, BLANK] });
  const [refusal, setRefusal] = useState<string>();
  const { kind, ancestor, columns } = index;
  const change = (changes: Partial<IndexShape>): void => setIndex({ ...index, ...changes });
  const submit = (): void => void createIndex(project, index).then(onClose, (error) => setRefusal(messageOf(error)));
  const create = (
    <Button tone="primary" type="submit">
      Create
    </Button>
  );

  return (
    <Dialog title="New index" onClose={onClose} onSubmit={submit} actions={create}>
      <label class="field">
        Kind
        <input required value={kind} onInput={(event) => change({ kind: event.currentTarget.value })} />
      </label>
      {columns.map((column, i) => (
        <div key={i} class="row">
          <input
            class="spacer"
            required
            aria-label={`Property ${i + 1}`}
            placeholder="property"
            value={column.name}
            onInput={(event) => change({ columns: columns.with(i, { ...column, name: event.currentTarget.value }) })}
          />
          <Select
            label={`Direction ${i + 1}`}
            choices={DIRECTIONS}
            value={column.descending ? "descending" : "ascending"}
            onChange={(way) => change({ columns: columns.with(i, { ...column, descending: way === "descending" }) })}
          />
          <Button
            icon={X}
            label={`Remove property ${i + 1}`}
            onClick={() => change({ columns: columns.toSpliced(i, 1) })}
          />
        </div>
      ))}
      <div class="row">
        <Button icon={Plus} tone="quiet" onClick={() => change({ columns: [...columns, BLANK] })}>
          Add a property
        </Button>
        <span class="spacer" />
        <label class="check">
          <input type="checkbox" checked={ancestor} onChange={() => change({ ancestor: !ancestor })} />
          For ancestor queries
        </label>
      </div>
      <p class="muted">It is built for this project, and is not added to the index file.</p>
      {refusal && <Note tone="error">{refusal}</Note>}
    </Dialog>
  );
}
