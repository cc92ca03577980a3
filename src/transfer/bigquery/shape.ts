// One schema for the entities of a kind, which need not agree on anything. It is learnt from all of them first.
//
//   a property of one type           a column of that type
//   sometimes a list                 REPEATED, and a single value is a list of one
//   several types, or null in a list a RECORD with a field for each type, of which one is set, or none for null
//   an embedded entity               a RECORD of its properties
//   past BigQuery's limits           together in `__other__`, as a string of the REST API's JSON
import { joinEntity, splitArray, splitEntity, splitValue, Type, type Property, type Value } from "../../data/value.js";
import { decodeUtf8, detach, type Bytes } from "../../protocol/bytes.js";
import { entityLine } from "../text/json-lines.js";
import { assignNames, COLUMN_NAMES } from "./names.js";
import { field, KEY_FIELDS, keyJson, SCALARS, type Field } from "./scalars.js";

/** A table may have 10,000 columns. Known properties may still gain types, and the top level is served last. */
const COLUMN_BUDGET = { top: 8000, nested: 4000 };
/** An embedded entity with more names than this is a map, whose names are data. */
const MAX_NESTED_PROPERTIES = 500;
/** Records may be nested 15 deep. Each entity may take two levels, and so may a key. */
const MAX_DEPTH = 6;
const MAX_DESCRIPTION_LENGTH = 1000;

/** The properties of a kind, or of the entities embedded in one property. */
export class Shape {
  readonly #columns = new Map<Bytes, Column>();
  #hasKey = false;
  #hasOthers = false;

  constructor(
    private readonly depth = 0,
    readonly spent = { columns: 0 },
  ) {}

  learn(entity: Bytes): void {
    const { key, properties } = splitEntity(entity);
    if (key && !this.#hasKey) this.spent.columns += KEY_FIELDS.length + 1;
    if (key) this.#hasKey = true;
    for (const { name, value } of properties) {
      if (!this.#columns.has(name) && this.#hasRoom())
        this.#columns.set(detach(name), new Column(this.depth, this.spent));
      const column = this.#columns.get(name);
      if (column) column.learn(splitValue(value));
      else this.#hasOthers = true;
    }
  }

  /** Ends the learning. It has to come before `json`. */
  fields(): Field[] {
    const columns = [...this.#columns].sort(([a], [b]) => (a < b ? -1 : 1));
    const originals = columns.map(([name]) => decodeUtf8(name));
    const names = assignNames(originals, COLUMN_NAMES);
    const fields = columns.map(([, column], i): Field => {
      const [name, original] = [(column.name = names[i]!), originals[i]!];
      const description = `The property ${JSON.stringify(original)}`.slice(0, MAX_DESCRIPTION_LENGTH);
      return { ...column.field(), ...(name !== original && { description }) };
    });
    if (this.#hasKey) fields.unshift(field("__key__", "RECORD", KEY_FIELDS));
    // A record needs at least one field.
    return this.#hasOthers || fields.length === 0 ? [...fields, field("__other__", "STRING")] : fields;
  }

  json(entity: Bytes): string {
    const { key, properties } = splitEntity(entity);
    const members = key ? [`"__key__":${keyJson(key)}`] : [];
    const others: Property[] = [];
    for (const property of properties) {
      const column = this.#columns.get(property.name);
      if (column) members.push(`"${column.name}":${column.json(splitValue(property.value))}`);
      else others.push(property);
    }
    if (others.length > 0) {
      members.push(`"__other__":${JSON.stringify(decodeUtf8(entityLine(joinEntity(undefined, others))).trimEnd())}`);
    }
    return `{${members.join(",")}}`;
  }

  #hasRoom(): boolean {
    if (this.depth === 0) return this.spent.columns < COLUMN_BUDGET.top;
    const isNarrow = this.#columns.size < MAX_NESTED_PROPERTIES;
    return this.depth < MAX_DEPTH && isNarrow && this.spent.columns < COLUMN_BUDGET.nested;
  }
}

class Column {
  name = "";
  readonly #types = new Set<number>();
  #embedded: Shape | undefined;
  #isRepeated = false;
  #hasNullElement = false;

  constructor(
    private readonly depth: number,
    private readonly spent: { columns: number },
  ) {
    spent.columns++;
  }

  learn(value: Value): void {
    if (value.type !== Type.array) return this.#learnSingle(value);
    this.#isRepeated = true;
    for (const element of splitArray(value.content).map(splitValue)) {
      if (element.type === Type.null) this.#hasNullElement = true;
      this.#learnSingle(element);
    }
  }

  field(): Field {
    const choices = [...SCALARS].flatMap(([type, scalar]) => (this.#types.has(type) ? scalar.field : []));
    if (this.#embedded) choices.push(field("entity", "RECORD", this.#embedded.fields()));
    if (choices.length === 0) choices.push(SCALARS.get(Type.string)!.field);
    const { type, fields } = this.#isChoice ? { type: "RECORD", fields: choices } : choices[0]!;
    return { name: this.name, type, mode: this.#isRepeated ? "REPEATED" : "NULLABLE", fields };
  }

  json(value: Value): string {
    if (value.type === Type.null) return this.#isRepeated ? "[]" : "null";
    if (!this.#isRepeated) return this.#singleJson(value);
    const elements = value.type === Type.array ? splitArray(value.content).map(splitValue) : [value];
    return `[${elements.map((element) => this.#singleJson(element)).join(",")}]`;
  }

  get #isChoice(): boolean {
    return this.#types.size > 1 || this.#hasNullElement;
  }

  #learnSingle({ type, content }: Value): void {
    if (type === Type.null) return;
    if (!this.#types.has(type)) this.spent.columns += (SCALARS.get(type)?.field.fields?.length ?? 0) + 1;
    this.#types.add(type);
    if (type === Type.entity) (this.#embedded ??= new Shape(this.depth + 1, this.spent)).learn(content);
  }

  #singleJson(value: Value): string {
    if (value.type === Type.null) return "{}";
    const scalar = SCALARS.get(value.type);
    const json = scalar ? scalar.json(value) : this.#embedded!.json(value.content);
    return this.#isChoice ? `{"${scalar?.field.name ?? "entity"}":${json}}` : json;
  }
}
