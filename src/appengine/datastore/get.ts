import { readCanonicalKey } from "../../data/index-value.js";
import { writeKey } from "../../data/key.js";
import { groupField, groupTag } from "../../legacy/groups.js";
import { fromReference } from "../../legacy/key.js";
import { fieldOf, keyIn, readLookupReply } from "../../messages/replies.js";
import { lookupRequest } from "../../messages/requests.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  GetResponse_ResultSchema,
  GetResponseSchema,
  type GetRequest,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";
import { consistencyOf } from "./consistency.js";
import type { Transactions } from "./transactions.js";
import { protoOf } from "../../legacy/transcoder.js";

const RESULT = groupTag(GetResponseSchema.field.result.number);
const DEFERRED = bytesTag(GetResponseSchema.field.deferred.number);
const OUT_OF_ORDER = varintField(varintTag(GetResponseSchema.field.inOrder.number), 0);
const ENTITY = bytesTag(GetResponse_ResultSchema.field.entity.number);
const MISSING = bytesTag(GetResponse_ResultSchema.field.key.number);
const LOOKUP_READ_TIME = bytesTag(7);

/** App Engine's limit, which binds only a library that cannot ask again for deferred keys. */
const MAX_RESPONSE_BYTES = 32 * 2 ** 20;

/** Answers for each key in its place, unless some have to be deferred. */
export async function get(
  { datastore }: Backend,
  transactions: Transactions,
  request: GetRequest,
  call: Call,
): Promise<Bytes> {
  const references = request.key.map(toBytes);
  if (references.length === 0) return "";
  const app = App.ofReference(references[0]!);
  const keys = references.map(fromReference);
  const { transaction } = request;

  const found = new Map<Bytes, Bytes>();
  let unanswered = keys;
  let foundBytes = 0;
  do {
    const run = (options: Bytes): Promise<Bytes> =>
      datastore.lookup(lookupRequest(app.partition, unanswered, options), call);
    const reply = await (transaction
      ? transactions.read(transaction, { keys, run, timeOf: (reply) => fieldOf(reply, LOOKUP_READ_TIME) })
      : run(consistencyOf(request)));
    const lookup = readLookupReply(reply);
    for (const { entity } of lookup.found) {
      if (found.size % 64 === 63 && call.isPauseDue()) await call.pause();
      found.set(keyIn(entity), protoOf(entity, app));
    }
    unanswered = lookup.deferred;
    checkSize((foundBytes += reply.length));
  } while (unanswered.length > 0 && !request.allowDeferred);

  const deferred = new Set(unanswered);
  let response = deferred.size > 0 ? OUT_OF_ORDER : "";
  references.forEach((reference, i) => {
    const key = found.has(keys[i]!) ? keys[i]! : canonical(keys[i]!);
    const entity = found.get(key);
    if (deferred.has(key)) response += bytesField(DEFERRED, reference);
    else response += groupField(RESULT, entity ? bytesField(ENTITY, entity) : bytesField(MISSING, reference));
    checkSize(response.length);
  });
  return response;
}

/** As the engine writes it. The libraries do too, but protobuf has other ways to write the same key. */
function canonical(key: Bytes): Bytes {
  const { partition, path } = readCanonicalKey(key);
  return writeKey(partition, path);
}

function checkSize(bytes: number): void {
  if (bytes > MAX_RESPONSE_BYTES) {
    throw invalidArgument(`The entities are larger than ${MAX_RESPONSE_BYTES} bytes together. Get fewer at a time.`);
  }
}
