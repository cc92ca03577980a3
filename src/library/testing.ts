import type { Fault } from "../engine/faults.js";
import { type Database, openParts } from "./database.js";
import type { EmbeddedOptions } from "./options.js";
import type { TaskRun, TestTasks } from "./tasks.js";
import { TestClock } from "./test-clock.js";

export type { Fault, TaskRun, TestClock, TestTasks };

export interface TestOptions extends Omit<EmbeddedOptions, "store" | "clock" | "host"> {
  /** Stops the clock at this time. */
  readonly now?: Date | string | number;
}

export interface TestDatabase extends Database {
  /** What `onCreate` fields, commits, the expiry of transactions, the shared cache and tasks go by. */
  readonly clock: TestClock;
  /** No task runs by itself. */
  readonly tasks: TestTasks;
  /** Makes coming calls fail. */
  injectFault(fault: Fault): void;
  clearFaults(): void;
  /** Keeps writes from global queries until `releaseWrites`, or a strong read of their group. Classic mode only. */
  holdWrites(): void;
  releaseWrites(): void;
}

/** A new, empty database in memory, which shares nothing with any other. */
export async function testDatabase({ now, ...options }: TestOptions = {}): Promise<TestDatabase> {
  const clock = new TestClock();
  if (now !== undefined) clock.set(now);
  const { database, backend, queues } = await openParts({
    project: "test",
    log: () => {},
    ...options,
    ...(options.listen && { hostPort: options.hostPort ?? "127.0.0.1:0" }),
    store: "memory",
    clock: clock.micros,
    manualTasks: true,
  });
  const { engine } = backend.instance!;
  return {
    ...database,
    tasks: { ...queues.tasks, runDue: queues.runDue },
    clock,
    injectFault: (fault) => engine.injectFault(fault),
    clearFaults: () => engine.clearFaults(),
    holdWrites: () => engine.holdWrites(),
    releaseWrites: () => engine.releaseWrites(),
  };
}

type Test = (db: TestDatabase) => unknown;

/** Makes a test function, for any runner, that runs inside `db.run` of a new test database and then closes that. */
export function withDatabase(test: Test): () => Promise<void>;
export function withDatabase(options: TestOptions, test: Test): () => Promise<void>;
export function withDatabase(...args: [Test] | [TestOptions, Test]): () => Promise<void> {
  const [options, test] = args.length === 1 ? [{}, args[0]] : args;
  return async () => {
    const db = await testDatabase(options);
    try {
      await db.run(() => test(db));
    } finally {
      await db.close();
    }
  };
}
