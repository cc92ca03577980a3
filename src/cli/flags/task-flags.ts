import { Option } from "commander";
import { textOption } from "./parsers.js";

const repeatable = (flags: string, description: string): Option =>
  new Option(flags, `${description}; repeatable`).argParser((value, earlier: string[] = []) => [...earlier, value]);

export function taskOptions(): Option[] {
  return [
    textOption("--queue-file <FILE>", "queue.yaml or queue.xml; every project has its queues"),
    textOption("--cron-file <FILE>", "cron.yaml; its jobs run in the project of --project"),
    repeatable("--task-target <[SERVICE=]URL>", "where App Engine-style tasks are sent"),
    repeatable("--task-allow-host <HOST>", "let tasks go to HOST, HOST:PORT or *.DOMAIN, besides loopback"),
    textOption("--task-secret-file <FILE>", "sign deliveries with this secret (default: $KINDRED_TASK_SECRET)"),
  ];
}
