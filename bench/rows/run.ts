import { attempt, Failure, orThrow } from "../failure.js";
import { compare } from "../load/compare.js";
import { deleteItems } from "../load/data.js";
import type { Figures } from "../load/runner.js";
import { Dataset } from "../model/dataset.js";
import { withServers, type Contender, type Server, type Start } from "../servers/server.js";
import { residentBytes } from "../servers/usage.js";
import type { Settings } from "../settings.js";
import { populate } from "./populate.js";
import type { Row } from "./row.js";
import { leadOf, type Lead } from "./standings.js";
import { ROWS, type RowName } from "./table.js";

export type RowResult = { readonly entities: number; readonly row: RowName; readonly server: string } & (
  | ({ readonly verdict: "ok"; readonly lead?: Lead } & Figures)
  | { readonly verdict: Failure["verdict"] | "skipped"; readonly detail: string }
);

/** A server's resident bytes before and after it took the dataset and built its indexes. */
export interface Footprint {
  readonly entities: number;
  readonly server: string;
  readonly emptyBytes: number;
  readonly loadedBytes: number;
}

export interface Report {
  footprint(footprint: Footprint): void;
  row(results: RowResult[]): void;
}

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
  report: Report,
): Promise<void> {
  const { transport, concurrency, rows } = settings;
  const dataset = new Dataset(entities);

  async function enlist(start: Start, chosen: readonly Contender[], loaded: boolean): Promise<Participant[]> {
    const participants: Participant[] = [];
    for (const contender of chosen) {
      const server = await start(contender);
      const site = { client: server.client, dataset, concurrency };
      const emptyBytes = residentBytes(server.pid, "VmRSS");
      const loading = loaded ? await attempt(() => populate(site)) : undefined;
      const loadedBytes = loaded && !loading && residentBytes(server.pid, "VmRSS");
      if (emptyBytes && loadedBytes) report.footprint({ entities, server: contender.name, emptyBytes, loadedBytes });
      participants.push({ contender, server, loading });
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
    report.row(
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
  return { verdict: "ok", ...outcome, lead: leadOf(first, outcome) } as const;
}
