// Values as GQL literals, where GQL has one.
import type { Entity, Key, Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { showDouble } from "../../protocol/words.js";

export class Literals {
  /** @param limit Past this many characters, a value need not be spelt out to its end. */
  constructor(private readonly limit: number) {}

  name(name: string): string {
    return /^[\p{L}_$][\p{L}\p{N}_$.]*$/u.test(name) ? name : this.#quoted(name, "`");
  }

  /** `home` is the key whose project and namespace go without saying. */
  key({ partitionId, path }: Key, home: Key | undefined): string {
    const { projectId = "", namespaceId = "" } = partitionId ?? {};
    const isAbroad = projectId !== "" && projectId !== home?.partitionId?.projectId;
    const showsNamespace = isAbroad ? namespaceId !== "" : namespaceId !== home?.partitionId?.namespaceId;
    const parts = [
      ...(isAbroad ? [`PROJECT(${this.#quoted(projectId, "'")})`] : []),
      ...(showsNamespace ? [`NAMESPACE(${this.#quoted(namespaceId, "'")})`] : []),
      ...path.flatMap(({ kind, idType }) => [
        this.name(kind),
        ...(idType.case === "name" ? [this.#quoted(idType.value, "'")] : idType.case === "id" ? [idType.value] : []),
      ]),
    ];
    return `KEY(${parts.join(", ")})`;
  }

  value({ valueType }: Value, home: Key | undefined): string {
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
        return this.#quoted(valueType.value, "'");
      case "timestampValue": {
        const { seconds, nanos } = valueType.value;
        const fraction = nanos === 0 ? "" : `.${String(nanos).padStart(9, "0").slice(0, 6)}`;
        return new Date(Number(seconds) * 1000).toISOString().replace(".000", fraction);
      }
      case "blobValue":
        return `BLOB('${Buffer.from(valueType.value.subarray(0, this.limit)).toString("base64url")}')`;
      case "keyValue":
        return this.key(valueType.value, home);
      case "geoPointValue":
        return `GEOPT(${valueType.value.latitude}, ${valueType.value.longitude})`;
      case "arrayValue":
        return `[${this.#list(valueType.value.values, (value) => this.value(value, home))}]`;
      case "entityValue":
        return this.#entity(valueType.value, home);
    }
  }

  #entity({ key, properties }: Entity, home: Key | undefined): string {
    const fields = this.#list(
      Object.entries(properties),
      ([name, value]) => `${this.name(name)}: ${this.value(value, home)}`,
    );
    return `{${[key && `__key__: ${this.key(key, home)}`, fields].filter(Boolean).join(", ")}}`;
  }

  #list<Item>(items: readonly Item[], show: (item: Item) => string): string {
    let text = "";
    for (const item of items) {
      if (text.length > this.limit) break;
      text += (text && ", ") + show(item);
    }
    return text;
  }

  #quoted(text: string, quote: string): string {
    return quote + text.slice(0, this.limit).replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;
  }
}
