// Cloud Tasks' Queue message, to and from a queue's settings.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { quote } from "../../data/names.js";
import type {
  Queue as QueueMessage,
  QueueSchema,
} from "../../protocol/generated/full/google/cloud/tasks/v2/queue_pb.js";
import { Queue_State } from "../../protocol/generated/full/google/cloud/tasks/v2/queue_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { CLOUD_TASKS_SETTINGS, MAX_BUCKET_SIZE, MAX_CONCURRENT } from "../../tasks/queue.js";
import type { Queue, QueueSettings } from "../../tasks/queue.js";
import { faultInRetry, overrideRetry } from "../../tasks/retry.js";
import { routingOf, serviceIn } from "./task-messages.js";
import { durationOf, secondsIn, timestampOf } from "./times.js";

const STATES = { running: Queue_State.RUNNING, paused: Queue_State.PAUSED, disabled: Queue_State.DISABLED };

/** What an update mask may name, besides a message as a whole. */
const MASKABLE =
  /^(?:name|rate_limits(?:\.max_(?:dispatches_per_second|burst_size|concurrent_dispatches))?|retry_config(?:\.(?:max_attempts|max_retry_duration|min_backoff|max_backoff|max_doublings))?|app_engine_routing_override(?:\.(?:service|version|instance))?|stackdriver_logging_config(?:\.sampling_ratio)?)$/;

export function queueMessage(location: string, queue: Queue): MessageInitShape<typeof QueueSchema> {
  const { name, mode, rate, bucketSize, maxConcurrent, target, retry, state, purged } = queue;
  const limits = { maxDispatchesPerSecond: rate, maxBurstSize: bucketSize, maxConcurrentDispatches: maxConcurrent };
  return {
    name: `${location}/queues/${name}`,
    appEngineRoutingOverride: target === undefined ? undefined : routingOf(target),
    rateLimits: mode === "push" ? limits : undefined,
    retryConfig: {
      maxAttempts: Math.min(retry.maxAttempts, 2 ** 31 - 1) || -1,
      maxRetryDuration: retry.maxAgeSeconds > 0 ? durationOf(retry.maxAgeSeconds) : undefined,
      minBackoff: durationOf(retry.minBackoffSeconds),
      maxBackoff: durationOf(retry.maxBackoffSeconds),
      maxDoublings: retry.maxDoublings,
    },
    state: STATES[state],
    purgeTime: timestampOf(purged),
  };
}

/** The fields that `mask` names, or all if it is empty, come from the message. Those that it leaves unset get defaults. */
export function settingsIn(
  message: QueueMessage,
  old = CLOUD_TASKS_SETTINGS,
  mask: readonly string[] = [],
): QueueSettings {
  const unknown = mask.find((path) => !MASKABLE.test(path));
  if (unknown !== undefined) throw invalidArgument(`The update mask names ${quote(unknown)}, which cannot be set.`);
  const pick = <T>(path: string, given: T, kept: T): T =>
    mask.length === 0 || mask.includes(path) || mask.includes(path.split(".")[0]!) ? given : kept;

  const defaults = CLOUD_TASKS_SETTINGS;
  const { rateLimits: limits, retryConfig: config, appEngineRoutingOverride: routing } = message;
  const rate = pick("rate_limits.max_dispatches_per_second", limits?.maxDispatchesPerSecond || defaults.rate, old.rate);
  const maxConcurrent = pick(
    "rate_limits.max_concurrent_dispatches",
    limits?.maxConcurrentDispatches || defaults.maxConcurrent,
    old.maxConcurrent,
  );
  const usualBucket = Math.min(Math.max(Math.ceil(rate / 5), 10), MAX_BUCKET_SIZE);
  const keptBucket = rate === old.rate ? old.bucketSize : usualBucket;
  const bucketSize = pick("rate_limits.max_burst_size", limits?.maxBurstSize || usualBucket, keptBucket);
  checkRange("max_dispatches_per_second", rate, 0, 1e6);
  checkRange("max_concurrent_dispatches", maxConcurrent, 1, MAX_CONCURRENT);
  checkRange("max_burst_size", bucketSize, 1, MAX_BUCKET_SIZE);
  checkRange("max_attempts", config?.maxAttempts ?? 0, -1, 2 ** 31 - 1);

  const given = overrideRetry(defaults.retry, {
    maxAttempts: config?.maxAttempts ? Math.max(config.maxAttempts, 0) : undefined,
    maxAgeSeconds: secondsIn(config?.maxRetryDuration),
    minBackoffSeconds: secondsIn(config?.minBackoff),
    maxBackoffSeconds: secondsIn(config?.maxBackoff),
    maxDoublings: config?.maxDoublings || undefined,
  });
  const retry = {
    maxAttempts: pick("retry_config.max_attempts", given.maxAttempts, old.retry.maxAttempts),
    maxAgeSeconds: pick("retry_config.max_retry_duration", given.maxAgeSeconds, old.retry.maxAgeSeconds),
    minBackoffSeconds: pick("retry_config.min_backoff", given.minBackoffSeconds, old.retry.minBackoffSeconds),
    maxBackoffSeconds: pick("retry_config.max_backoff", given.maxBackoffSeconds, old.retry.maxBackoffSeconds),
    maxDoublings: pick("retry_config.max_doublings", given.maxDoublings, old.retry.maxDoublings),
  };
  const fault = faultInRetry(retry);
  if (fault) throw invalidArgument(`The retry_config is not valid: ${fault}.`);

  const kept = routingOf(old.target);
  const target = serviceIn({
    service: pick("app_engine_routing_override.service", routing?.service, kept.service),
    version: pick("app_engine_routing_override.version", routing?.version, kept.version),
  });
  return { mode: "push", rate, bucketSize, maxConcurrent, target, retry };
}

function checkRange(field: string, value: number, min: number, max: number): void {
  if (!(value >= min && value <= max)) throw invalidArgument(`${field} must be from ${min} to ${max}, not ${value}.`);
}
