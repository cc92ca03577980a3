// Validates a query's filter, and turns it into an OR of ANDs.
import { canonicalValue, topLevel } from "../data/canonical.js";
import { readCanonicalKey, toIndexValue } from "../data/index-value.js";
import { Meaning } from "../data/meaning.js";
import { checkName, KEY_PROPERTY } from "../data/names.js";
import type { Database, Partition } from "../data/partition.js";
import type { Rules } from "../data/rules.js";
import { splitArray, splitValue, Type } from "../data/value.js";
import { encodeUtf8, toBytes, type Bytes } from "../protocol/bytes.js";
import {
  CompositeFilter_Operator as Junction,
  PropertyFilter_Operator as Operator,
  type CompositeFilter,
  type Filter,
  type PropertyFilter,
  type PropertyReference,
} from "../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../protocol/status.js";
import type { Condition } from "./query.js";

const MAX_QUERY_PARTS = 100;
const MAX_BRANCHES = 30;
const MAX_NOT_IN_VALUES = 10;

const OPERATORS: Partial<Record<Operator, Condition["operator"]>> = {
  [Operator.EQUAL]: "=",
  [Operator.NOT_EQUAL]: "!=",
  [Operator.LESS_THAN]: "<",
  [Operator.LESS_THAN_OR_EQUAL]: "<=",
  [Operator.GREATER_THAN]: ">",
  [Operator.GREATER_THAN_OR_EQUAL]: ">=",
};

/** What a query is read against. */
export interface QueryScope {
  readonly database: Database;
  readonly partition: Partition;
  readonly rules: Rules;
}

export interface NormalFilter {
  readonly branches: Condition[][];
  readonly ancestor: Bytes | undefined;
  /** The properties that have an IN filter. */
  readonly listed: readonly string[];
  /** How many property filters there were. */
  readonly size: number;
}

interface Branch {
  readonly conditions: Condition[];
  readonly ancestor: Bytes | undefined;
}

const EVERYTHING: Branch = { conditions: [], ancestor: undefined };

export function readPropertyName(reference: PropertyReference | undefined, what: string): string {
  if (!reference) throw invalidArgument(`${what} must name a property.`);
  checkName(encodeUtf8(reference.name), "property.name", true);
  return reference.name;
}

export function checkQuerySize(parts: number): void {
  if (parts <= MAX_QUERY_PARTS) return;
  throw invalidArgument(`The query is too large. It may have ${MAX_QUERY_PARTS} filters and sort orders in total.`);
}

export function normaliseFilter(filter: Filter | undefined, scope: QueryScope): NormalFilter {
  const reader = new FilterReader(scope);
  // Some clients send an empty Filter for none.
  const branches = filter?.filterType.case ? reader.read(filter) : [EVERYTHING];
  const { listed, size, negations, hasOr, hasNotIn } = reader;
  if (negations > 1) throw invalidArgument("Only a single 'NOT_EQUAL' or 'NOT_IN' is allowed per query.");
  if (hasNotIn && (hasOr || listed.length > 0)) {
    throw invalidArgument("'NOT_IN' cannot be used in the same query with 'IN' or 'OR'.");
  }
  const { ancestor } = branches[0]!;
  if (branches.some((branch) => branch.ancestor !== ancestor)) {
    throw invalidArgument("All disjunctions of a query must have the same ancestor filter.");
  }
  return { branches: branches.map(({ conditions }) => conditions), ancestor, listed, size };
}

class FilterReader {
  readonly listed: string[] = [];
  size = 0;
  negations = 0;
  hasOr = false;
  hasNotIn = false;

  constructor(private readonly scope: QueryScope) {}

  read({ filterType }: Filter): Branch[] {
    if (filterType.case === "propertyFilter") return this.#readProperty(filterType.value);
    if (filterType.case === "compositeFilter") return this.#readComposite(filterType.value);
    throw invalidArgument("A filter must have exactly one of composite_filter and property_filter.");
  }

  #readComposite({ op, filters }: CompositeFilter): Branch[] {
    const isOr = op === Junction.OR && this.scope.rules.disjunctions;
    if (op !== Junction.AND && !isOr) {
      throw invalidArgument(`unsupported composite property operator: ${Junction[op] ?? op}`);
    }
    if (filters.length === 0) throw invalidArgument("A composite filter must have at least one sub-filter.");
    this.hasOr ||= isOr && filters.length > 1;
    let branches = isOr ? [] : [EVERYTHING];
    for (const filter of filters) {
      const others = this.read(filter);
      branches = isOr ? [...branches, ...others] : branches.flatMap((a) => others.map((b) => both(a, b)));
      if (branches.length > MAX_BRANCHES) {
        throw invalidArgument(`Too many disjunctions after normalization. The maximum is ${MAX_BRANCHES}.`);
      }
    }
    return branches;
  }

  #readProperty({ property, op, value }: PropertyFilter): Branch[] {
    checkQuerySize(++this.size);
    const name = readPropertyName(property, "A property filter");
    const wire = toBytes(value);
    const branch = (operator: Condition["operator"], values: Bytes[]): Branch => ({
      conditions: values.map((value) => ({ name, operator, value })),
      ancestor: undefined,
    });
    const { rules } = this.scope;

    if (op === Operator.HAS_ANCESTOR) {
      if (name !== KEY_PROPERTY) throw invalidArgument(`HAS_ANCESTOR can filter only on the property ${KEY_PROPERTY}.`);
      if (splitValue(wire).type !== Type.key) throw invalidArgument("HAS_ANCESTOR requires a key value.");
      return [{ conditions: [], ancestor: this.#readOperand(name, wire, "ancestor") }];
    }
    if (op === Operator.IN) {
      const values = this.#readList(name, wire, "IN", MAX_BRANCHES);
      if (rules.disjunctions) this.listed.push(name);
      else if (values.length > 1) throw invalidArgument(`Filter has ${values.length} properties, expected 1`);
      return values.map((value) => branch("=", [value]));
    }
    if (op === Operator.NOT_IN || op === Operator.NOT_EQUAL) {
      if (!rules.disjunctions) throw invalidArgument(`${Operator[op]} is not supported in ${rules.name} mode.`);
      this.negations++;
    }
    if (op === Operator.NOT_IN) {
      this.hasNotIn = true;
      return [branch("!=", this.#readList(name, wire, "NOT_IN", MAX_NOT_IN_VALUES))];
    }
    const operator = OPERATORS[op];
    if (!operator) throw invalidArgument(`The filter on ${name} has no known operator.`);
    return [branch(operator, [this.#readOperand(name, wire)])];
  }

  #readList(name: string, wire: Bytes, operator: string, max: number): Bytes[] {
    const { type, content } = splitValue(wire);
    if (type !== Type.array) throw invalidArgument(`${operator} requires an ArrayValue.`);
    const values = new Set<Bytes>();
    for (const element of splitArray(content)) {
      if (values.add(this.#readOperand(name, element)).size > max) {
        throw invalidArgument(`${operator} supports up to ${max} values.`);
      }
    }
    if (values.size === 0) throw invalidArgument(`${operator} requires a non-empty ArrayValue.`);
    return [...values];
  }

  #readOperand(name: string, wire: Bytes, role = `${KEY_PROPERTY} filter`): Bytes {
    const { database, partition, rules } = this.scope;
    const value = splitValue(wire);
    if (value.type === Type.array) throw invalidArgument(`A list value is not allowed in the filter on ${name}.`);
    if (value.excluded) throw invalidArgument(`The filter on ${name} has a value that is excluded from indexes.`);
    if (value.meaning === Meaning.projected) value.meaning = 0;
    canonicalValue(value, encodeUtf8(name), topLevel(database, rules));
    if (name !== KEY_PROPERTY) {
      const encoded = toIndexValue(value);
      if (encoded === undefined) throw invalidArgument(`An entity value is not allowed in the filter on ${name}.`);
      return encoded;
    }
    if (value.type !== Type.key) throw invalidArgument(`${KEY_PROPERTY} filter value must be a Key`);
    const key = readCanonicalKey(value.content);
    database.checkHolds(key.partition);
    if (key.partition.id !== partition.id) {
      const [ours, theirs] = [partition.namespaceId, key.partition.namespaceId];
      throw invalidArgument(`The query namespace is '${ours}' but ${role} namespace is '${theirs}'.`);
    }
    return key.path;
  }
}

function both(a: Branch, b: Branch): Branch {
  if (a.ancestor && b.ancestor && a.ancestor !== b.ancestor) {
    throw invalidArgument("A query can have only one ancestor filter.");
  }
  return { conditions: [...a.conditions, ...b.conditions], ancestor: a.ancestor ?? b.ancestor };
}
