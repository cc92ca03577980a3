import { Datastore } from "@google-cloud/datastore";
import { onTestFinished, vi } from "vitest";
import { startServer } from "../../src/server/index.js";

/** Starts a server for one test, and points Google's client at it as users do: through the environment. */
export async function start(options = {}) {
  const server = await startServer({ project: "demo", ...options });
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.close();
  });
  return { server, datastore: new Datastore() };
}

export const keyOf = (entity) => entity[Datastore.KEY];
export const namesOf = (entities) => entities.map((entity) => keyOf(entity).name);

/** An entity's properties, without the key that the client hides among them. */
export const dataOf = (entity) => entity && Object.fromEntries(Object.entries(entity));
export const read = async (reader, key, options = {}) => dataOf((await reader.get(key, options))[0]);
