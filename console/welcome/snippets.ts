// How to reach this server from each kind of client.

export function snippetsFor(project: string, needsToken: boolean): Record<string, string> {
  const root = new URL("..", location.href).href;
  const quoted = JSON.stringify(project);
  const secure = location.protocol === "https:";
  const token = needsToken ? ", token: process.env.KINDRED_TOKEN" : "";
  return {
    "Node.js": `import { Datastore } from "@google-cloud/datastore";

const datastore = new Datastore();
await datastore.save({ key: datastore.key("Task"), data: { title: "Try Kindred" } });`,
    Python: `from google.cloud import datastore

client = datastore.Client()
task = datastore.Entity(client.key("Task"))
task["title"] = "Try Kindred"
client.put(task)`,
    Go: `client, err := datastore.NewClient(ctx, ${quoted})
if err != nil {
	return err
}
task := struct{ Title string }{"Try Kindred"}
_, err = client.Put(ctx, datastore.IncompleteKey("Task", nil), &task)`,
    Java: `Datastore datastore = DatastoreOptions.getDefaultInstance().getService();
IncompleteKey key = datastore.newKeyFactory().setKind("Task").newKey();
datastore.add(Entity.newBuilder(key).set("title", "Try Kindred").build());`,
    Models: `import { model, open, p } from "kindred-datastore";

const Task = model("Task", { id: "name" }, { title: p.string() });
const db = await open({ host: "${secure ? location.origin : location.host}", project: ${quoted}${token} });
await db.run(() => Task.put({ id: "first", title: "Try Kindred" }));
await db.close();`,
    curl: `curl ${root}v1/projects/${encodeURIComponent(project)}:commit ${needsToken ? '-H "Authorization: Bearer $KINDRED_TOKEN" ' : ""}-d '{
  "mode": "NON_TRANSACTIONAL",
  "mutations": [{"insert": {"key": {"path": [{"kind": "Task"}]}}}]
}'`,
  };
}

export function environmentFor(project: string): string {
  return [
    `export DATASTORE_EMULATOR_HOST=${location.host}`,
    `export DATASTORE_PROJECT_ID=${project}`,
    `export GOOGLE_CLOUD_PROJECT=${project}`,
  ].join("\n");
}
