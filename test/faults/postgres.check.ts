import { afterAll, beforeAll, test } from "vitest";
import { postgres } from "../stores/postgres.js";
import { killEachServer, survive } from "./trial.js";

let database;
beforeAll(async () => void (database = await postgres.start()));
afterAll(() => database?.stop());

test("Kindred servers are killed", async () => survive(await postgres.fresh(database.url), killEachServer));

test("PostgreSQL restarts, and then crashes", async () =>
  survive(await postgres.fresh(database.url), async ({ served }) => {
    await database.restart();
    await served();
    await database.crash();
    await database.start();
  }));
