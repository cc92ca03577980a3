import { text } from "node:stream/consumers";
import { SetupError } from "../../protocol/status.js";
import type { GqlFlags } from "../commands/gql.js";
import { Session } from "./session.js";
import { OutputClosed } from "./stdout.js";

export async function gql(query: string | undefined, flags: GqlFlags): Promise<void> {
  const session = new Session(flags);
  try {
    if (query === undefined && process.stdin.isTTY) return await (await import("./prompt.js")).prompt(session);
    const statements = session.parse(query ?? (await text(process.stdin)));
    if (statements.length === 0) throw new SetupError('There is no query. Try kindred gql "SELECT * FROM __kind__".');
    await session.run(statements);
  } catch (error) {
    if (!(error instanceof OutputClosed)) throw error;
  }
}
