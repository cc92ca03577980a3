import { serve } from "@hono/node-server";
import { open } from "kindred-datastore";
import { createApp } from "./app.js";

const { DATASTORE_EMULATOR_HOST: host, PORT = "8080" } = process.env;

const db = await open(host ? { host } : { store: ".kindred", listen: true });
serve({ fetch: createApp(db).fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) => {
  console.log(`Guestbook: http://127.0.0.1:${port}/`);
  console.log(`Console: http://${host ?? db.hostPort}/console/`);
});
