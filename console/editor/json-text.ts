// An entity's properties as text, in the JSON of Datastore's REST API.
import { SCALARS } from "../values/scalars.js";
import type { Properties } from "./draft.js";

const TYPE_FIELDS: readonly string[] = [
  ...Object.values(SCALARS).map(({ field }) => field),
  "arrayValue",
  "entityValue",
];

/** What each field may hold. A field that a form cannot show is refused, never dropped. */
type Check = (json: unknown) => boolean;
const is =
  (...types: string[]): Check =>
  (json) =>
    types.includes(typeof json);
const object =
  (fields: Record<string, Check>): Check =>
  (json) =>
    entriesOf(json).every(([name, field]) => {
      if (!Object.hasOwn(fields, name)) throw new Error(`“${name}” is not a field here.`);
      if (!fields[name]!(field)) throw new Error(`“${name}” cannot be ${JSON.stringify(field).slice(0, 40)}.`);
      return true;
    });
const list =
  (check: Check): Check =>
  (json) =>
    Array.isArray(json) && json.every(check);

function entriesOf(json: unknown): [string, unknown][] {
  if (typeof json === "object" && json !== null && !Array.isArray(json)) return Object.entries(json);
  throw new Error(`Expected an object such as {"stringValue": "a"}, not ${JSON.stringify(json).slice(0, 40)}.`);
}

const [text, double] = [is("string"), is("number", "string")];
const element = object({ kind: text, id: text, name: text });
const key = object({
  partitionId: object({ projectId: text, databaseId: text, namespaceId: text }),
  path: list((json) => element(json) && "kind" in (json as object)),
});
const properties: Check = (json) => entriesOf(json).every(([, property]) => value(property));
const valueFields = object({
  nullValue: (json) => json === null,
  booleanValue: is("boolean"),
  integerValue: text,
  doubleValue: double,
  timestampValue: text,
  stringValue: text,
  blobValue: text,
  keyValue: key,
  geoPointValue: object({ latitude: double, longitude: double }),
  arrayValue: object({ values: list(value) }),
  entityValue: object({ key, properties }),
  meaning: Number.isInteger,
  excludeFromIndexes: is("boolean"),
});

function value(json: unknown): boolean {
  if (valueFields(json) && entriesOf(json).filter(([name]) => TYPE_FIELDS.includes(name)).length === 1) return true;
  throw new Error("A value needs exactly one field that gives its type, such as “stringValue”.");
}

export const writeProperties = (all: Properties): string => JSON.stringify(all, undefined, 2);

/** Throws an error that says what is wrong. */
export function readProperties(source: string): Properties {
  const json: unknown = JSON.parse(source, (name, field: unknown) => {
    if (typeof field !== "number") return field;
    if (name !== "integerValue" && name !== "id")
      return Object.is(field, -0) ? "-0" : Number.isFinite(field) ? field : null;
    if (!Number.isSafeInteger(field))
      throw new Error(`Put the “${name}” near ${field} in quotes, or it would be rounded.`);
    return String(field);
  });
  properties(json);
  return json as Properties;
}
