// queue.yaml and queue.xml.
import { Fault, readChoice, readName, type Section } from "../../index/file/document.js";
import { APP_ENGINE_SETTINGS, isQueueName, MAX_BUCKET_SIZE, MAX_CONCURRENT, type QueueSettings } from "../queue.js";
import { NUMBER, readCount, readRetry, readTarget, readValue, UNIT_SECONDS } from "./fields.js";
import { keepFile } from "./keep-file.js";

const FORMAT = {
  subject: "queues",
  xmlRoot: "queue-entries",
  keys: ["queue", "total_storage_limit", "resume_paused_queues", "application"],
};
const QUEUE_KEYS = [
  "name",
  "rate",
  "bucket_size",
  "max_concurrent_requests",
  "retry_parameters",
  "mode",
  "target",
  "acl",
];
const RATE = new RegExp(`^(${NUMBER}) */ *([smhd])$`, "i");

/** As `keepFile`. */
export function keepQueueFile(
  path: string,
  log: (message: string) => void,
  apply: (queues: Map<string, QueueSettings>) => void,
): Promise<() => void> {
  return keepFile(path, FORMAT, log, (root) => apply(readQueues(root?.sections("queue", QUEUE_KEYS) ?? [])));
}

function readQueues(entries: readonly Section[]): Map<string, QueueSettings> {
  const queues = new Map<string, QueueSettings>();
  for (const entry of entries) {
    readValue(entry, "name", "up to 100 letters, digits and hyphens", (text) => isQueueName(text) || undefined);
    const name = readName(entry, "name").trim();
    if (queues.has(name)) throw new Fault(entry.line, `the queue "${name}" is declared twice`);
    queues.set(name, readQueue(entry));
  }
  return queues;
}

function readQueue(entry: Section): QueueSettings {
  const defaults = APP_ENGINE_SETTINGS;
  return {
    mode: readChoice(entry, "mode", /^(push|pull)$/i, ["push", "pull"]) === "pull" ? "pull" : "push",
    rate: readValue(entry, "rate", "a rate such as 5/s, 30/m, 10/h or 1/d", rateOf) ?? defaults.rate,
    bucketSize: readCount(entry, "bucket_size", 1, MAX_BUCKET_SIZE) ?? defaults.bucketSize,
    maxConcurrent: readCount(entry, "max_concurrent_requests", 1, MAX_CONCURRENT) ?? defaults.maxConcurrent,
    target: readTarget(entry),
    retry: readRetry(entry, "task") ?? defaults.retry,
  };
}

function rateOf(text: string): number | undefined {
  const [, amount, unit = ""] = RATE.exec(text) ?? [];
  const rate = text === "0" ? 0 : Number(amount) / UNIT_SECONDS[unit.toLowerCase()]!;
  return Number.isFinite(rate) ? rate : undefined;
}
