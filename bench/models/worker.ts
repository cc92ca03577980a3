// Runs one library, in a process that `LibraryProcess` starts.
import { messageOf, SetupError } from "../../src/protocol/status.js";
import { Runner, type Figures } from "../load/runner.js";
import { BATCH, idsFrom, jobNamed, STORED } from "./jobs.js";
import { kindredModels } from "./kindred.js";
import type { Answer, Order } from "./library-process.js";
import { type Library, product } from "./library.js";
import { googleClient, gstoreNode } from "./rivals.js";

const PROJECT = "bench";

let library: Library;
let runner: Runner;

async function obey(order: Order): Promise<Figures | undefined> {
  switch (order.type) {
    case "open":
      if (order.library === "Kindred") {
        const { hostPort: host, store, cache } = order;
        library = await kindredModels({ project: PROJECT, cache, ...(store === undefined ? { host } : { store }) });
      } else if (order.library === "gstore-node") library = gstoreNode(order.hostPort, PROJECT, order.gstore!);
      else library = await googleClient(order.hostPort, PROJECT);
      return;
    case "populate":
      for (let first = 1; first <= STORED; first += BATCH) {
        await library.putBatch(idsFrom(first, BATCH).map((id) => product(id)));
      }
      return;
    case "prepare":
      runner = new Runner(jobNamed(order.job).workload(library, order.concurrency), order.serverPid);
      await runner.verify();
      return;
    case "round":
      return runner.round(order.seconds);
  }
}

const answer = (message: Answer): unknown => process.send!(message);

process.on("disconnect", () => process.exit());
process.on("message", (order: Order) => {
  obey(order).then(
    (figures) => answer({ figures }),
    (error: unknown) => answer({ failure: messageOf(error), isSetup: error instanceof SetupError }),
  );
});
