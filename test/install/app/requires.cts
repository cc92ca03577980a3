import { model, p } from "kindred-datastore";
import { type Server, startServer } from "kindred-datastore/server";
import { withDatabase } from "kindred-datastore/testing";

const Note = model("Note", { id: "name" }, { words: p.int() });

// @ts-expect-error The field holds a number.
export const wrong = () => Note.put({ id: "a", words: "many" });

void withDatabase(async () => {
  await Note.put({ id: "a", words: 3 });
  const server: Server = await startServer();
  console.log((await Note.get("a"))?.words, (await fetch(`http://${server.hostPort}/console/`)).status);
  await server.close();
})();
