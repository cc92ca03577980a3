// JSON Lines: one entity a line in the JSON of Datastore's REST API, or as rows, one plain object a line.
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import { EntitySchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { readJson, writeJson } from "../../protocol/json.js";
import { invalidArgument, messageOf } from "../../protocol/status.js";
import type { Entries } from "../import/input.js";
import { readLines, type TextFile } from "./lines.js";
import { isObject, parseExactly, RowMapping, type RowOptions } from "./rows.js";

const ENTITY = { input: EntitySchema, output: EntitySchema };

export const entityLine = (entity: Bytes): Bytes => `${writeJson(ENTITY, entity)}\n`;

export function readEntityLines(source: TextFile, rows?: RowOptions): Entries {
  if (!rows) return entriesOf(source, restEntity);
  const mapping = new RowMapping(rows);
  return mapping.seen.over(entriesOf(source, (line) => mapping.entityOf(plainObject(line))));
}

async function* entriesOf(source: TextFile, entityOf: (line: string) => Bytes): Entries {
  for await (const lines of readLines(source)) {
    yield lines.map(({ place, text }) => ({ place, decode: () => entityOf(text) }));
  }
}

function restEntity(line: string): Bytes {
  try {
    return toBytes(readJson(ENTITY, Buffer.from(line)));
  } catch (error) {
    if (isObject(plainObject(line).get("key"))) throw error;
    throw invalidArgument(
      'This is not an entity with a "key" and "properties". For plain objects, name their --kind and their --key.',
    );
  }
}

function plainObject(line: string): Map<string, unknown> {
  const text = line.trim();
  if (text.startsWith("[")) {
    throw invalidArgument("This begins a JSON array. JSON Lines has one object a line, as jq -c '.[]' writes them.");
  }
  let json: unknown;
  try {
    json = parseExactly(text);
  } catch (error) {
    throw invalidArgument(`The line is not one whole JSON object: ${messageOf(error)}`);
  }
  if (!isObject(json)) throw invalidArgument("The line is not a JSON object.");
  return new Map(Object.entries(json));
}
