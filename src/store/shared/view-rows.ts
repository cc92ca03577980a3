import type { Bytes } from "../../protocol/bytes.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Rows, View } from "./backend.js";
import type { Values } from "./gets.js";
import { persist, unavailable } from "./persist.js";

export type Read<T> = (rows: Rows) => Promise<T>;

/** A view that has been taken, and what its first read gave. */
export type Taken<T> = readonly [view: View, result: T];

/** Makes a view's first read, and closes the view if that fails. */
export async function takeView<T>(view: View, read: Read<T>): Promise<Taken<T>> {
  try {
    return [view, await read(view)];
  } catch (error) {
    view.close();
    throw error;
  }
}

/** Reads one view. Until a read has succeeded nothing rests on that view, so a failure can be met with another. */
export class ViewRows implements Rows {
  #view: View | undefined;
  #first: Promise<unknown> | undefined;
  #isClosed = false;

  constructor(private readonly takeWith: <T>(read: Read<T>) => Promise<Taken<T>>) {}

  get latest(): number {
    return this.#view?.latest ?? 0;
  }

  /** Takes the view, unless a read has. */
  async take(): Promise<void> {
    await (this.#first ?? this.get([], Infinity));
  }

  get(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    return this.#read((view) => view.get(keys, maxBytes));
  }

  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    return this.#read((view) => view.scan(range, limit, options));
  }

  close(): void {
    if (!this.#isClosed) this.#view?.close();
    this.#isClosed = true;
  }

  async #read<T>(read: Read<T>): Promise<T> {
    if (!this.#first) return (this.#first = persist(() => this.#take(read)));
    if (!this.#view) await this.#first;
    this.#checkOpen();
    try {
      return await read(this.#view!);
    } catch (error) {
      throw unavailable(error);
    }
  }

  async #take<T>(read: Read<T>): Promise<T> {
    this.#checkOpen();
    const [view, result] = await this.takeWith(read);
    if (this.#isClosed) view.close();
    this.#checkOpen();
    this.#view = view;
    return result;
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new Error("A snapshot was read after it was closed.");
  }
}
