import { createRequire } from "node:module";
import { model, open, p, SetupError, transaction } from "kindred-datastore";
import * as served from "kindred-datastore/server";

const User = model("User", { id: "name" }, { city: p.string().indexed(), bio: p.string().default("") });

// @ts-expect-error There is no such mode.
export const wrong: served.ServerOptions = { mode: "modern" };
// @ts-expect-error The field is not indexed.
export const unindexed = () => User.query().where("bio", "==", "");

const server = await served.startServer({ store: "library-data", mode: "classic" });
// @ts-expect-error The port is a number.
export const port: string = server.port;
const refusal: unknown = await served.startServer({ hostPort: server.hostPort }).catch((error) => error);

const remote = await open({ host: server.hostPort });
const city: string | undefined = await remote.run(async () => {
  await transaction(() => User.put({ id: "ann", city: "Kyoto" }));
  return (await User.get("ann"))?.city;
});
await remote.close();
await server.close();

// A model finds the database of another entry point, however that was loaded.
const testing: typeof import("kindred-datastore/testing") = createRequire(import.meta.url)("kindred-datastore/testing");
await testing.withDatabase(async () => console.log(refusal instanceof SetupError, city, await User.get("ann")))();
