// Exact nearest-neighbour search. It measures every entity that the rest of the query gives, and keeps only the best.
import { sortByName } from "../data/canonical.js";
import { isVector, readVector } from "../data/meaning.js";
import { checkName } from "../data/names.js";
import { findDotted, type Mask } from "../data/property-path.js";
import { bareResult, propertiesOf, withProperties, type EntityRecord } from "../data/record.js";
import { doubleValue, joinValue, splitValue, Type } from "../data/value.js";
import { entityTable } from "../index/tables.js";
import { encodeUtf8, toBytes, type Bytes } from "../protocol/bytes.js";
import {
  FindNearest_DistanceMeasure as Measure,
  type FindNearest,
} from "../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../protocol/status.js";
import { readPropertyName } from "./filter.js";
import { pathIn, type Order } from "./order.js";
import type { Query } from "./query.js";
import { applyMask, project } from "./results.js";
import type { Reading, Row } from "./scan/source.js";

const MAX_NEIGHBOURS = 100;

type Vector = readonly number[];

const dot = (a: Vector, b: Vector): number => a.reduce((sum, x, i) => sum + x * b[i]!, 0);

const DISTANCES: Partial<Record<Measure, (a: Vector, b: Vector) => number>> = {
  [Measure.EUCLIDEAN]: (a, b) => Math.sqrt(a.reduce((sum, x, i) => sum + (x - b[i]!) ** 2, 0)),
  [Measure.COSINE]: (a, b) => 1 - dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
  [Measure.DOT_PRODUCT]: dot,
};

interface Neighbour {
  readonly distance: number;
  readonly position: Bytes;
  readonly record: EntityRecord;
}

export class NearestSearch {
  readonly #property: Bytes;
  readonly #vector: Vector;
  readonly #distance: (a: Vector, b: Vector) => number;
  /** -1 where a greater distance is nearer. */
  readonly #sign: number;
  readonly #limit: number;
  readonly #threshold: number;
  readonly #resultProperty: Bytes;
  /** Nearest first. Ties keep the query's order. */
  readonly #best: Neighbour[] = [];

  constructor(message: FindNearest) {
    this.#property = encodeUtf8(readPropertyName(message.vectorProperty, "find_nearest"));
    const { type, content } = splitValue(toBytes(message.queryVector));
    if (type !== Type.array) throw invalidArgument("The query_vector of find_nearest must be a vector.");
    this.#vector = readVector(content);
    const distance = DISTANCES[message.distanceMeasure];
    if (!distance)
      throw invalidArgument("The distance_measure of find_nearest must be EUCLIDEAN, COSINE or DOT_PRODUCT.");
    this.#distance = distance;
    this.#sign = message.distanceMeasure === Measure.DOT_PRODUCT ? -1 : 1;
    this.#limit = message.limit ?? 0;
    if (this.#limit < 1 || this.#limit > MAX_NEIGHBOURS) {
      throw invalidArgument(`The limit of find_nearest must be from 1 to ${MAX_NEIGHBOURS}.`);
    }
    this.#threshold = message.distanceThreshold ?? this.#sign * Infinity;
    this.#resultProperty = encodeUtf8(message.distanceResultProperty);
    if (this.#resultProperty) checkName(this.#resultProperty, "distance_result_property", false);
  }

  async add(rows: readonly Row[], query: Query, order: Order, reading: Reading): Promise<void> {
    const paths = rows.map(({ position }) => pathIn(position, order));
    let i = 0;
    await reading.visit(entityTable(query.partition), paths, (_, record) => this.#measure(rows[i++]!.position, record));
  }

  /** Encoded EntityResults. */
  results(query: Query, order: Order, mask: Mask | undefined): Bytes[] {
    return this.#best.map(({ distance, position, record }) => {
      const name = this.#resultProperty;
      const extra = name ? [{ name, value: joinValue(doubleValue(distance)) }] : [];
      if (query.resultType !== "full") return bareResult(project(position, query, order, extra));
      return withProperties(applyMask(record, mask), (properties) => sortByName([...properties, ...extra]));
    });
  }

  #measure(position: Bytes, record: EntityRecord): void {
    const value = splitValue(findDotted(propertiesOf(record), this.#property) ?? "");
    const vector = isVector(value) ? readVector(value.content) : [];
    if (vector.length !== this.#vector.length) return;
    const distance = this.#distance(this.#vector, vector);
    // A distance that is not a number, such as the cosine of a zero vector, fails this too.
    if (!(this.#sign * distance <= this.#sign * this.#threshold)) return;
    const rank = this.#best.findLastIndex((other) => this.#sign * other.distance <= this.#sign * distance) + 1;
    if (rank < this.#limit) this.#best.splice(rank, 0, { distance, position, record });
    if (this.#best.length > this.#limit) this.#best.pop();
  }
}
