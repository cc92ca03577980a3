import { attempt, Failure, orThrow } from "../failure.js";
import { compare } from "../load/compare.js";
import { deleteItems } from "../load/data.js";
import type { Figures } from "../load/runner.js";
import { geometricMean, ratioOf } from "../load/statistics.js";
import { Dataset } from "../model/dataset.js";
import { withServers, type Contender, type Server, type Start } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { populate } from "./populate.js";
import type { Row } from "./row.js";
import { ROWS, type RowName } from "./table.js";

/** How many times better the first server is than another. */
export interface Lead {
  readonly rate: number | undefined;
  readonly cpu: number | undefined;
}

export type RowResult = { readonly entities: number; readonly row: RowName; readonly server: string } & (
  | ({ readonly verdict: "ok"; readonly lead?: Lead } & Figures)
  | { readonly verdict: Failure["verdict"] | "skipped"; readonly detail: string }
);

interface Participant {
  readonly contender: Contender;
  readonly server: Server;
  /** Whether the server took the dataset. If it did not, every row fails in the same way. */
  readonly loading: void | Failure;
}

/** Runs the chosen rows at one size, on newly started servers, and hands over each row's results as they come. */
export async function runRows(
  settings: Settings,
  contenders: readonly Contender[],
  entities: number,
  report: (results: RowResult[]) => void,
): Promise<void> {
  const { transport, concurrency, rows } = settings;
  const dataset = new Dataset(entities);

  async function enlist(start: Start, chosen: readonly Contender[], loaded: boolean): Promise<Participant[]> {
    const participants: Participant[] = [];
    for (const contender of chosen) {
      const server = await start(contender);
      const site = { client: server.client, dataset, concurrency };
      participants.push({ contender, server, loading: loaded ? await attempt(() => populate(site)) : undefined });
    }
    return participants;
  }

  async function run(name: RowName, participants: readonly Participant[]): Promise<void> {
    const entrants = participants.map(({ server, loading }) => ({
      server,
      prepare() {
        orThrow(loading);
        return ROWS[name].prepare({ client: server.client, dataset, concurrency });
      },
    }));
    const compared = await compare(entrants, settings);
    const outcomes = contenders.map((one) => compared[participants.findIndex(({ contender }) => contender === one)]);
    report(
      contenders.map((contender, i) => ({
        entities,
        row: name,
        server: contender.name,
        ...describe(outcomes[i], i === 0 ? undefined : outcomes[0]),
      })),
    );
  }

  const erases = (name: RowName): boolean => (ROWS[name] as Row).erases ?? false;
  const shared = rows.filter((name) => !erases(name));
  if (shared.length > 0) {
    await withServers(transport, async (start) => {
      const participants = await enlist(start, contenders, true);
      for (const name of shared) await run(name, participants);
      for (const { contender, server } of participants) {
        if (contender.origin === "borrowed") await attempt(() => deleteItems(server.client, dataset.items));
      }
    });
  }
  const own = contenders.filter(({ origin }) => origin !== "borrowed");
  for (const name of rows.filter(erases)) {
    await withServers(transport, async (start) => run(name, await enlist(start, own, false)));
  }
}

function describe(outcome: Figures | Failure | undefined, first: Figures | Failure | undefined) {
  if (!outcome) return { verdict: "skipped", detail: "It would erase a server that was already running." } as const;
  if (outcome instanceof Failure) return { verdict: outcome.verdict, detail: outcome.message };
  if (!first || first instanceof Failure) return { verdict: "ok", ...outcome } as const;
  const lead = { rate: ratioOf(first.rate, outcome.rate), cpu: ratioOf(outcome.serverCpuUs, first.serverCpuUs) };
  return { verdict: "ok", ...outcome, lead } as const;
}

export interface MeanLead extends Lead {
  readonly entities: number;
  readonly server: string;
  /** How many rows both servers answered rightly. No other row counts. */
  readonly rows: number;
}

/** The geometric mean of the first server's leads over each of the others, in the results of one size. */
export function meanLeads(results: readonly RowResult[]): MeanLead[] {
  return [...new Set(results.map(({ server }) => server))].flatMap((server) => {
    const leads = results.flatMap((one) => (one.server === server && one.verdict === "ok" && one.lead) || []);
    const mean = (name: keyof Lead): number | undefined => {
      const ratios = leads.flatMap((lead) => lead[name] ?? []);
      return ratios.length > 0 ? geometricMean(ratios) : undefined;
    };
    const { entities } = results[0]!;
    return leads.length > 0 ? { entities, server, rows: leads.length, rate: mean("rate"), cpu: mean("cpu") } : [];
  });
}
