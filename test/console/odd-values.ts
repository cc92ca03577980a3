// An entity with all that an editor is likely to lose.
import { embedded, key, unindexed, value } from "../support/db.js";

const user = embedded({ email: unindexed("a@example.com"), auth_domain: unindexed("example.com") });
const AWKWARD_TEXT = "a'b\"c`d\\e,(f)\n\r\0\x01 ";

export const ODD_KEY = key("Shelf", AWKWARD_TEXT, "Jar", 2n ** 63n - 1n);

export const oddProperties = (mode) => ({
  plain: "plain",
  constructor: "not a function",
  toString: null,
  "a.b": 1,
  a: embedded({ b: 2 }),
  10: "ten",
  " spaced\r\nname\0": true,
  text: ["", " edges ", "a\r\nb\rc\n", "nul\0", "back\\n\\slash", "\ufeff😀\u2028\x7f", "tab\tand\nnewline"],
  integers: [2n ** 63n - 1n, -(2n ** 63n), 2n ** 53n + 1n, 0],
  doubles: [NaN, Infinity, -Infinity, 5e-324, 0.1 + 0.2, 1e21, 4, -0].map((n) => ({
    doubleValue: Object.is(n, -0) ? "-0" : String(n),
  })),
  times: ["0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"].map(
    (timestampValue) => ({ timestampValue }),
  ),
  blobs: [{ blobValue: "" }, { blobValue: "AP/+gA==" }, unindexed({ blobValue: "eJyrVkpUsjKsBQAIKgIJ", meaning: 22 })],
  places: [{ geoPointValue: {} }, { geoPointValue: { latitude: "-0", longitude: 179.99999999999997 }, meaning: 23 }],
  keys: [
    ODD_KEY,
    key("Jar", "5"),
    key("Jar", -5),
    key(AWKWARD_TEXT, 1),
    key("NAMESPACE", "x"),
    { ...key("Jar", 1), partitionId: { projectId: "other" } },
    { ...key("Jar", 1), partitionId: { projectId: "example.com:other", databaseId: "second", namespaceId: "n" } },
    { ...key("Jar", 1), partitionId: { projectId: "demo", namespaceId: "n" } },
  ],
  meanings: [
    unindexed({ stringValue: "long", meaning: 15 }),
    { integerValue: "50", meaning: 13 },
    { ...user, meaning: 20 },
  ],
  flags: [1, unindexed(2), embedded({ in: 1, out: unindexed(2) }), unindexed(embedded({ in: [1, unindexed(2)] }))],
  empty: [],
  embeddedKeys: [embedded({}), ...[{}, key("Draft"), key("Jar", 1)].map((key) => ({ entityValue: { key } }))],
  ...(mode === "current" && { vector: unindexed({ ...value([0.5, unindexed(-1.5)]), meaning: 31 }) }),
});
