// Makes entities of rows that know nothing of Datastore: those of a CSV file, and plain JSON objects.
import { LosslessNumber, parse } from "lossless-json";
import { MAX_ENTITY_DEPTH, MAX_SHORT_BYTES } from "../../data/limits.js";
import { quote } from "../../data/names.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  NULL_VALUE,
  numberIn,
  plainValue,
  Type,
  type Value,
} from "../../data/value.js";
import { decodeUtf8, encodeUtf8, type Bytes } from "../../protocol/bytes.js";
import { invalidArgument, messageOf, type StatusError } from "../../protocol/status.js";
import { bytesField, bytesTag, varint, varintTag } from "../../protocol/wire.js";
import type { CellType } from "./cell-types.js";
import { booleanValue, CELL_READERS, stringValue } from "./cells.js";
import { SeenKeys } from "./seen-keys.js";

/** Python writes these into JSON unless it is told not to. */
const NOT_FINITE = /[:,[]\s*(NaN|-?Infinity)\s*[,\]}]/;
const LONE_SURROGATE = /\p{Surrogate}/u;

export interface RowOptions {
  readonly kind: string;
  readonly namespace: string;
  /** The column that holds each entity's name, or if its type is `int`, its id. */
  readonly key: string;
  readonly types: ReadonlyMap<string, CellType>;
  readonly decimalComma: boolean;
}

export function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === "object" && json !== null && !Array.isArray(json) && !(json instanceof LosslessNumber);
}

/** As JSON.parse, but numbers keep their digits. */
export function parseExactly(text: string): unknown {
  // The parser would drop it without a word.
  if (/"__proto__"\s*:/.test(text)) throw new Error('the name "__proto__" is reserved');
  try {
    return parse(text);
  } catch (error) {
    if (error instanceof RangeError) throw new Error("it is nested too deep", { cause: error });
    const word = NOT_FINITE.exec(text)?.[1];
    throw word
      ? new Error(`${messageOf(error)}. JSON has no ${word}: write null, or "${word}" with the --type double`)
      : error;
  }
}

const columnFault = (column: string, cause: string): StatusError => invalidArgument(`${quote(column)} ${cause}`);

export class RowMapping {
  /** The entries that use this mapping have to pass through its `over`. */
  readonly seen = new SeenKeys();

  constructor(private readonly options: RowOptions) {}

  /** The cells are strings, or whatever else JSON holds. */
  entityOf(cells: Iterable<readonly [column: string, cell: unknown]>): Bytes {
    let id: Value | undefined;
    const properties = [];
    for (const [column, cell] of cells) {
      const value = this.#value(column, cell, this.options.types.get(column), 0);
      if (column === this.options.key) id = value;
      else properties.push({ name: encodeUtf8(column), value: joinValue(value) });
    }
    return joinEntity(this.#key(id), properties);
  }

  #key(id: Value | undefined): Bytes {
    const { kind, namespace, key: column } = this.options;
    if (!id || id.type === Type.null || id.content === "")
      throw columnFault(column, "is the key, and is missing or empty.");
    if (id.type !== Type.string && id.type !== Type.integer) {
      throw columnFault(column, "is the key, and must be a string or a whole number.");
    }
    const last = id.type === Type.string ? bytesField(bytesTag(3), id.content) : varint(varintTag(2)) + id.content;
    if (!this.seen.add(last)) {
      const shown = id.type === Type.string ? quote(decodeUtf8(id.content)) : numberIn(id);
      throw columnFault(column, `is the key, and an earlier row has the same one: ${shown}.`);
    }
    const element = bytesField(bytesTag(1), encodeUtf8(kind)) + last;
    return bytesField(bytesTag(1), bytesField(bytesTag(4), encodeUtf8(namespace))) + bytesField(bytesTag(2), element);
  }

  /** `type` holds for each element of a list. Inside an object, only `text` does. */
  #value(column: string, cell: unknown, type: CellType | undefined, depth: number): Value {
    if (depth > 2 * MAX_ENTITY_DEPTH + 1) throw columnFault(column, `is nested more than ${MAX_ENTITY_DEPTH} deep.`);
    if (Array.isArray(cell)) {
      const elements = cell.map((element) => joinValue(this.#value(column, element, type, depth + 1)));
      return plainValue(Type.array, joinArray(elements));
    }
    if (type === "json" && typeof cell === "string")
      return this.#value(column, parseCell(column, cell), undefined, depth);
    const value = this.#single(column, cell, type, depth);
    return type === "text" ? { ...value, excluded: true } : value;
  }

  #single(column: string, cell: unknown, type: CellType | undefined, depth: number): Value {
    if (isObject(cell)) {
      const properties = Object.entries(cell).map(([name, inner]) => ({
        name: encodeUtf8(name),
        value: joinValue(this.#value(column, inner, type === "text" ? type : undefined, depth + 1)),
      }));
      return plainValue(Type.entity, joinEntity(undefined, properties));
    }
    if (typeof cell === "boolean") return booleanValue(cell);
    if (typeof cell === "string") return this.#typed(column, cell, type ?? "string", this.options.decimalComma);
    if (!(cell instanceof LosslessNumber)) return NULL_VALUE;
    const natural = /[.eE]/.test(cell.value) ? "double" : "int";
    return this.#typed(
      column,
      cell.value,
      type === undefined || type === "text" || type === "json" ? natural : type,
      false,
    );
  }

  #typed(column: string, cell: string, type: CellType, decimalComma: boolean): Value {
    if (type === "string" || type === "text" || type === "json") {
      if (LONE_SURROGATE.test(cell)) throw columnFault(column, "holds half of a UTF-16 surrogate pair.");
      const value = stringValue(cell);
      if (type === "text" || value.content.length <= MAX_SHORT_BYTES) return value;
      throw columnFault(column, `is longer than ${MAX_SHORT_BYTES} bytes, too long to index. Give it the --type text.`);
    }
    const text = cell.trim();
    if (text === "") return NULL_VALUE;
    const reader = CELL_READERS[type];
    // With a decimal comma, a point would group thousands.
    const value = reader.read(
      decimalComma && type === "double" ? text.replace(/[.,]/g, (mark) => (mark === "," ? "." : ",")) : text,
    );
    if (value) return value;
    throw columnFault(column, `is ${quote(text)}, which is not ${reader.expected}.`);
  }
}

function parseCell(column: string, text: string): unknown {
  try {
    return text.trim() === "" ? null : parseExactly(text);
  } catch (error) {
    throw columnFault(column, `is not JSON: ${messageOf(error)}`);
  }
}
