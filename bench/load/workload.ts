import { times } from "../model/random.js";

/** Decodes the replies that an operation got, and throws a `WrongAnswer` unless they are right. */
export type Check = () => void;

/** What is timed and counted as one: a call, or the calls of one job. It leaves all that it can to its check. */
export type Operation = () => Promise<Check>;

/** The work of one row on one server. Only the operations are timed. */
export interface Workload {
  /** Lanes run side by side. Each goes through its operations in turn, over and over. All are of one length. */
  readonly lanes: readonly (readonly Operation[])[];
  /** For operations that use something up: makes one more pass through the lanes possible. */
  restock?(): Promise<void>;
  /** Reads back what has been written since it was last called. */
  audit?(): Promise<void>;
  /** Leaves the server's data as the workload found it. */
  cleanUp?(): Promise<void>;
}

/** Every lane has all the operations, and starts at a different one. */
export function sharing(operations: readonly Operation[], concurrency: number): Workload {
  const lanes = times(concurrency, (lane) => {
    const start = Math.floor((lane * operations.length) / concurrency);
    return [...operations.slice(start), ...operations.slice(0, start)];
  });
  return { lanes };
}

/** As `Promise.all`, but nothing is still running when it rejects. */
export async function together<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
