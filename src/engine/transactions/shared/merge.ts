import type { Transaction } from "../transaction.js";
import type { Filed } from "./rows.js";

/**
 * Adds to a stored transaction what one of its calls has read. Other calls may have run on other servers since that one
 * found it. If they saw an entity differently, it has lost.
 */
export function mergeReads(stored: Filed, { transaction: ours, filing: found }: Filed): Transaction {
  const { transaction } = stored;
  if (stored.filing.revision !== found.revision && (transaction.time !== found.time || ours.time !== found.time)) {
    transaction.isTorn = true;
  }
  for (const name of ["keys", "groups"] as const) {
    const reads = transaction.reads[name];
    for (const [id, read] of ours.reads[name]) {
      if ((reads.get(id) ?? read).version !== read.version) transaction.state = "aborted";
      reads.set(id, read);
    }
  }
  transaction.reads.scans.push(...ours.reads.scans.slice(found.scans));
  transaction.time = Math.max(transaction.time, ours.time);
  if (ours.state === "aborted") transaction.state = "aborted";
  return transaction;
}
