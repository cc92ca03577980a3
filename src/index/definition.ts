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
