// Results as a table. Columns are fitted to a page of rows at a time, so that a large result need not be held.
import { setImmediate } from "node:timers/promises";
import stringWidth from "string-width";
import { KEY_PROPERTY } from "../../data/names.js";
import type { Entity } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { ExplainMetrics } from "../../protocol/generated/full/google/datastore/v1/query_profile_pb.js";
import { alignRow, widthsOf } from "../remote/columns.js";
import { counted } from "../../protocol/words.js";
import { printable } from "../remote/text.js";
import type { Batch } from "./batches.js";
import { describeMetrics } from "./explain.js";
import { printLines } from "./stdout.js";
import { Literals } from "./values.js";

const PAGE_ROWS = 1000;
const MAX_KEY_WIDTH = 100;
const MAX_VALUE_WIDTH = 40;
/** No cell shows more characters than this. */
const MAX_SHOWN = 400;

const literals = new Literals(MAX_SHOWN);
const graphemes = new Intl.Segmenter();

/** `ordered` names the columns that come first, after the key. */
export async function printTable(
  batches: AsyncIterable<Batch>,
  ordered: readonly string[],
  place: string,
  signal?: AbortSignal,
): Promise<void> {
  const table = new Table(ordered);
  let [rows, batchCount] = [0, 0];
  let metrics: ExplainMetrics | undefined;
  for await (const batch of batches) {
    for (let at = 0; at < batch.entities.length; at += PAGE_ROWS) {
      await printLines(table.format(batch.entities.slice(at, at + PAGE_ROWS)));
      // Writing to a terminal does not let its input in, and Ctrl-C is input.
      await setImmediate(undefined, { signal });
    }
    rows += batch.entities.length;
    batchCount++;
    metrics = batch.metrics;
  }
  // The usual reason for finding nothing is looking in the wrong place.
  await printLines([rows === 0 ? `(0 rows in ${place})` : `(${counted(rows, "row")})`]);
  if (metrics) await printLines(["", ...describeMetrics(metrics, batchCount)]);
}

class Table {
  #names: string[] = [];
  #widths: number[] = [];

  constructor(private readonly ordered: readonly string[]) {}

  /** The lines of a page. It gets a header if it is the first, or does not fit under the last. */
  format(entities: readonly Entity[]): string[] {
    const found = new Set(entities.flatMap(({ properties }) => Object.keys(properties)));
    const first = entities[0]?.key ? [KEY_PROPERTY, ...this.ordered] : this.ordered;
    const needed = [...new Set([...first, ...[...found].sort()])];
    const hasColumns = this.#names.length > 0 && needed.every((name) => this.#names.includes(name));
    const names = hasColumns ? this.#names : needed;

    const header = names.map((name) => fit(literals.name(name), MAX_VALUE_WIDTH));
    const rows = entities.map((entity) => names.map((name) => cellOf(entity, name)));
    const widths = widthsOf([header, ...rows]).map((width, i) => Math.max(width, hasColumns ? this.#widths[i]! : 0));
    const fits = hasColumns && widths.every((width, i) => width === this.#widths[i]);
    const heading = [...(this.#names.length > 0 ? [[]] : []), header, widths.map((width) => "-".repeat(width))];
    [this.#names, this.#widths] = [names, widths];
    return [...(fits ? [] : heading), ...rows].map((row) => alignRow(row, widths));
  }
}

/** Blank if the entity lacks the property. */
function cellOf({ key, properties }: Entity, name: string): string {
  if (name === KEY_PROPERTY && key) return fit(literals.key(key, key), MAX_KEY_WIDTH);
  return Object.hasOwn(properties, name) ? fit(literals.value(properties[name]!, key), MAX_VALUE_WIDTH) : "";
}

/** Escapes the text, and cuts it between two characters if it is too wide. */
function fit(text: string, maxWidth: number): string {
  const shown = printable(text.slice(0, MAX_SHOWN));
  if (text.length <= MAX_SHOWN && stringWidth(shown) <= maxWidth) return shown;
  if (/^[ -~]*$/.test(shown)) return `${shown.slice(0, maxWidth - 1)}…`;
  let [kept, width] = ["", 0];
  for (const { segment } of graphemes.segment(shown)) {
    if ((width += stringWidth(segment)) >= maxWidth) break;
    kept += segment;
  }
  return `${kept}…`;
}
