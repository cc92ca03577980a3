// Edits that have not been saved. They outlast the panel, so that following a link or going back loses none.
import type { Partition, Stored } from "../lib/datastore.js";
import { Store } from "../lib/store.js";
import { draftsOf, propertiesOf, type Draft, type Properties } from "./draft.js";
import { readProperties } from "./json-text.js";

export interface Edit {
  /** The entity as it was when the edit began. A new one has none, and has the text of its key instead. */
  readonly base: Stored | undefined;
  readonly keyText: string;
  /** The properties, as a form or as JSON. */
  readonly content: readonly Draft[] | string;
  readonly isChanged: boolean;
}

export const edits = new Store<ReadonlyMap<string, Edit>>(new Map());

export const editId = (partition: Partition, keyText: string): string => JSON.stringify([partition, keyText]);

export function setEdit(id: string, edit: Edit | undefined): void {
  const kept = [...edits.value].filter(([other, { isChanged }]) => other !== id && isChanged);
  edits.set(new Map(edit ? [...kept, [id, edit]] : kept));
}

addEventListener("beforeunload", (event) => {
  if ([...edits.value.values()].some(({ isChanged }) => isChanged)) event.preventDefault();
});

/** Throws an error that says what is wrong. */
export function propertiesIn(content: Edit["content"], home: Partition): Properties {
  return typeof content === "string" ? readProperties(content) : propertiesOf(content, home);
}

/** Each property in one spelling, so that equal values have equal text. */
export function spell(properties: Properties, home: Partition): Map<string, string> {
  const entries = Object.entries(propertiesOf(draftsOf(properties, home), home));
  return new Map(entries.map(([name, value]) => [name, JSON.stringify(value)]));
}

/** The names of the properties that were added, changed or removed. */
export function differences(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
}

/** Whether the entity has changed since the edit began. What was last read may be older than what was last saved. */
export function isOutdated({ base }: Edit, stored: Stored | null | undefined): boolean {
  if (base === undefined || stored === undefined) return false;
  return stored === null || BigInt(stored.version) > BigInt(base.version);
}
