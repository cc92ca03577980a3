// The CPU time and memory of a process and its descendants, from Linux's /proc. Elsewhere they are undefined.
import { readdirSync, readFileSync } from "node:fs";

/** USER_HZ is 100 on every architecture that Node runs on. */
const TICK_SECONDS = 0.01;

/** A process or thread may end at any moment, and its files with it. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const read = (path: string): string | undefined => orNothing(() => readFileSync(`/proc/${path}`, "utf8"));
const list = (path: string): string[] => orNothing(() => readdirSync(`/proc/${path}`)) ?? [];
const sum = (numbers: number[]): number => numbers.reduce((total, n) => total + n, 0);

/** The fields of /proc/PID/stat after the command's name, which may hold spaces. */
function statOf(pid: number): number[] {
  const text = read(`${pid}/stat`) ?? "";
  return text
    .slice(text.lastIndexOf(")") + 2)
    .split(" ")
    .map(Number);
}

function treeOf(root: number | undefined): number[] {
  const pids = list("").map(Number).filter(Number.isInteger);
  const parents = new Map(pids.map((pid) => [pid, statOf(pid)[1]]));
  const tree = pids.filter((pid) => pid === root);
  for (const parent of tree) tree.push(...pids.filter((pid) => parents.get(pid) === parent));
  return tree;
}

/** Seconds on a CPU for each live thread, exact to the nanosecond. */
function threadTimes(tree: number[]): Map<string, number> {
  const threads = tree.flatMap((pid) => list(`${pid}/task`).map((tid) => `${pid}/task/${tid}/schedstat`));
  const times = threads.map((path) => [path, parseInt(read(path) ?? "") / 1e9] as const);
  return new Map(times.filter(([, seconds]) => seconds > 0));
}

/** Seconds in whole ticks. Unlike `threadTimes`, it includes threads and children that have ended. */
function tickTime(tree: number[]): number {
  return sum(tree.flatMap((pid) => statOf(pid).slice(11, 15))) * TICK_SECONDS;
}

/** Starts a stopwatch of CPU seconds, and gives the function that reads it. */
export function startCpuClock(pid: number | undefined): () => number | undefined {
  const treeBefore = treeOf(pid);
  const [threadsBefore, ticksBefore] = [threadTimes(treeBefore), tickTime(treeBefore)];
  return () => {
    const tree = treeOf(pid);
    const threads = [...threadTimes(tree)];
    if (threads.length === 0) return undefined;
    const live = sum(threads.map(([path, seconds]) => seconds - (threadsBefore.get(path) ?? 0)));
    // Ticks win only when they exceed their rounding error, which means that busy threads have ended.
    return Math.max(live, tickTime(tree) - ticksBefore - 2 * TICK_SECONDS * tree.length);
  };
}

/** Resident bytes: now (VmRSS), at their peak (VmHWM), or now in mapped files (RssFile). */
export function residentBytes(pid: number | undefined, field: "VmRSS" | "VmHWM" | "RssFile"): number | undefined {
  const pattern = new RegExp(`^${field}:\\s*(\\d+) kB`, "m");
  const kilobytes = treeOf(pid).map((member) => Number(pattern.exec(read(`${member}/status`) ?? "")?.[1] ?? 0));
  return sum(kilobytes) * 1024 || undefined;
}
