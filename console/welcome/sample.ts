// A small, made-up tea shop that has every type of value, with parents, references and unindexed text.
import type { Entity, Key, Value } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { toBase64 } from "../values/bytes.js";

export const FIRST_KIND = "Product";

const TEAS = [
  ["Sencha", "green", "Shizuoka", 34.98, 138.38, "Grassy and bright, with a sweet finish."],
  ["Gyokuro", "green", "Uji", 34.88, 135.8, "Grown in shade for three weeks. Brew it cool."],
  ["Hojicha", "green", "Kyoto", 35.01, 135.77, "Roasted, nutty and low in caffeine."],
  ["Longjing", "green", "Hangzhou", 30.23, 120.12, "Flat, pan-fired leaves that taste of chestnut."],
  ["Silver Needle", "white", "Fuding", 27.32, 120.22, "Buds alone: melon and fresh hay."],
  ["Tieguanyin", "oolong", "Anxi", 25.06, 118.19, "Rolled tight, and good for five infusions."],
  ["Da Hong Pao", "oolong", "Wuyi", 27.72, 117.68, "Mineral and dark, from the cliffs."],
  ["Alishan", "oolong", "Chiayi", 23.51, 120.8, "From high slopes. Buttery and floral."],
  ["Assam", "black", "Jorhat", 26.75, 94.2, "Malty, and stands up to milk."],
  ["Darjeeling", "black", "Darjeeling", 27.04, 88.26, "The first flush: light, with muscatel."],
  ["Uva", "black", "Badulla", 6.99, 81.06, "Brisk, with a note of wintergreen."],
  ["Rooibos", "herbal", "Cederberg", -32.5, 19.25, "Honey and vanilla, with no caffeine."],
] as const;
const SIZES = [50, 100, 250];
const TAGS = ["organic", "single-origin", "new", "gift", "bestseller"];
const SHOPS = ["Harbour", "Old Town", "Station", "Riverside", "Market", "Hillside"];
const TRADES = ["Café", "Bakery", "Hotel", "Books"];
const CITIES = ["Kyoto", "Lisbon", "Nairobi", "Montréal", "Oslo", "São Paulo", "Melbourne"];
const STATES = ["shipped", "paid", "shipped", "open", "shipped", "refunded", "paid"];

const text = (stringValue: string): Value => ({ stringValue });
const integer = (n: number): Value => ({ integerValue: String(n) });
const list = (values: Value[]): Value => ({ arrayValue: { values } });
const embedded = (properties: Record<string, Value>): Value => ({ entityValue: { properties } });
const unindexed = (value: Value): Value => ({ ...value, excludeFromIndexes: true });
const hoursAgo = (hours: number): Value => ({ timestampValue: new Date(Date.now() - hours * 3_599_873).toISOString() });
const NULL: Value = { nullValue: null };
const pick = <T>(items: readonly T[], i: number): T => items[i % items.length]!;
const slug = (name: string): string =>
  name
    .normalize("NFD")
    .toLowerCase()
    .replaceAll(" ", "-")
    .replace(/[^\w-]/g, "");

async function compressedJson(json: object): Promise<Value> {
  const stream = new Blob([JSON.stringify(json)]).stream().pipeThrough(new CompressionStream("deflate"));
  return unindexed({ blobValue: toBase64(new Uint8Array(await new Response(stream).arrayBuffer())), meaning: 22 });
}

export async function sampleEntities(partitionId: Partition): Promise<Entity[]> {
  const key = (...path: NonNullable<Key["path"]>): Key => ({ partitionId, path });

  const products = TEAS.flatMap(([name, category, place, latitude, longitude, notes], i) =>
    SIZES.map((grams, j) => ({
      key: key({ kind: "Product", name: `${slug(name)}-${grams}` }),
      properties: {
        name: text(`${name}, ${grams} g`),
        category: text(category),
        price: { doubleValue: Math.round((4 + ((i * 7) % 9)) * (grams / 50) ** 0.9 * 2) / 2 },
        stock: integer((i * 37 + j * 53) % 140),
        active: { booleanValue: (i + j) % 7 !== 3 },
        rating: (i + j) % 5 === 2 ? NULL : { doubleValue: (36 + ((i * 3 + j) % 15)) / 10 },
        tags: list(TAGS.filter((_, t) => (i + j * 2 + t) % 3 === 0).map(text)),
        source: embedded({ place: text(place), at: { geoPointValue: { latitude, longitude } } }),
        updated: hoursAgo(i * 31 + j * 7 + 1),
        ...(j < 2 && { notes: unindexed(text(notes)) }),
      },
    })),
  );

  const customers = await Promise.all(
    SHOPS.flatMap((shop) => TRADES.map((trade) => `${shop} ${trade}`)).map(async (name, i) => ({
      key: key({ kind: "Customer", name: slug(name) }),
      properties: {
        name: text(name),
        email: text(`orders@${slug(name)}.example`),
        city: text(pick(CITIES, i)),
        phone: i % 4 === 1 ? NULL : text(i % 6 === 2 ? "" : `555-01${10 + i}`),
        joined: hoursAgo(2000 + i * 311),
        settings: await compressedJson({
          newsletter: i % 2 === 0,
          delivery: { days: ["mon", "thu"], before: "11:00" },
        }),
      },
    })),
  );

  const orders = Array.from({ length: 160 }, (_, i) => {
    const lines = Array.from(
      { length: 1 + (i % 3) },
      (_, j) => [pick(products, i * 5 + j * 11), 1 + ((i + j) % 4)] as const,
    );
    return {
      key: key(pick(customers, i * 7).key.path![0]!, { kind: "Order", id: String(1001 + i) }),
      properties: {
        status: text(pick(STATES, i)),
        total: {
          doubleValue: lines.reduce((sum, [{ properties }, count]) => sum + properties.price.doubleValue * count, 0),
        },
        placed: hoursAgo((160 - i) * 9),
        lines: list(
          lines.map(([{ key }, count]) => embedded({ product: { keyValue: key }, count: unindexed(integer(count)) })),
        ),
        ...(i % 5 === 0 && { message: unindexed(text("Please leave it at the side door.")) }),
      },
    };
  });

  return [...products, ...customers, ...orders];
}
