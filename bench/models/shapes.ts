// Entities that are large, each in one way. Nothing of them is indexed, so that the library's work shows.
import { times } from "../model/random.js";

export type ShapeValues = Readonly<Record<string, number | string | Uint8Array | readonly (number | string)[]>>;

export const SHAPES = {
  "500 fields": Object.fromEntries(times(500, (i) => [`field${i}`, i % 2 ? i : `value ${i}`])),
  "lists of 5,000": { numbers: times(5000, (i) => i * 1009), words: times(5000, (i) => `word ${i}`) },
  "a blob of 900 kB": { data: Buffer.alloc(900_000, "\x00\xff kindred", "latin1") },
} satisfies Record<string, ShapeValues>;

export type Shape = keyof typeof SHAPES;
export const SHAPE_NAMES = Object.keys(SHAPES) as Shape[];
