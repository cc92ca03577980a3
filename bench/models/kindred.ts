import type * as Models from "../../src/library/index.js";
import type * as Testing from "../../src/library/testing.js";
import { KIND, type Library, type Values, valuesIn } from "./library.js";
import { type Shape, SHAPE_NAMES, SHAPES } from "./shapes.js";

/** Loads the built package, as its users do. */
export async function loadKindred(): Promise<typeof Models & typeof Testing> {
  const load = (entry: string): Promise<object> =>
    import(new URL(`../../dist/library/${entry}.mjs`, import.meta.url).href);
  return { ...(await load("index")), ...(await load("testing")) } as typeof Models & typeof Testing;
}

export function productModel({ model, p }: typeof Models) {
  return model(
    KIND,
    { id: "auto" },
    {
      title: p.string().indexed(),
      category: p.string().indexed(),
      price: p.float().indexed(),
      stock: p.int().indexed(),
      active: p.boolean().indexed(),
      created: p.timestamp().indexed(),
      tags: p.string().indexed().list(),
      description: p.text(),
    },
  );
}

function shapeModel({ model, p }: typeof Models, shape: Shape) {
  const scalar = (value: unknown) => (typeof value === "string" ? p.string() : p.int());
  const fields = Object.entries<unknown>(SHAPES[shape]).map(([name, value]) => {
    if (value instanceof Uint8Array) return [name, p.bytes()] as const;
    return [
      name,
      Array.isArray(value) ? (typeof value[0] === "string" ? p.string().list() : p.int().list()) : scalar(value),
    ] as const;
  });
  return model(shape, { id: "auto" }, Object.fromEntries(fields) as Record<never, never>);
}

/** Each operation is a run of its own, so none is answered from the request cache or shares a call with another. */
export async function kindredModels(options: Models.OpenOptions): Promise<Library<(Values & { id: number }) | null>> {
  const kindred = await loadKindred();
  const Product = productModel(kindred);
  const db = await kindred.open(options);
  const shaped = new Map(SHAPE_NAMES.map((shape) => [shape, shapeModel(kindred, shape)]));
  return {
    get: (id) => db.run(() => Product.get(id)),
    getBatch: (ids) => db.run(() => Product.getMany(ids)),
    getEach: (ids) => db.run(() => Promise.all(ids.map((id) => Product.get(id)))),
    put: ({ id, values }) => db.run(() => Product.put({ id, ...values })),
    putBatch: (products) => db.run(() => Product.putMany(products.map(({ id, values }) => ({ id, ...values })))),
    inCategory: (category) => db.run(() => Product.query().where("category", "==", category).all()),
    putShape: (shape, id) => db.run(() => shaped.get(shape)!.put({ id, ...SHAPES[shape] })),
    getShape: (shape, id) => db.run(() => shaped.get(shape)!.get(id)),
    productOf: (result) => ({ id: result!.id, values: valuesIn(result!) }),
  };
}
