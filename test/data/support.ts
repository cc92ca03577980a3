// What the tests of data and writes share.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { from, key, refused, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";

export const MODES = ["current", "classic"];
export const K = key("Thing", "a");

export const inPartition = (partitionId, { path }) => ({ partitionId, path });
/** A key as replies carry it. */
export const filled = (k) => inPartition({ projectId: "demo", ...k.partitionId }, k);

export const text = (length) => "x".repeat(length);
export const blob = (content) => ({ blobValue: Buffer.from(content).toString("base64") });
export const double = (n) => ({ doubleValue: Number.isFinite(n) ? n : String(n) });
export const integer = (n) => ({ integerValue: String(n) });

/** The EntityResult of a key, or undefined. */
export async function stored(db, k = K, request = {}) {
  return (await db.call("lookup", { keys: [k], ...request })).found?.[0];
}

/** Commits mutations as one transaction. */
export const commitAtomically = (db, mutations) => db.call("commit", { singleUseTransaction: {}, mutations });

/** Asserts that a commit with this mutation is refused, and that the valid mutation before it is not written. */
export async function refusedWhole(db, mutation, fragment, status = undefined) {
  await refused(db.commit([upsert(key("Witness", 1), { n: 1 }), mutation]), fragment, status);
  expect(await db.ids(from("Witness"))).toEqual([]);
  expect(db.logged).toEqual([]);
}

/** Writes an index.yaml. Each index is `[kind, ...properties]`; the property "ancestor" makes it an ancestor index. */
export function indexFile(...indexes) {
  const entries = indexes.map(([kind, ...names]) => {
    const properties = names.filter((name) => name !== "ancestor").map((name) => `  - name: ${name}\n`);
    return `- kind: ${kind}\n  ancestor: ${names.includes("ancestor") ? "yes" : "no"}\n  properties:\n${properties.join("")}`;
  });
  const path = join(tempDir(), "index.yaml");
  writeFileSync(path, `indexes:\n${entries.join("")}`);
  return path;
}
