import type { MessageInitShape } from "@bufbuild/protobuf";
import type { IndexDefinition } from "../../index/definition.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  CompositeIndex_State as State,
  CompositeIndexSchema,
  CompositeIndicesSchema,
  Query_Direction as Direction,
  type GetIndicesRequest,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { encode } from "../method.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";

const STATES = { building: State.WRITE_ONLY, ready: State.READ_WRITE, deleting: State.DELETED };

/** The engine keeps one object for each index, and encoding costs a tenth of a query. */
const ENCODED = new WeakMap<IndexDefinition, { app: string; message: Bytes }>();

/** The indexes that the admin API lists. */
export async function getIndices({ indexes }: Backend, { app }: GetIndicesRequest): Promise<Bytes> {
  const listed = await indexes.list(App.of(app).partition.projectId);
  return encode(CompositeIndicesSchema, {
    index: listed.map((index) => describe(app, index, numberOf(index.id), STATES[index.state])),
  });
}

/** The encoded CompositeIndex of each that the call's query has just scanned. As on Google's stub, they have no ids. */
export function indexesUsed(app: string, { activity }: Call): Bytes[] {
  const messages: Bytes[] = [];
  for (const { index } of activity?.query?.ranges?.[0] ?? []) {
    if (!index || !("columns" in index)) continue;
    let known = ENCODED.get(index);
    if (known?.app !== app) {
      known = { app, message: encode(CompositeIndexSchema, describe(app, index, 0n, State.READ_WRITE)) };
      ENCODED.set(index, known);
    }
    if (!messages.includes(known.message)) messages.push(known.message);
  }
  return messages;
}

function describe(
  app: string,
  { kind, ancestor, columns }: IndexDefinition,
  id: bigint,
  state: State,
): MessageInitShape<typeof CompositeIndexSchema> {
  const property = columns.map(({ name, descending }) => ({
    name,
    direction: descending ? Direction.DESCENDING : Direction.ASCENDING,
  }));
  return { app, id, state, definition: { kind, ancestor, property } };
}

/** An index's id is a number in base 36. */
function numberOf(id: string): bigint {
  return [...id].reduce((number, digit) => number * 36n + BigInt(parseInt(digit, 36)), 0n) % 2n ** 63n;
}
