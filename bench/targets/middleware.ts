// What the middleware, and the recorder behind it, add to an application's request.
import { HttpConnection } from "../client/http.js";
import type { Entrant } from "../load/compare.js";
import { ratioOf } from "../load/statistics.js";
import { sharing, type Operation } from "../load/workload.js";
import { expectSame } from "../model/expect.js";
import { times } from "../model/random.js";
import { script } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import { FRAMEWORKS, USERS } from "../traces/site.js";
import { comparePair, type Target } from "./finding.js";

const APP = new URL("../traces/app.ts", import.meta.url);

const visit =
  (connection: HttpConnection, user: number): Operation =>
  async () => {
    const chunks = await connection.post(`/users/u${user}`, Buffer.alloc(0));
    return () => expectSame("The page", Buffer.concat(chunks).toString(), `${user} 20`);
  };

export const middleware: Target = async function* (settings) {
  for (const framework of FRAMEWORKS) {
    yield await withServers("protobuf", async (start) => {
      const entrant = async (way: "traced" | "plain"): Promise<Entrant> => {
        const server = await start(script(framework, APP, [framework, way], settings));
        const connection = new HttpConnection(server.hostPort, "text/plain");
        const visits = times(USERS, (user) => visit(connection, user));
        const cleanUp = (): Promise<void> => Promise.resolve(connection.close());
        return { server, prepare: () => ({ ...sharing(visits, settings.concurrency), cleanUp }) };
      };
      const [traced, plain] = await comparePair(await entrant("traced"), await entrant("plain"), settings);
      const figures = [
        ["CPU of a request", traced.serverCpuUs, "µs"],
        ["in a bare db.run, with no traces", plain.serverCpuUs, "µs"],
      ] as const;
      return { subject: framework, figures, ratio: ratioOf(traced.serverCpuUs, plain.serverCpuUs) };
    });
  }
};
