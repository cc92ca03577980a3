// KINDRED_KILLS asks for a longer run, and KINDRED_SEED for other points.
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../bench/model/random.js";
import { connect, from, key, range, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { startKindred } from "../support/process.js";
import { FAST, fileOf, outbox, queuesAt, startHandler } from "./support.js";

const KILLS = Number(process.env.KINDRED_KILLS ?? 4);

test(
  "through SIGKILL at random points, the tasks that run are exactly those that committed",
  { timeout: KILLS * 30_000 },
  async () => {
    const random = new Random(Number(process.env.KINDRED_SEED ?? 1));
    const delivered = new Set();
    let step = () => {};
    // Some attempts fail, and some are never answered, so that a kill finds tasks in every state.
    let isFaulty = true;
    const handler = await startHandler(({ body }) => {
      step();
      const fate = isFaulty ? random.below(10) : 2;
      if (fate < 2) return [undefined, 500][fate];
      delivered.add(Number(body));
      return 200;
    });
    const queues = `${FAST}  retry_parameters:\n    max_backoff_seconds: 0.1\n`;
    const flags = ["--store", tempDir(), "--queue-file", fileOf("queue.yaml", queues), "--task-target", handler.url];
    async function start() {
      const kindred = await startKindred(flags);
      onTestFinished(() => kindred.stop("SIGKILL"));
      return { kindred, db: connect(kindred.hostPort) };
    }

    const acknowledged = [];
    let next = 0;
    for (let i = 0; i < KILLS; i++) {
      const { kindred, db } = await start();
      let steps = 1 + random.below(300);
      step = () => --steps === 0 && kindred.child.kill("SIGKILL");
      async function write() {
        for (;;) {
          const [id, transaction] = [++next, await db.begin()];
          await db.commit([upsert(key("Order", id)), outbox({ url: "/ship", body: String(id) })], transaction);
          acknowledged.push(id);
          step();
        }
      }
      await Promise.allSettled(range(6).map(write));
      expect((await kindred.exited).signal).toBe("SIGKILL");
    }

    isFaulty = false;
    const { kindred, db } = await start();
    await queuesAt(kindred.hostPort).drained();
    const orders = await db.ids(from("Order"));
    expect(acknowledged.length).toBeGreaterThan(KILLS);
    expect(orders).toEqual(expect.arrayContaining(acknowledged));
    expect([...delivered].sort((a, b) => a - b)).toEqual(orders);
  },
);
