// The controls by which tests in any language provoke failures and stale reads, and check the indexes.
import type { Engine } from "../engine/engine.js";
import type { Fault } from "../engine/faults.js";
import { invalidArgument, StatusError } from "../protocol/status.js";
import { ownRoute } from "./admin/own-route.js";
import type { ServerOptions } from "./options.js";
import type { Service } from "./router.js";

export function testingService(engine: Engine, { allowReset }: ServerOptions): Service {
  function holdWrites(): void {
    // Held writes hide from every client's queries, which data that persists must not suffer by accident.
    if (engine.durable && !allowReset) {
      throw new StatusError(
        "FAILED_PRECONDITION",
        "The store keeps its data on disk. To let a test hold its writes, start the server with --allow-reset.",
      );
    }
    engine.holdWrites();
  }

  return {
    routes: [
      ownRoute("POST", "faults", (fault) => engine.injectFault(fault as unknown as Fault)),
      ownRoute("DELETE", "faults", () => engine.clearFaults()),
      ownRoute("POST", "writes:hold", holdWrites),
      ownRoute("POST", "writes:release", () => engine.releaseWrites()),
      ownRoute("POST", "check", ({ repair = false, ...rest }, { call }) => {
        if (typeof repair !== "boolean" || Object.keys(rest).length > 0) {
          throw invalidArgument('A check takes one field, "repair", which is true or false.');
        }
        return engine.check(repair, call);
      }),
    ],
  };
}
