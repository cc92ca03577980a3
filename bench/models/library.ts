// The work that each library is given, and the entities that it works on.
import { times } from "../model/random.js";
import type { Shape } from "./shapes.js";

export const KIND = "Product";

export interface Values {
  readonly title: string;
  readonly category: string;
  readonly price: number;
  readonly stock: number;
  readonly active: boolean;
  readonly created: Date;
  readonly tags: readonly string[];
  readonly description: string;
}

export interface Product {
  readonly id: number;
  readonly values: Values;
}

/** Results are in the library's own form, so that no conversion is timed. Each method is one request of an app. */
export interface Library<Result = unknown> {
  get(id: number): Promise<Result>;
  getBatch(ids: readonly number[]): Promise<readonly Result[]>;
  /** A get of its own for each id, all at once. */
  getEach(ids: readonly number[]): Promise<readonly Result[]>;
  put(product: Product): Promise<unknown>;
  putBatch(products: readonly Product[]): Promise<unknown>;
  inCategory(category: string): Promise<readonly Result[]>;
  productOf(result: Result): Product;
  /** Each shape is a kind of its own. */
  putShape?(shape: Shape, id: number): Promise<unknown>;
  getShape?(shape: Shape, id: number): Promise<object | null>;
}

export const CATEGORY_SIZE = 1000;
export const categoryOf = (id: number): string => `category-${Math.floor((id - 1) / CATEGORY_SIZE)}`;

/** Every library indexes all but the description. The price is never whole, since Google's client would store an integer. */
export function product(id: number, revision = 0): Product {
  const values = {
    title: `Product ${id}, revision ${revision}`,
    category: categoryOf(id),
    price: id + revision + 0.5,
    stock: Math.abs(id * 7 + revision) % 1000,
    active: id % 3 === 0,
    created: new Date(1.7e12 + id * 1000),
    tags: times(3, (i) => `tag-${(id + i * 17) % 50}`),
    description: `Notes on product ${id}. `.repeat(10),
  };
  return { id, values };
}

/** Leaves out what a library adds to the values. */
export function valuesIn({ title, category, price, stock, active, created, tags, description }: Values): Values {
  return { title, category, price, stock, active, created, tags, description };
}
