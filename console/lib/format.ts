// Figures for people.
export { counted, countedEntities } from "../../src/protocol/words.js";

export const formatNumber = (n: number, maximumFractionDigits = 0): string =>
  n.toLocaleString("en", { maximumFractionDigits });

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 3);
  return `${formatNumber(bytes / 1024 ** power, 1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

export function formatMs(ms: number): string {
  if (ms >= 1000) return `${formatNumber(ms / 1000, 2)} s`;
  return `${formatNumber(ms, ms < 1 ? 2 : ms < 100 ? 1 : 0)} ms`;
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

/** `5 min. ago`, `in 2 hr.` */
export function formatRelative(time: Date): string {
  const seconds = (time.getTime() - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit) return "now";
  return new Intl.RelativeTimeFormat("en", { style: "narrow" }).format(Math.trunc(seconds / unit[1]), unit[0]);
}

export const classes = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(" ");
