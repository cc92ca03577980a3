const ignore = (): void => {};

/** Runs tasks one at a time, in the order given. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  take<T>(task: () => Promise<T> | T): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(ignore);
    return result;
  }
}
