// Values as a table shows them: as GQL literals, where GQL has one.
import type { Entity, Key, Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";

/** No cell shows more characters than this, so longer values are not spelt out to their end. */
export const MAX_SHOWN = 400;

const quoted = (text: string, quote: string): string =>
  quote + text.slice(0, MAX_SHOWN).replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;

export function showName(name: string): string {
  return /^[\p{L}_$][\p{L}\p{N}_$.]*$/u.test(name) ? name : quoted(name, "`");
}

/** `home` is the key whose project and namespace go without saying. */
export function showKey({ partitionId, path }: Key, home: Key | undefined): string {
  const { projectId = "", namespaceId = "" } = partitionId ?? {};
  const isAbroad = projectId !== "" && projectId !== home?.partitionId?.projectId;
  const showsNamespace = isAbroad ? namespaceId !== "" : namespaceId !== home?.partitionId?.namespaceId;
  const parts = [
    ...(isAbroad ? [`PROJECT(${quoted(projectId, "'")})`] : []),
    ...(showsNamespace ? [`NAMESPACE(${quoted(namespaceId, "'")})`] : []),
    ...path.flatMap(({ kind, idType }) => [
      showName(kind),
      ...(idType.case === "name" ? [quoted(idType.value, "'")] : idType.case === "id" ? [idType.value] : []),
    ]),
  ];
  return `KEY(${parts.join(", ")})`;
}

export function showValue({ valueType }: Value, home: Key | undefined): string {
  switch (valueType.case) {
    case undefined:
    case "nullValue":
      return "NULL";
    case "booleanValue":
      return valueType.value ? "TRUE" : "FALSE";
    case "integerValue":
      return String(valueType.value);
    case "doubleValue":
      return showDouble(valueType.value);
    case "stringValue":
      return quoted(valueType.value, "'");
    case "timestampValue": {
      const { seconds, nanos } = valueType.value;
      const fraction = nanos === 0 ? "" : `.${String(nanos).padStart(9, "0").slice(0, 6)}`;
      return new Date(Number(seconds) * 1000).toISOString().replace(".000", fraction);
    }
    case "blobValue":
      return `BLOB('${Buffer.from(valueType.value.subarray(0, MAX_SHOWN)).toString("base64url")}')`;
    case "keyValue":
      return showKey(valueType.value, home);
    case "geoPointValue":
      return `GEOPT(${valueType.value.latitude}, ${valueType.value.longitude})`;
    case "arrayValue":
      return `[${showList(valueType.value.values, (value) => showValue(value, home))}]`;
    case "entityValue":
      return showEntity(valueType.value, home);
  }
}

/** Always with a point or an exponent, since 4.0 does not equal 4. */
function showDouble(value: number): string {
  return Object.is(value, -0) ? "-0.0" : String(value).replace(/^-?\d+$/, "$&.0");
}

function showEntity({ key, properties }: Entity, home: Key | undefined): string {
  const fields = showList(
    Object.entries(properties),
    ([name, value]) => `${showName(name)}: ${showValue(value, home)}`,
  );
  return `{${[key && `__key__: ${showKey(key, home)}`, fields].filter(Boolean).join(", ")}}`;
}

function showList<Item>(items: readonly Item[], show: (item: Item) => string): string {
  let text = "";
  for (const item of items) {
    if (text.length > MAX_SHOWN) break;
    text += (text && ", ") + show(item);
  }
  return text;
}
