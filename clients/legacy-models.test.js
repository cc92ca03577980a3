// The model library on the stored forms of App Engine's own db and ndb. appengine/exchange_models.py is the other half.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { model, open, p } from "../src/library/index.ts";
import { connect } from "../test/support/db.ts";
import { tempDir } from "../test/support/files.ts";
import { launchKindred } from "../test/support/process.ts";
import { CACHE, prepare, python } from "./toolchains.js";

const TEXT = "Grüße, 京都 🎌";
const part = { name: p.string().nullable(), size: p.int().nullable() };
const declare = (kind, fields) =>
  model(kind, { id: "name" }, { note: p.string().nullable(), ...fields }, { indexed: "all" });

/** Each model's fields, with a value for each. */
const SAMPLES = {
  Tagged: {
    category: [p.tagged("category"), "tea"],
    link: [p.tagged("link"), "https://example.com/"],
    email: [p.tagged("email"), "ann@example.com"],
    im: [p.tagged("im"), "xmpp ann@example.com"],
    phone: [p.tagged("phoneNumber"), "+81 75"],
    address: [p.tagged("postalAddress"), TEXT],
    rating: [p.rating(), 97],
    text: [p.text(), TEXT],
    blob: [p.bytes(), Uint8Array.of(0xff)],
    short: [p.bytes().indexed(), Uint8Array.of(0xfe)],
    hidden: [p.bytes(), Uint8Array.of(0xfd)],
    point: [p.geoPoint(), { latitude: 35, longitude: 135.75 }],
    empty: [p.string().list(), []],
  },
  Classic: {
    text: [p.text(), TEXT],
    packed: [p.text({ compressed: true }), TEXT],
    json: [p.json(), { city: TEXT }],
    upload: [p.tagged("blobKey"), "abc"],
    user: [p.user(), { email: "ann@example.com", authDomain: "example.com", userId: "42" }],
    day: [p.date(), "2012-06-28"],
    parts: [
      p.struct(part).list(),
      [
        { name: "a", size: null },
        { name: null, size: 2 },
      ],
    ],
    local: [p.localStruct(part), { name: TEXT, size: 1 }],
    packed_locals: [
      p.localStruct(part, { compressed: true }).list(),
      [
        { name: "b", size: null },
        { name: null, size: 3 },
      ],
    ],
    empty: [p.int().list(), []],
  },
};
const column = (sample, i) => Object.fromEntries(Object.entries(sample).map(([name, pair]) => [name, pair[i]]));

test("the model library and App Engine's db and ndb each read what the other wrote", async () => {
  prepare(python);
  const script = fileURLToPath(new URL("appengine/exchange_models.py", import.meta.url));
  const program = launchKindred(["exec", "--project=demo", "--", join(CACHE, "venv/bin/python"), "-uB", script], {
    cwd: tempDir(),
    env: { no_proxy: "127.0.0.1" },
  });
  onTestFinished(() => program.stop());
  const [, host, urlsafe] = await program.waitFor(/Written to (\S+) as (\S+)\./);
  const db = await open({ host, project: "demo" });
  onTestFinished(() => db.close());
  const { call } = connect(host);

  for (const [kind, sample] of Object.entries(SAMPLES)) {
    const [Model, values] = [declare(kind, column(sample, 0)), column(sample, 1)];
    const storedForm = async () =>
      (await call("lookup", { keys: [{ path: [{ kind, name: "python" }] }] })).found[0].entity.properties;
    const before = await storedForm();
    await db.run(async () => {
      const entity = await Model.get("python");
      expect.soft(entity).toStrictEqual({ key: Model.key("python"), id: "python", note: null, ...values });
      if (kind === "Classic") expect.soft(Model.parseKey(urlsafe).urlsafe({ prefix: "dev~" })).toBe(urlsafe);
      // A new compressed local structure has Cloud NDB's form, which App Engine's ndb cannot read.
      const anew = kind === "Classic" && { packed_locals: [] };
      await Model.putMany([
        { ...entity, note: "from node" },
        { id: "node", note: "from node", ...values, ...anew },
      ]);
    });
    // App Engine leaves an empty list out, and it stays out.
    expect.soft(await storedForm()).toEqual({ ...before, note: { stringValue: "from node" } });
  }

  program.child.stdin.end("\n");
  expect((await program.exited).status, program.output()).toBe(0);
});
