import type { Row } from "../../src/server/console/api.js";
import { commit, type Partition } from "../lib/datastore.js";
import { countedEntities } from "../lib/format.js";
import { confirm } from "../ui/dialog.js";
import { toast } from "../ui/toasts.js";
import { KeyPath } from "../values/value-view.js";

const KEYS_SHOWN = 6;

/** Asks first. An entity that has changed since its `version` was read stays. Gives true if all are gone. */
export async function deleteEntities(
  partition: Partition,
  rows: readonly Pick<Row, "key" | "version">[],
): Promise<boolean> {
  const body = (
    <>
      <ul class="key-list">
        {rows.slice(0, KEYS_SHOWN).map(({ key }) => (
          <li class="clip">
            <KeyPath path={key?.path} />
          </li>
        ))}
        {rows.length > KEYS_SHOWN && <li class="muted">and {rows.length - KEYS_SHOWN} more</li>}
      </ul>
      <p class="muted">This cannot be undone. Descendants are not deleted.</p>
    </>
  );
  if (!(await confirm({ title: `Delete ${countedEntities(rows.length)}?`, body, verb: "Delete" }))) return false;

  const mutations = rows.map(({ key, version }) => ({ delete: key!, baseVersion: version }));
  const { mutationResults } = await commit(partition, mutations);
  const spared = mutationResults.filter(({ conflictDetected }) => conflictDetected).length;
  const deleted = `Deleted ${countedEntities(rows.length - spared)}.`;
  if (spared === 0) toast(deleted);
  else toast(`${deleted} Left ${countedEntities(spared)} that someone changed meanwhile.`, "error");
  return spared === 0;
}
