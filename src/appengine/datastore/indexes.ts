import type { Bytes } from "../../protocol/bytes.js";
import {
  CompositeIndex_State as State,
  CompositeIndicesSchema,
  Query_Direction as Direction,
  type GetIndicesRequest,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { encode } from "../method.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";

const STATES = { building: State.WRITE_ONLY, ready: State.READ_WRITE, deleting: State.DELETED };

/** The indexes that the admin API lists. */
export async function getIndices({ indexes }: Backend, { app }: GetIndicesRequest): Promise<Bytes> {
  const listed = await indexes.list(App.of(app).partition.projectId);
  return encode(CompositeIndicesSchema, {
    index: listed.map(({ id, kind, ancestor, columns, state }) => ({
      app,
      // An index's id is a number in base 36.
      id: [...id].reduce((number, digit) => number * 36n + BigInt(parseInt(digit, 36)), 0n) % 2n ** 63n,
      state: STATES[state],
      definition: {
        kind,
        ancestor,
        property: columns.map(({ name, descending }) => ({
          name,
          direction: descending ? Direction.DESCENDING : Direction.ASCENDING,
        })),
      },
    })),
  });
}
