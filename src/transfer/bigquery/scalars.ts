// The column and the JSON of each type of value that has no properties of its own.
import { readCanonicalKey } from "../../data/index-value.js";
import { elementsOf } from "../../data/path.js";
import { splitTimestamp } from "../../data/time.js";
import { numberIn, splitGeoPoint, Type, type Value } from "../../data/value.js";
import { decodeUtf8, toBuffer, type Bytes } from "../../protocol/bytes.js";
import { showDouble } from "../../protocol/words.js";

/** A column, as a schema file for `bq load` has it. */
export interface Field {
  readonly name: string;
  readonly type: string;
  readonly mode: "NULLABLE" | "REPEATED";
  readonly description?: string;
  readonly fields?: readonly Field[];
}

export const field = (name: string, type: string, fields?: readonly Field[]): Field => ({
  name,
  type,
  mode: "NULLABLE",
  fields,
});

interface Scalar {
  /** Named as it is where a property has several types. */
  readonly field: Field;
  json(value: Value): string;
}

/** BigQuery reads a JSON number as a double, so an integer that no double holds goes as a string. */
const integerJson = (n: bigint): string => (Number.isSafeInteger(Number(n)) ? String(n) : `"${n}"`);

const doubleJson = (n: number): string => (Number.isFinite(n) ? showDouble(n) : `"${n}"`);

function timestampJson({ content }: Value): string {
  const { seconds, nanos } = splitTimestamp(content);
  return `"${new Date(seconds * 1000).toISOString().slice(0, 19)}.${String(nanos / 1000).padStart(6, "0")}Z"`;
}

/** The fields that BigQuery gives a key when it loads Google's own exports, and the database. */
export const KEY_FIELDS = [
  ...["namespace", "app", "database", "path", "kind", "name"].map((name) => field(name, "STRING")),
  field("id", "INTEGER"),
];

export function keyJson(wire: Bytes): string {
  const { partition, path, kind } = readCanonicalKey(wire);
  const elements = elementsOf(path);
  const { id } = elements.at(-1)!;
  const steps = elements.flatMap(({ kind, id }) => (id === undefined ? [kind] : [kind, id]));
  const text = JSON.stringify({
    namespace: partition.namespaceId,
    app: partition.projectId,
    database: partition.databaseId,
    path: steps.map((step) => (typeof step === "string" ? JSON.stringify(step) : step)).join(", "),
    kind,
    name: typeof id === "string" ? id : null,
  });
  return `${text.slice(0, -1)},"id":${typeof id === "bigint" ? integerJson(id) : null}}`;
}

export const SCALARS = new Map<number, Scalar>([
  [Type.string, { field: field("string", "STRING"), json: ({ content }) => JSON.stringify(decodeUtf8(content)) }],
  [Type.integer, { field: field("integer", "INTEGER"), json: (value) => integerJson(numberIn(value) as bigint) }],
  [Type.double, { field: field("float", "FLOAT"), json: (value) => doubleJson(numberIn(value) as number) }],
  [Type.boolean, { field: field("boolean", "BOOLEAN"), json: ({ content }) => String(content !== "\0") }],
  [Type.timestamp, { field: field("timestamp", "TIMESTAMP"), json: timestampJson }],
  [Type.blob, { field: field("bytes", "BYTES"), json: ({ content }) => `"${toBuffer(content).toString("base64")}"` }],
  [Type.key, { field: field("key", "RECORD", KEY_FIELDS), json: ({ content }) => keyJson(content) }],
  [
    Type.geoPoint,
    {
      field: field("point", "RECORD", [field("lat", "FLOAT"), field("long", "FLOAT")]),
      json({ content }) {
        const [latitude, longitude] = splitGeoPoint(content).map(doubleJson);
        return `{"lat":${latitude},"long":${longitude}}`;
      },
    },
  ],
]);
