// A database in this process that also serves the port.
import { model, open, p } from "kindred-datastore";
import { expect, onTestFinished, test, vi } from "vitest";

const User = model("User", { id: "name" }, { city: p.string() });

async function listening() {
  const db = await open({ store: "memory", listen: "127.0.0.1:0", cache: true, log: () => {} });
  onTestFinished(db.close);
  await db.run(() => User.put({ id: "ann", city: "Kyoto" }));
  const city = async () => (await db.run(() => User.get("ann")))?.city;
  expect(await city()).toBe("Kyoto");
  return { db, city, post: (path) => fetch(`http://${db.hostPort}${path}`, { method: "POST" }) };
}

test("its cache does not outlive a write through the port", async () => {
  const { db, city } = await listening();
  const outsider = await open({ host: db.hostPort });
  onTestFinished(outsider.close);
  await outsider.run(() => User.put({ id: "ann", city: "Oslo" }));
  expect(await city()).toBe("Oslo");
});

test("its cache does not outlive a reset", async () => {
  const { city, post } = await listening();
  expect((await post("/reset")).status).toBe(200);
  expect(await city()).toBeUndefined();
});

test("a shutdown closes the port, and leaves the program its database", async () => {
  const { db, city, post } = await listening();
  expect((await post("/shutdown")).status).toBe(200);
  await vi.waitFor(() => expect(post("/persist")).rejects.toThrow(), 30_000);
  await db.run(() => User.put({ id: "ann", city: "Oslo" }));
  expect(await city()).toBe("Oslo");
});
