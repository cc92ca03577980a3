import { KEY_PROPERTY } from "../data/names.js";

/** One property of an index, or of a sort order. */
export interface Column {
  readonly name: string;
  readonly descending: boolean;
}

/** A composite index, as index.yaml describes one. */
export interface IndexDefinition {
  readonly kind: string;
  readonly ancestor: boolean;
  readonly columns: readonly Column[];
}

/** Text that is equal for two definitions exactly when they are the same index. */
export function identityOf({ kind, ancestor, columns }: IndexDefinition): string {
  return JSON.stringify([kind, ancestor, columns.map(({ name, descending }) => [name, descending])]);
}

/** For people: `Task(ancestor, done, -created)`. */
export function describeIndex({ kind, ancestor, columns }: IndexDefinition): string {
  const names = columns.map(({ name, descending }) => (descending ? `-${name}` : name));
  return `${kind}(${(ancestor ? ["ancestor", ...names] : names).join(", ")})`;
}

/** Every row ends in its entity's path, so a last column of ascending keys adds nothing. */
export function withoutFinalKey(columns: readonly Column[]): readonly Column[] {
  const last = columns.at(-1);
  return last?.name === KEY_PROPERTY && !last.descending ? columns.slice(0, -1) : columns;
}

export function sameColumns(a: readonly Column[], b: readonly Column[]): boolean {
  return a.length === b.length && a.every((x, i) => x.name === b[i]!.name && x.descending === b[i]!.descending);
}
