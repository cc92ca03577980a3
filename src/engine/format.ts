import { FORMAT_VERSION, META_TABLE } from "../index/tables.js";
import { SetupError } from "../protocol/status.js";
import { getOne, type Store } from "../store/store.js";

const FORMAT = "format";

/** Stamps an empty store with the format's version, and refuses a store that has another. */
export function checkFormat(store: Store, name: string): Promise<void> {
  return store.update(async (batch) => {
    const version = await getOne(batch, META_TABLE, FORMAT);
    if (version === String(FORMAT_VERSION)) return;
    if (version !== undefined) {
      throw new SetupError(
        `The data in ${name} has format version ${version}, and this Kindred reads only version ${FORMAT_VERSION}. ` +
          "Use the Kindred that wrote it, or a newer one.",
      );
    }
    batch.put(META_TABLE, FORMAT, String(FORMAT_VERSION));
  });
}
