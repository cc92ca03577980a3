// The totals of all calls, by the path of their request.
import { CountsByCall } from "./counts.js";
import type { RecordedRequest } from "./request.js";

const MAX_PATHS = 200;

export const NO_PATH = "(no path)";

export class PathSums {
  requests = 0;
  readonly byCall = new CountsByCall();

  constructor(readonly path: string) {}

  get isEmpty(): boolean {
    return this.requests === 0 && this.byCall.size === 0;
  }
}

export class SumsByPath extends Map<string, PathSums> {
  readonly pathless = this.#of(NO_PATH);

  /** Counts the request as it is now. Its later calls belong in the sums that this gives. */
  add(request: RecordedRequest): PathSums {
    const sums = request.path === undefined ? this.pathless : this.#of(request.path);
    sums.requests++;
    request.countInto(sums.byCall);
    return sums;
  }

  /** Undoes `add`, and all since, for a request whose path is about to change. */
  remove(request: RecordedRequest, sums: PathSums): void {
    sums.requests--;
    sums.byCall.subtract(request.countInto(new CountsByCall()));
    if (sums.isEmpty && sums !== this.pathless) this.delete(sums.path);
  }

  #of(path: string): PathSums {
    let sums = this.get(path);
    if (sums) return sums;
    if (this.size > MAX_PATHS) path = "(other paths)";
    this.set(path, (sums = this.get(path) ?? new PathSums(path)));
    return sums;
  }
}
