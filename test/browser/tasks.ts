import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { entity, key } from "../support/db.js";
import { tempFile } from "../support/files.js";

/** A queue that gives a task one retry, and a target that records bodies and answers with `target.reply`. */
export async function mailQueue() {
  const target = { reply: [200, ""], bodies: [] };
  const server = createServer(async (request, response) => {
    target.bodies.push((await request.toArray()).join(""));
    response.writeHead(target.reply[0]).end(target.reply[1]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const queueFile = tempFile("queue:\n- name: mail\n  rate: 100/s\n  retry_parameters:\n    task_retry_limit: 1\n");
  return { target, options: { queueFile, taskTarget: `http://127.0.0.1:${server.address().port}` } };
}

/** A mutation that adds a task to that queue. */
export const mail = (body, delay = 0) => ({
  insert: entity(
    { ...key("Outbox"), partitionId: { namespaceId: "kindred.tasks" } },
    { queue: "mail", url: "/send", body, delay },
  ),
});
