import { Option } from "commander";
import type { KindredCommand } from "../command.js";
import { type RemoteFlags, remoteOptions } from "../remote/flags.js";

export interface GqlFlags extends RemoteFlags {
  readonly namespace?: string;
  readonly database?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
  readonly explain?: boolean;
}

export function addGql(program: KindredCommand): void {
  program
    .command("gql")
    .summary("run GQL queries")
    .description(
      "Run QUERY on a running server. Without it, run the queries on stdin, or on a terminal open a prompt. " +
        "App Engine's spellings are taken too.",
    )
    .argument("[QUERY]")
    .addOptions([
      new Option("--namespace <ID>", "the namespace, if not the default one"),
      new Option("--database <ID>", "the database, if not the default one"),
      new Option("--json", "print an array of entities in the REST API's JSON, with nothing cut"),
      new Option("--csv", "print CSV, with nothing cut and no cell that a spreadsheet takes for a formula").conflicts([
        "json",
        "explain",
      ]),
      new Option("--explain", "also show the indexes that the query read, and its cost"),
      ...remoteOptions(),
    ])
    .examples({
      "kindred gql": "open a prompt",
      'kindred gql "SELECT * FROM Task WHERE done = FALSE LIMIT 10"': "print a table",
      "kindred gql --json 'SELECT __key__ FROM Task' | jq length": "feed another program",
      "kindred gql --csv 'SELECT * FROM Task' > tasks.csv": "fill a spreadsheet",
    })
    .action(async (query: string | undefined, flags: GqlFlags) => (await import("../gql/gql.js")).gql(query, flags));
}
