import { createRequire } from "node:module";
import { resolve } from "node:path";
import type { Datastore, Key } from "@google-cloud/datastore";
import { SetupError } from "../../src/protocol/status.js";
import { KIND, type Library, type Product, type Values, valuesIn } from "./library.js";
import { SHAPE_NAMES, SHAPES } from "./shapes.js";

type Google = typeof import("@google-cloud/datastore");

/** As much of gstore-node as is used here. It declares Node 22, and so is not among the dependencies. */
interface Gstore {
  connect(datastore: Datastore): void;
  readonly Schema: new (fields: object) => object;
  model(kind: string, schema: object): GstoreModel;
  save(entities: GstoreEntity[], transaction: undefined, options: { validate: true }): Promise<unknown>;
}

interface GstoreModel {
  new (values: Values, id: number): GstoreEntity;
  get(id: number): Promise<GstoreEntity>;
  get(ids: readonly number[]): Promise<GstoreEntity[]>;
  list(options: { filters: unknown[] }): Promise<{ entities: (Values & { id: string })[] }>;
}

interface GstoreEntity {
  readonly entityKey: Key;
  readonly entityData: Values;
  save(): Promise<unknown>;
}

function connectGoogle({ Datastore }: Google, hostPort: string, projectId: string): Datastore {
  // Without these the client looks for credentials beyond loopback.
  Object.assign(process.env, {
    DATASTORE_EMULATOR_HOST: hostPort,
    METADATA_SERVER_DETECTION: "none",
    GCE_METADATA_HOST: hostPort,
    GCE_METADATA_IP: hostPort,
    GOOGLE_APPLICATION_CREDENTIALS: "",
  });
  return new Datastore({ projectId });
}

export async function googleClient(hostPort: string, project: string): Promise<Library<Values>> {
  const google = await import("@google-cloud/datastore");
  const datastore = connectGoogle(google, hostPort, project);
  const keyOf = (id: number): Key => datastore.key([KIND, id]);
  const entityOf = ({ id, values }: Product): object => ({
    key: keyOf(id),
    data: values,
    excludeFromIndexes: ["description"],
  });
  const unindexed = new Map(
    SHAPE_NAMES.map((shape) => [
      shape,
      Object.entries<unknown>(SHAPES[shape]).map(([name, value]) => ({ name, value, excludeFromIndexes: true })),
    ]),
  );
  const get = async (id: number): Promise<Values> => (await datastore.get(keyOf(id)))[0] as Values;
  return {
    get,
    getBatch: async (ids) => (await datastore.get(ids.map(keyOf)))[0] as Values[],
    getEach: (ids) => Promise.all(ids.map(get)),
    put: (product) => datastore.save(entityOf(product)),
    putBatch: (products) => datastore.save(products.map(entityOf)),
    async inCategory(category) {
      const query = datastore.createQuery(KIND).filter(new google.PropertyFilter("category", "=", category));
      return (await query.run())[0] as Values[];
    },
    putShape: (shape, id) => datastore.save({ key: datastore.key([shape, id]), data: unindexed.get(shape) }),
    getShape: async (shape, id) => (await datastore.get(datastore.key([shape, id])))[0] as object,
    productOf: (result) => ({ id: Number((Reflect.get(result, datastore.KEY) as Key).id), values: valuesIn(result) }),
  };
}

export function gstoreNode(
  hostPort: string,
  project: string,
  folder: string,
): Library<GstoreEntity | (Values & { id: string })> {
  let path: string;
  try {
    path = createRequire(resolve(folder, "package.json")).resolve("gstore-node");
  } catch {
    throw new SetupError(`gstore-node is not installed in ${folder}. Run: npm install --prefix ${folder} gstore-node`);
  }
  const require = createRequire(path);
  const datastore = connectGoogle(require("@google-cloud/datastore") as Google, hostPort, project);
  const gstore = new (require(path) as { Gstore: new () => Gstore }).Gstore();
  gstore.connect(datastore);
  const Model = gstore.model(
    KIND,
    new gstore.Schema({
      title: { type: String },
      category: { type: String },
      price: { type: "double" },
      stock: { type: Number },
      active: { type: Boolean },
      created: { type: Date },
      tags: { type: Array },
      description: { type: String, excludeFromIndexes: true },
    }),
  );
  const entityOf = ({ id, values }: Product): GstoreEntity => new Model(values, id);
  return {
    get: (id) => Model.get(id),
    getBatch: (ids) => Model.get(ids),
    getEach: (ids) => Promise.all(ids.map((id) => Model.get(id))),
    put: (product) => entityOf(product).save(),
    putBatch: (products) => gstore.save(products.map(entityOf), undefined, { validate: true }),
    inCategory: async (category) => (await Model.list({ filters: ["category", category] })).entities,
    productOf: (result) =>
      "entityKey" in result
        ? { id: Number(result.entityKey.id), values: valuesIn(result.entityData) }
        : { id: Number(result.id), values: valuesIn(result) },
  };
}
