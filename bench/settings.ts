import { tmpdir } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { isLoopback } from "../src/server/address.js";
import { TRANSPORTS, type Transport } from "./client/client.js";
import type { Pace } from "./load/compare.js";
import { ROW_GROUPS, ROW_NAMES, type RowName } from "./rows/table.js";
import { STORES, type Launching, type Store } from "./servers/contenders.js";
import { TARGET_NAMES, TARGETS, type TargetName, USUAL_TARGETS } from "./targets/table.js";

export interface Settings extends Pace, Launching {
  readonly stores: readonly Store[];
  readonly server?: readonly { name: string; template: string }[];
  readonly hostPort?: string;
  readonly pid?: number;
  readonly rows: readonly RowName[];
  readonly targets: readonly TargetName[];
  readonly entities: readonly number[];
  readonly transport: Transport;
  readonly concurrency: number;
  readonly largeEntities: number;
  readonly overwrites: number;
  readonly levelSeconds: number;
  readonly gstore?: string;
  readonly json?: boolean;
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

function seconds(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError("Give a number of seconds.");
  return Number(text);
}

/** Parses a list of names, some of which may stand for several. */
function namesFrom(names: readonly string[], groups: Record<string, readonly string[]>): (text: string) => string[] {
  const meanings = new Map([...Object.entries(groups), ...names.map((name) => [name, [name]] as const)]);
  const meaningOf = (name: string): readonly string[] => {
    const meaning = meanings.get(name);
    if (!meaning) throw new InvalidArgumentError(`Choose from ${[...meanings.keys()].join(", ")}.`);
    return meaning;
  };
  return (text) => [...new Set(text.split(",").flatMap(meaningOf))];
}

function addServer(text: string, earlier: Settings["server"] = []): Settings["server"] {
  const [, name, template] = /^([\w.-]+)=(.*\{port\}.*)$/s.exec(text) ?? [];
  if (!name || !template) throw new InvalidArgumentError("Write NAME=COMMAND, with {port} in the command.");
  if ([...STORES, ...earlier.map((server) => server.name)].includes(name)) {
    throw new InvalidArgumentError(`The name ${name} is taken.`);
  }
  return [...earlier, { name, template }];
}

/** Takes no name but localhost, so that nothing is asked of a resolver. */
function loopbackAddress(text: string): string {
  const [, ipv6, host = ipv6] = /^(?:\[([\da-f:]+)\]|(localhost|[\d.]+)):\d+$/.exec(text) ?? [];
  if (!host || !URL.canParse(`http://${text}`) || !(host === "localhost" || isLoopback(host))) {
    throw new InvalidArgumentError("Load goes to loopback only. Write 127.0.0.1:PORT, [::1]:PORT or localhost:PORT.");
  }
  return text;
}

function livePid(text: string): number {
  const pid = count(text);
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPERM") throw new InvalidArgumentError("There is no such process.");
  }
  return pid;
}

const NOTES = `
Rows, on entities of ten properties and about 500 bytes:
  get-1 get-100      Lookup
  equality range descending composite merge in or not-equal not-in two-ranges
  ancestor keys-only projection distinct list kindless gql
                     queries with limit 20
  page-100           the hundredth page of 20, from a cursor
  read-10000         10,000 results, in as many batches as the server likes
  count sum          over a fifth of the entities
  nearest            the 10 nearest of 1,000 vectors of 16 dimensions
  put-1 put-500      overwrites that change every property
  update delete      of one entity; update changes one property
  transaction        BeginTransaction, Lookup and Commit, with no contention
  cycle              POST /reset, a commit of 100, and 20 queries, one at a time

Extreme rows:
  large- wide- long- deep-
                     an entity of 1 MB, of 200 properties, with a list of 1,000,
                     or with a key of 100 elements: get it, put it with every
                     property changed, or update one
  skewed apart alternating
                     two equalities: one rare; on separate halves; never together
  emptied            a query of a kind of which all but 20 were just deleted
  namespaces         a query in each of --entities / 3 namespaces
  crowded-put        put-1 beside --entities / 10 transactions on its kind

Targets:
${TARGET_NAMES.map((name) => `  ${name.padEnd(19)}${TARGETS[name].summary}`).join("\n")}
Run only if named: ${TARGET_NAMES.filter((name) => !USUAL_TARGETS.includes(name)).join(", ")}.

Figures are medians of interleaved rounds, for one operation: a call, or all
the calls of a row such as transaction. Server CPU covers every thread of the
process tree, and needs Linux. Where client CPU is the greater, the client
limits the rate. "lead" is how many times better the first server is. With
several sizes, a row in which a rival slows by more than the square root of
their ratio counts as one that it answers by a scan.

Every status is checked, and the content of each distinct request once and of a
sample from every round. Writes are read back. A refused or wrong answer has no
figures and is in no ratio; from one of Kindred's stores it makes the exit
status 1. A missed target does not.

Examples:
  npm run bench -- --rows get-1,range --entities 10000,200000
  npm run bench -- --stores memory --server 'other=./other --port {port}'
  npm run bench -- --host-port 127.0.0.1:8081 --pid 4242
  npm run bench -- --targets all,level`;

export function parseSettings(): Settings {
  const program = new Command("npm run bench --")
    .description("Puts load on Datastore v1 servers on loopback, checks their answers, and reports their speed.")
    .optionsGroup("Servers:")
    .option(
      "--stores <LIST>",
      "Kindred's stores to start: memory, disk or none (default: both; none with --host-port)",
      namesFrom(STORES, { none: [] }),
    )
    .addOption(
      new Option("--kindred-flags <FLAGS>", "more flags for kindred start, separated by spaces")
        .argParser((text) => text.split(" ").filter(Boolean))
        .default([], "none"),
    )
    .option(
      "--server <NAME=COMMAND>",
      "also start this shell command, which must listen on 127.0.0.1:{port}; {dir} is an empty folder; repeatable",
      addServer,
    )
    .option("--host-port <HOST:PORT>", "use a running server, in a new namespace of project bench", loopbackAddress)
    .option("--pid <PID>", "that server's process, for its CPU time", livePid)
    .option("--dir <DIR>", "where folders for data are made; on tmpfs, fsync costs nothing", tmpdir())
    .optionsGroup("Load:")
    .option(
      "--rows <LIST>",
      "rows to run in that order, or core, usual, extreme or all (default: usual; none with --targets)",
      namesFrom(ROW_NAMES, ROW_GROUPS),
    )
    .addOption(
      new Option("--entities <LIST>", "sizes of the data; targets use the first")
        .argParser((text) => text.split(",").map(count))
        .default([10_000], "10000"),
    )
    .addOption(new Option("--transport <NAME>", "gRPC, HTTP+protobuf or HTTP+JSON").choices(TRANSPORTS).default("grpc"))
    .option("--concurrency <N>", "operations in flight", count, 8)
    .option("--rounds <N>", "rounds of each row on each server", count, 3)
    .option("--seconds <S>", "the length of a round", seconds, 0.6)
    .option("--warm-up <S>", "seconds of load before the first round", seconds, 1)
    .optionsGroup("Kindred's targets:")
    .addOption(
      new Option("--targets [LIST]", "targets to measure, or all")
        .preset("all")
        .argParser(namesFrom(TARGET_NAMES, { all: USUAL_TARGETS }))
        .default([], "none"),
    )
    .option("--large-entities <N>", "the large size", count, 1_000_000)
    .option("--overwrites <N>", "how often history overwrites each entity", count, 20)
    .option("--level-seconds <S>", "how long level runs on each store", seconds, 600)
    .option("--gstore <DIR>", "for models: a folder where gstore-node is installed, to measure it too")
    .optionsGroup("Output:")
    .option("--json", "print one JSON document, and the tables on stderr")
    .addHelpText("after", NOTES)
    .parse();

  const given = program.opts<Omit<Settings, "stores" | "rows"> & Partial<Settings>>();
  const { hostPort, targets } = given;
  const { stores = hostPort ? [] : STORES, rows = targets.length > 0 ? [] : ROW_GROUPS.usual } = given;
  if (given.pid && !hostPort) program.error("error: --pid needs --host-port.");
  if (stores.length === 0 && targets.length > 0) program.error("error: Targets start Kindred itself. Give --stores.");
  if (stores.length === 0 && !hostPort && !given.server) program.error("error: There is no server to measure.");
  return { ...given, stores, rows };
}
