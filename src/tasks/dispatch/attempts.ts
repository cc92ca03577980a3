// Runs the tasks that a dispatcher holds leases on, and works out what becomes of each.
import { clearTimeout, setTimeout } from "node:timers";
import { messageOf } from "../../protocol/status.js";
import { type Queue, tombstoneSeconds } from "../queue.js";
import { backoffSeconds, isExhausted, retryOfTask } from "../retry.js";
import type { Delivery, Outcome, Setting } from "../setting.js";
import { DEFAULT_DEADLINE_SECONDS, idOf, isAppEngineStyle, remainsOf, type Task } from "../task.js";
import { INTERRUPTED, type Lease, type Leases } from "./leases.js";

/** How long closing waits for attempts to end by themselves, and then for their leases to be given back. */
const GRACE_MS = 1000;
const MAX_ERROR_LENGTH = 2000;
/** A target that is down fails every task, so the log gets only a sample of the failures. */
const LOG_INTERVAL_MS = 5000;

export interface Report {
  /** As it was when the attempt began. */
  readonly task: Task;
  readonly outcome: Outcome;
  /** Resolves when the outcome is stored. */
  readonly stored: Promise<void>;
}

export class Attempts {
  readonly #running = new Set<Delivery>();
  readonly #unfinished = new Set<Promise<void>>();
  readonly #quietUntil = new Map<string, number>();

  constructor(
    private readonly leases: Leases,
    private readonly setting: Setting,
  ) {}

  /** Resolves when the work has stopped, or has passed its deadline. Never rejects. */
  run(lease: Lease, queue: Queue): Promise<Report> {
    const { task } = lease.stored;
    // A queue's record that was edited by hand can be anything.
    const report = this.#run(lease, queue).catch((cause: unknown): Report => {
      const outcome = { error: messageOf(cause), cause };
      const failed: Task = { ...withFailure(task, outcome, this.setting.clock()), state: "failed" };
      return { task, outcome, stored: this.leases.end(lease, failed) };
    });
    const finished: Promise<void> = report
      .then(({ stored }) => stored)
      .then(() => void this.#unfinished.delete(finished));
    this.#unfinished.add(finished);
    return report;
  }

  /** Gives attempts a moment to end, and stops the rest. Those that do stop are left to be retried at once. */
  async close(): Promise<void> {
    await this.#waitBriefly();
    for (const delivery of this.#running) delivery.abort(new Interruption(INTERRUPTED));
    await this.#waitBriefly();
  }

  async #waitBriefly(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([Promise.all(this.#unfinished), new Promise((end) => (timer = setTimeout(end, GRACE_MS)))]);
    clearTimeout(timer);
  }

  async #run(lease: Lease, queue: Queue): Promise<Report> {
    const { send, handlers, clock } = this.setting;
    const { task } = lease.stored;
    const { result, abort } = task.handler ? handlers!.deliver(task) : send!(task, queue.target ?? task.service);
    let reason: Error | undefined;
    const delivery: Delivery = { result, abort: (given) => abort((reason ??= given)) };
    const { deadlineSeconds = DEFAULT_DEADLINE_SECONDS } = task;
    lease.onLost = ({ message }) => delivery.abort(new Interruption(message));
    this.#running.add(delivery);
    let timer: NodeJS.Timeout | undefined;
    let outcome = await new Promise<Outcome>((resolve) => {
      void result.then(resolve);
      // A handler that ignores its signal must not hold the task for ever.
      timer = setTimeout(() => {
        const timeout = new Timeout(`The attempt passed its deadline of ${deadlineSeconds} s.`);
        delivery.abort(timeout);
        resolve({ error: timeout.message });
      }, deadlineSeconds * 1000).unref();
    });
    clearTimeout(timer);
    this.#running.delete(delivery);
    lease.onLost = undefined;

    const now = clock();
    if (outcome.error === undefined) {
      return { task, outcome, stored: this.leases.end(lease, remainsOf(task, now + tombstoneSeconds(queue) * 1e6)) };
    }
    if (reason) outcome = { error: reason.message, cause: reason, timedOut: reason instanceof Timeout };
    const next = afterFailure(task, queue, outcome, now);
    if (!(reason instanceof Interruption)) this.#log(next);
    return { task, outcome, stored: this.leases.end(lease, next) };
  }

  #log(task: Task): void {
    const { state, queue, attempts, lastFailure } = task;
    const now = performance.now();
    if (now < (this.#quietUntil.get(state + queue) ?? 0)) return;
    this.#quietUntil.set(state + queue, now + LOG_INTERVAL_MS);
    const fate = state === "failed" ? "has failed, and is kept" : `will be retried, after attempt ${attempts}`;
    // Of a stack, the message and the place.
    const summary = lastFailure?.error
      ?.split("\n", 2)
      .join(" ")
      .replace(/[\s\p{Cc}]+/gu, " ");
    this.setting.log(`Task ${idOf(task)} ${fate}: ${summary}`);
  }
}

class Timeout extends Error {}

/** The attempt was stopped through no fault of the task. */
class Interruption extends Error {}

function withFailure(task: Task, { status, error, timedOut }: Outcome, now: number): Task {
  const { eta, started = now } = task;
  const isAnswered = status !== undefined || (task.handler !== undefined && !timedOut);
  const isExecuted = isAnswered && (isAppEngineStyle(task) || (status ?? 0) < 500);
  return {
    ...task,
    due: now,
    started: undefined,
    responses: task.responses + Number(isAnswered),
    executions: task.executions + Number(isExecuted),
    lastFailure: { scheduled: eta, started, ended: now, status, timedOut, error: error?.slice(0, MAX_ERROR_LENGTH) },
  };
}

function afterFailure(task: Task, queue: Queue, outcome: Outcome, now: number): Task {
  const { permanent, cause, retryAfterSeconds = 0 } = outcome;
  const tried = withFailure(task, outcome, now);
  if (cause instanceof Interruption) return { ...tried, state: "pending" };
  const retry = retryOfTask(queue.retry, task.retry);
  const ageSeconds = (now - (task.firstAttempt?.started ?? now)) / 1e6;
  if (permanent || isExhausted(retry, task.attempts, ageSeconds)) return { ...tried, state: "failed" };
  const due = now + Math.ceil(Math.max(backoffSeconds(retry, task.attempts), retryAfterSeconds) * 1e6);
  return { ...tried, state: "pending", due, eta: due };
}
