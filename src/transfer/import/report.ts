import { countedEntities } from "../../protocol/words.js";
import type { Import } from "./import.js";

/** A sentence for each sort of entity that an import passed over, other than for its filter. */
export function describeLeftOut({ leftOut: { tasks, own, invalid, elsewhere } }: Import): string[] {
  return [
    tasks > 0 &&
      `Left out ${countedEntities(tasks)} of task queues, since pending tasks would run. ` +
        "To restore them too, use kindred import --with-tasks.",
    elsewhere > 0 && `Left out ${countedEntities(elsewhere)} of the export's other projects or databases.`,
    own > 0 && `Left out ${countedEntities(own)} of Datastore's own kinds, such as statistics.`,
    invalid > 0 && `Left out ${countedEntities(invalid)} that Datastore does not accept.`,
  ].filter((line) => line !== false);
}
