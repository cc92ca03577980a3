// A process that begins an update of the row "n", says so, and never ends it.
import { openStore } from "../../src/store/open-store.js";
import { holdOpen, rows } from "./updates.js";

await holdOpen(await openStore(process.argv[2]), rows("n"), (batch) => batch.put("t", "n", "100"));
console.log("holding");
