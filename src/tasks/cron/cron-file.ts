// cron.yaml and cron.xml.
import { createHash } from "node:crypto";
import { Fault, readName, type Section } from "../../index/file/document.js";
import { messageOf } from "../../protocol/status.js";
import { readDuration, readRetry, readTarget, readValue } from "../files/fields.js";
import type { FileFormat } from "../files/keep-file.js";
import { CRON_QUEUE } from "../queue.js";
import type { NewTask } from "../task.js";
import { parseSchedule, type Schedule } from "./schedule.js";
import { Zone } from "./zone.js";

export const CRON_FORMAT: FileFormat = { subject: "cron jobs", xmlRoot: "cronentries", keys: ["cron", "application"] };

const JOB_KEYS = ["url", "schedule", "description", "timezone", "target", "retry_parameters", "attempt_deadline"];
const SCHEDULES = 'a schedule such as "every 5 minutes", "every day 09:00" or "1st monday of month 17:30"';
/** App Engine's bound, for a job that asks for retries and sets no limit. */
const MAX_ATTEMPTS = 6;

export interface Job {
  /** The same on every server, and for as long as the job's URL, target and times are. */
  readonly id: string;
  readonly schedule: Schedule;
  /** What each run adds. */
  readonly task: NewTask;
}

/** `check` throws if the task could not be added. */
export function readJobs(root: Section | undefined, check: (task: NewTask) => void): Job[] {
  const seen: string[] = [];
  return (root?.sections("cron", JOB_KEYS) ?? []).map((entry) => {
    const text = readName(entry, "schedule").trim();
    const zone = readValue(entry, "timezone", "a time zone such as Europe/Paris", zoneOf) ?? new Zone("UTC");
    const schedule = readValue(entry, "schedule", SCHEDULES, (text) => parseSchedule(text, zone));
    if (!schedule) throw new Fault(entry.line, '"schedule" is missing or empty');
    const task = readTask(entry);
    try {
      check(task);
    } catch (error) {
      throw new Fault(entry.get("url")!.line, messageOf(error));
    }
    const identity = JSON.stringify([task.url, task.service, text, entry.get("timezone")?.text]);
    const twins = seen.filter((other) => other === identity).length;
    seen.push(identity);
    const hash = createHash("sha256")
      .update(identity + twins)
      .digest("hex")
      .slice(0, 12);
    const label =
      task
        .url!.match(/[a-z\d]+/gi)
        ?.join("-")
        .slice(0, 100) ?? "root";
    return { id: `${label}-${hash}`, schedule, task };
  });
}

function readTask(entry: Section): NewTask {
  readValue(entry, "url", 'a path that begins with "/"', (text) => /^\/[^\ufffd]*$/.test(text) || undefined);
  const retry = readRetry(entry, "job");
  return {
    queue: CRON_QUEUE,
    isCron: true,
    method: "GET",
    url: readName(entry, "url").trim(),
    service: readTarget(entry),
    deadlineSeconds: readDuration(entry, "attempt_deadline"),
    retry: retry ? { ...retry, maxAttempts: retry.maxAttempts || MAX_ATTEMPTS } : { maxAttempts: 1 },
  };
}

function zoneOf(name: string): Zone | undefined {
  try {
    return new Zone(name);
  } catch {
    return undefined;
  }
}
