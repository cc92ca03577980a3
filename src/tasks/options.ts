export interface TaskOptions {
  /** A queue.yaml or queue.xml, whose queues every project has. It is read again when it changes. */
  readonly queueFile?: string;
  /** A cron.yaml, whose jobs run in `project`. It is read again when it changes. */
  readonly cronFile?: string;
  /** Where tasks with a path for their URL are sent: `URL`, or `SERVICE=URL` for one service. */
  readonly taskTarget?: string | readonly string[];
  /** Hosts besides loopback and the targets to which tasks may go: `HOST`, `HOST:PORT` or `*.DOMAIN`. */
  readonly taskAllowHost?: string | readonly string[];
  /** A file with the secret that signs deliveries. By default the secret is the variable `KINDRED_TASK_SECRET`. */
  readonly taskSecretFile?: string;
}
