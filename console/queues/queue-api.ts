import type { QueueList, TaskDetail, TaskList } from "../../src/server/console/api.js";
import { get, path, post, refresh } from "../lib/http.js";

export const POLL = { pollMs: 2000 };

/** The queues of one database. */
export class QueueApi {
  constructor(
    readonly project: string,
    readonly database: string,
  ) {}

  list(signal: AbortSignal): Promise<QueueList> {
    return get(this.#url(""), signal);
  }

  async control(queue: string, action: "pause" | "resume" | "purge" | "retry"): Promise<void> {
    await post(this.#url(path`/${queue}:${action}`));
    refresh();
  }

  tasks(queue: string, state: string, after: string, signal: AbortSignal): Promise<TaskList> {
    return get(this.#url(path`/${queue}/tasks`) + path`&state=${state}&after=${after}`, signal);
  }

  task(queue: string, task: string, signal: AbortSignal): Promise<TaskDetail> {
    return get(this.#url(path`/${queue}/tasks/${task}`), signal);
  }

  async controlTask(queue: string, task: string, action: "run" | "delete"): Promise<void> {
    await post(this.#url(path`/${queue}/tasks/${task}:${action}`));
    refresh();
  }

  #url(rest: string): string {
    return path`kindred/console/projects/${this.project}/queues` + rest + path`?database=${this.database}`;
  }
}
