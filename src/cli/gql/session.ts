import { isMessage } from "@bufbuild/protobuf";
import { Partition } from "../../data/partition.js";
import { QuerySchema } from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import type { GqlFlags } from "../commands/gql.js";
import { Remote } from "../remote/remote.js";
import { printable } from "../remote/text.js";
import { orDefault } from "../transfer/flags.js";
import { batchesOf } from "./batches.js";
import { printJson } from "./json.js";
import { parseStatements, type Statement } from "./statements.js";
import { print } from "./stdout.js";
import { printTable } from "./table.js";

/** One server, one partition and one way of printing. */
export class Session {
  readonly remote: Remote;
  /** For people: the project, and the database and namespace unless they are the defaults. */
  readonly place: string;
  readonly #partition: Pick<Partition, "projectId" | "databaseId" | "namespaceId">;

  constructor(private readonly flags: GqlFlags) {
    this.remote = new Remote(flags);
    const { namespace: namespaceId = "", database = "" } = flags;
    const databaseId = orDefault(database);
    const projectId = this.remote.target.project;
    try {
      new Partition(projectId, databaseId, namespaceId);
    } catch (error) {
      throw new SetupError(printable(messageOf(error)));
    }
    this.#partition = { projectId, databaseId, namespaceId };
    const parts = Object.entries({ project: projectId, database: databaseId, namespace: namespaceId });
    this.place = parts.flatMap(([part, id]) => (id ? `${part} ${id}` : [])).join(", ");
  }

  parse(text: string): Statement[] {
    return parseStatements(text, this.#partition);
  }

  /** Prints the results as they come, and stops at the first failure. With --json, several results make one array. */
  async run(statements: readonly Statement[], signal?: AbortSignal): Promise<void> {
    const { json = false, csv = false, explain = false } = this.flags;
    if (csv && statements.length > 1) throw new SetupError("--csv takes one query, since a file has one header.");
    const isList = json && statements.length > 1;
    for (const [i, statement] of statements.entries()) {
      const batches = batchesOf(this.remote, this.#partition, statement, explain, signal);
      if (i > 0) await print(json ? ",\n" : "\n");
      else if (isList) await print("[\n");
      if (json) await printJson(batches, explain);
      else if (csv) await (await import("./csv.js")).printCsv(batches, columnsOf(statement));
      else await printTable(batches, columnsOf(statement), this.place, signal);
    }
    if (json) await print(isList ? "\n]\n" : "\n");
  }
}

/** The columns whose order the query gives. */
function columnsOf(statement: Statement): string[] {
  if (isMessage(statement, QuerySchema)) return statement.projection.map(({ property }) => property!.name);
  let unnamed = 0;
  return statement.aggregations.map(({ alias }) => alias || `property_${++unnamed}`);
}
