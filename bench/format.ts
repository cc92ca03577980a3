// The report as text. Lines are printed as results come, so the columns have fixed widths.
import type { Footprint, RowResult } from "./rows/run.js";
import type { Lead, MeanLead, Standing } from "./rows/standings.js";
import type { Finding } from "./targets/finding.js";

const HEADINGS = ["rate/s", "p50 ms", "p99 ms", "server µs", "client µs", "lead: rate", "lead: CPU"];

/** Three significant digits, but every digit of a whole part. */
function number(value: number | undefined): string {
  if (value === undefined) return "n/a";
  return value.toLocaleString("en", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

const ratio = (value: number | undefined): string => (value === undefined ? "n/a" : `${value.toFixed(2)}x`);
const leadCells = (lead: Lead | undefined): string[] => (lead ? [ratio(lead.rate), ratio(lead.cpu)] : []);
const columns = (cells: string[]): string => cells.map((cell) => cell.padStart(11)).join("");
const labels = (row: string, server: string): string => `${row.padEnd(12)} ${server.padEnd(15)}`;

export function rowsHeading(entities: number): string {
  return `\n${number(entities)} entities\n${labels("row", "server")}${columns(HEADINGS)}`;
}

export function rowLine(result: RowResult): string {
  const start = labels(result.row, result.server);
  if (result.verdict !== "ok") return `${start} ${result.verdict.toUpperCase()}  ${result.detail.replace(/\s+/g, " ")}`;
  const { rate, p50Ms, p99Ms, serverCpuUs, clientCpuUs, lead } = result;
  return start + columns([...[rate, p50Ms, p99Ms, serverCpuUs, clientCpuUs].map(number), ...leadCells(lead)]);
}

export function footprintLine({ entities, server, emptyBytes, loadedBytes }: Footprint): string {
  const sizes = `${number(emptyBytes / 1e6)} MB empty, ${number(loadedBytes / 1e6)} MB loaded`;
  return `${labels("resident", server)} ${sizes}, ${number((loadedBytes - emptyBytes) / entities)} bytes an entity`;
}

export function standingLines({ store, rivals, rows, mean, meanWithoutScans }: Standing): string {
  const line = (row: string, detail: string, lead: Lead): string => labels(row, detail) + columns(leadCells(lead));
  const meanLine = (name: string, lead: MeanLead): string => line(name, `${lead.rows} rows`, lead);
  return [
    `\n${store} against ${rivals.length > 1 ? "the best of " : ""}${rivals.join(", ")}`,
    labels("row", "entities") + columns(HEADINGS.slice(-2)),
    ...rows.map((lead) => line(lead.row, number(lead.entities), lead) + (lead.scans ? "  scan" : "")),
    meanLine("geomean", mean),
    ...(meanWithoutScans.rows < mean.rows ? [meanLine("less scans", meanWithoutScans)] : []),
  ].join("\n");
}

export function findingLine({ subject, figures, goal, met, ...finding }: Finding): string {
  const measured = figures.map(([label, value, unit]) => `${label} ${number(value)} ${unit}`.replace(" /", "/"));
  const verdict = !goal ? "" : met === undefined ? "n/a" : met ? "met" : "MISSED";
  const judgement = goal ? ` = ${ratio(finding.ratio)} (target: ${goal})` : "";
  const [compared, others] = goal ? [measured.slice(0, 2), measured.slice(2)] : [measured, []];
  return `  ${verdict.padEnd(7)}${subject}: ${[compared.join(", ") + judgement, ...others].join("; ")}`;
}
