import type { VNode } from "preact";
import { NEW_ENTITY } from "../data/view.js";
import type { Partition, Stored } from "../lib/datastore.js";
import { linkWith, navigate } from "../lib/location.js";
import { Button } from "../ui/button.js";
import { Note } from "../ui/states.js";
import { draftsOf, type Properties } from "./draft.js";
import { differences, editId, setEdit, spell, type Edit } from "./edits.js";

interface Props {
  readonly id: string;
  readonly edit: Edit;
  /** Absent while the edit has a fault. */
  readonly mine: Properties | undefined;
  /** What is there now, in place of the edit's base. */
  readonly stored: Stored | null;
  readonly home: Partition;
}

/** Says what someone else did to the entity during an edit. Neither way out writes anything. */
export function Conflict({ id, edit, mine, stored, home }: Props): VNode {
  const discard = <Button onClick={() => setEdit(id, undefined)}>Discard my edits</Button>;
  if (!stored) {
    const recreate = (): void => {
      setEdit(id, undefined);
      setEdit(editId(home, NEW_ENTITY), { ...edit, base: undefined });
      navigate(linkWith({ entity: NEW_ENTITY }));
    };
    return (
      <Note tone="error">
        <p>Someone deleted this entity while you were editing it.</p>
        <div class="row">
          <Button onClick={recreate}>Keep mine as a new entity</Button>
          {discard}
        </div>
      </Note>
    );
  }

  const theirs = stored.entity.properties ?? {};
  const base = spell(edit.base?.entity.properties ?? {}, home);
  const changedByThem = differences(base, spell(theirs, home));
  const changedByMe = new Set(mine && differences(base, spell(mine, home)));
  const contested = changedByThem.filter((name) => changedByMe.has(name));
  const merge = (): void => {
    const merged = [
      ...Object.entries(theirs).filter(([name]) => !changedByMe.has(name)),
      ...Object.entries(mine!).filter(([name]) => changedByMe.has(name)),
    ];
    setEdit(id, { ...edit, base: stored, content: draftsOf(Object.fromEntries(merged), home) });
  };
  const listed = (names: string[]): string =>
    names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");
  return (
    <Note tone="error">
      <p>
        Someone changed this entity while you were editing it{changedByThem.length > 0 && `: ${listed(changedByThem)}`}.
        {contested.length > 0 && ` Your edits would replace their ${listed(contested)}.`}
      </p>
      <div class="row">
        <Button disabled={!mine} onClick={merge}>
          Put my edits on top of theirs
        </Button>
        {discard}
      </div>
    </Note>
  );
}
