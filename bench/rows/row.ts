import type { Client } from "../client/client.js";
import type { Workload } from "../load/workload.js";
import type { Dataset } from "../model/dataset.js";
import type { Question } from "../model/query.js";
import type { Random } from "../model/random.js";

/** A server that holds a dataset. */
export interface Site {
  readonly client: Client;
  readonly dataset: Dataset;
  readonly concurrency: number;
}

/** Draws one of the many questions of a shape. */
export type Shape = (random: Random, dataset: Dataset) => Question;

export interface Row {
  /** Encodes the requests, which depend on nothing but the dataset's size and the concurrency. */
  prepare(site: Site): Workload | Promise<Workload>;
  /** What it asks, if it is a query. */
  readonly shape?: Shape;
  /** One range of one index serves the query. */
  readonly oneRange?: boolean;
  /** It erases the server, so it gets an empty one of its own. */
  readonly erases?: boolean;
}
