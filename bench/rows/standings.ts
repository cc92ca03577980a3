// How Kindred's stores stand against the other servers, over all the rows of a run.
import { geometricMean, ratioOf } from "../load/statistics.js";
import type { Figures } from "../load/runner.js";
import type { RowResult } from "./run.js";
import type { RowName } from "./table.js";

/** How many times better one server is than another. */
export interface Lead {
  readonly rate: number | undefined;
  readonly cpu: number | undefined;
}

export interface RowLead extends Lead {
  readonly entities: number;
  readonly row: RowName;
  /** The rivals' cost grows with the kind, as it does for a scan. Only a run of several sizes can tell. */
  readonly scans: boolean;
}

export interface MeanLead extends Lead {
  readonly rows: number;
}

export interface Standing {
  readonly store: string;
  /** With several, each figure of a row is set against the best of theirs. */
  readonly rivals: readonly string[];
  /** Only those that the store and a rival answered rightly. */
  readonly rows: readonly RowLead[];
  readonly mean: MeanLead;
  readonly meanWithoutScans: MeanLead;
}

type Best = Pick<Figures, "rate" | "serverCpuUs">;

export function leadOf(ours: Best, theirs: Best): Lead {
  return { rate: ratioOf(ours.rate, theirs.rate), cpu: ratioOf(theirs.serverCpuUs, ours.serverCpuUs) };
}

/** Each store against each rival, and against them all. */
export function standings(results: readonly RowResult[], stores: readonly string[]): Standing[] {
  const rivals = [...new Set(results.map(({ server }) => server))].filter((server) => !stores.includes(server));
  const fields = [...rivals.map((rival) => [rival]), ...(rivals.length > 1 ? [rivals] : [])];
  return stores.flatMap((store) => fields.map((field) => standing(results, store, field)));
}

function standing(results: readonly RowResult[], store: string, rivals: readonly string[]): Standing {
  const sizes = results.map(({ entities }) => entities);
  const [small, large] = [Math.min(...sizes), Math.max(...sizes)];
  const best = (row: RowName, entities: number): Best | undefined =>
    bestOf(results.filter((one) => one.row === row && one.entities === entities && rivals.includes(one.server)));
  const rows = results.flatMap((ours): RowLead[] => {
    const { row, entities } = ours;
    const theirs = best(row, entities);
    if (ours.server !== store || ours.verdict !== "ok" || !theirs) return [];
    const slowing = ratioOf(best(row, small)?.rate, best(row, large)?.rate) ?? 1;
    return [{ entities, row, scans: slowing > Math.sqrt(large / small), ...leadOf(ours, theirs) }];
  });
  return { store, rivals, rows, mean: meanOf(rows), meanWithoutScans: meanOf(rows.filter(({ scans }) => !scans)) };
}

function bestOf(results: readonly RowResult[]): Best | undefined {
  const answered = results.filter((result) => result.verdict === "ok");
  if (answered.length === 0) return undefined;
  const cpus = answered.flatMap(({ serverCpuUs }) => serverCpuUs ?? []);
  const rate = Math.max(...answered.map(({ rate }) => rate));
  return { rate, serverCpuUs: cpus.length > 0 ? Math.min(...cpus) : undefined };
}

function meanOf(rows: readonly RowLead[]): MeanLead {
  const mean = (name: keyof Lead): number | undefined => {
    const ratios = rows.flatMap((lead) => lead[name] ?? []);
    return ratios.length > 0 ? geometricMean(ratios) : undefined;
  };
  return { rows: rows.length, rate: mean("rate"), cpu: mean("cpu") };
}
