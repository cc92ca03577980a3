// What an import or an export asks of a server, over HTTP.
import { fieldOf } from "../../messages/replies.js";
import { toBytes } from "../../protocol/bytes.js";
import { SetupError, StatusError, UnsentError } from "../../protocol/status.js";
import type { TransferService } from "../../protocol/transfer.js";
import { bytesTag } from "../../protocol/wire.js";
import { readFrames } from "../../transfer/frames.js";
import { Refusal, Unreached, type Remote } from "../remote/remote.js";

const PROJECT = bytesTag(8);

/** `signal` ends a snapshot. A commit is always waited for, so that its outcome is known. */
export function serviceOf(remote: Remote, signal: AbortSignal): TransferService {
  return {
    async commit(request) {
      const project = fieldOf(toBytes(request), PROJECT);
      return toBytes(await remote.call("commit", request, undefined, project).catch(rethrow));
    },
    adoptIds: (used) => remote.json<void>("POST", "/kindred/ids:adopt", used).catch(rethrow),
    async *readSnapshot(request) {
      try {
        yield* readFrames(remote.stream("/kindred/snapshot", request, signal));
      } catch (error) {
        rethrow(error);
      }
    },
  };
}

function rethrow(error: unknown): never {
  if (error instanceof Refusal) throw new StatusError(error.status, error.message);
  if (error instanceof Unreached) throw new UnsentError("UNAVAILABLE", error.message);
  throw error instanceof SetupError ? new StatusError("UNAVAILABLE", error.message) : error;
}
