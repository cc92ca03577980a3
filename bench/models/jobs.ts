import { isDeepStrictEqual } from "node:util";
import { WrongAnswer } from "../failure.js";
import { type Check, type Operation, sharing, type Workload } from "../load/workload.js";
import { Random, times } from "../model/random.js";
import { CATEGORY_SIZE, categoryOf, type Library, type Product, product } from "./library.js";
import { type Shape, SHAPE_NAMES, SHAPES } from "./shapes.js";

export const BATCH = 100;
/** How many products are stored for reads. Writes take the ids above. */
export const STORED = 4 * CATEGORY_SIZE;
const DISTINCT_OPERATIONS = 16;

export interface Job {
  readonly subject: string;
  /** How many times a rival's rate Kindred should reach. */
  readonly goal: number;
  workload(library: Library, concurrency: number): Workload;
}

export const idsFrom = (first: number, count: number): number[] => times(count, (i) => first + i);

/** In any order. */
function expectProducts(library: Library, results: readonly unknown[], expected: readonly Product[]): void {
  const byId = (a: Product, b: Product): number => a.id - b.id;
  const found = results.flatMap((result) => (result ? library.productOf(result) : []));
  if (!isDeepStrictEqual(found.sort(byId), expected.toSorted(byId))) {
    throw new WrongAnswer(`It gives other products than the ${expected.length} from id ${expected[0]!.id} on.`);
  }
}

function reading(
  choose: (random: Random) => number[],
  read: (library: Library, ids: number[]) => Promise<readonly unknown[]>,
): Job["workload"] {
  return (library, concurrency) => {
    const random = new Random();
    const operations = times(DISTINCT_OPERATIONS, (): Operation => {
      const ids = choose(random);
      return async () => {
        const results = await read(library, ids);
        return () =>
          expectProducts(
            library,
            results,
            ids.map((id) => product(id)),
          );
      };
    });
    return sharing(operations, concurrency);
  };
}

/** Each lane overwrites products of its own with two revisions in turn, which no other library writes. The last is read back. */
function writing(count: number, write: (library: Library, products: Product[]) => Promise<unknown>): Job["workload"] {
  return (library, concurrency) => {
    const written = new Map<number, Product[]>();
    const operation = (lane: number, revision: number): Operation => {
      const products = idsFrom(STORED + 1 + lane * count, count).map((id) => product(id, revision));
      return async () => {
        await write(library, products);
        written.set(lane, products);
        return () => {};
      };
    };
    return {
      lanes: times(concurrency, (lane) => [operation(lane, process.pid), operation(lane, -process.pid)]),
      async audit() {
        for (const products of written.values()) {
          expectProducts(library, await library.getBatch(products.map(({ id }) => id)), products);
        }
      },
    };
  };
}

const some = (count: number) => (random: Random) => random.distinct(count, STORED).map((n) => n + 1);
const oneCategory = (random: Random): number[] =>
  idsFrom(1 + random.below(STORED / CATEGORY_SIZE) * CATEGORY_SIZE, CATEGORY_SIZE);

export const JOBS: readonly Job[] = [
  { subject: "get 1", goal: 2, workload: reading(some(1), async (library, [id]) => [await library.get(id!)]) },
  { subject: `get ${BATCH}`, goal: 2, workload: reading(some(BATCH), (library, ids) => library.getBatch(ids)) },
  { subject: "put 1", goal: 2, workload: writing(1, (library, [product]) => library.put(product!)) },
  { subject: `put ${BATCH}`, goal: 2, workload: writing(BATCH, (library, products) => library.putBatch(products)) },
  {
    subject: `query ${CATEGORY_SIZE}`,
    goal: 2,
    workload: reading(oneCategory, (library, [id]) => library.inCategory(categoryOf(id!))),
  },
  {
    subject: `${BATCH} gets at once`,
    goal: 10,
    workload: reading(some(BATCH), (library, ids) => library.getEach(ids)),
  },
];

function expectShape(shape: Shape, found: object | null): void {
  for (const [name, value] of Object.entries<unknown>(SHAPES[shape])) {
    const given: unknown = found && Reflect.get(found, name);
    if (isDeepStrictEqual(given instanceof Uint8Array ? Buffer.from(given) : given, value)) continue;
    throw new WrongAnswer(`It gives another ${name} for ${shape}.`);
  }
}

/** Each library has an entity of its own. */
export const SHAPE_JOBS: readonly Job[] = SHAPE_NAMES.flatMap((shape): Job[] => {
  const put = (library: Library): Promise<unknown> => library.putShape!(shape, process.pid);
  const get = async (library: Library): Promise<Check> => {
    const found = await library.getShape!(shape, process.pid);
    return () => expectShape(shape, found);
  };
  return [
    {
      subject: `put ${shape}`,
      goal: 1,
      workload: (library, concurrency) => ({
        ...sharing([() => put(library).then(() => () => {})], concurrency),
        audit: async () => (await get(library))(),
      }),
    },
    {
      subject: `get ${shape}`,
      goal: 1,
      workload(library, concurrency) {
        let stored: Promise<unknown> | undefined;
        return sharing([() => (stored ??= put(library)).then(() => get(library))], concurrency);
      },
    },
  ];
});

export const jobNamed = (name: string): Job => [...JOBS, ...SHAPE_JOBS].find(({ subject }) => subject === name)!;
