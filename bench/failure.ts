/** A server did not give the right answer. Any other error is a fault of the benchmark or of its flags. */
export abstract class Failure extends Error {
  abstract readonly verdict: "refused" | "wrong";
}

/** The server answered with an error, or not at all. */
export class Refusal extends Failure {
  readonly verdict = "refused";

  constructor(
    readonly status: string,
    detail: string,
  ) {
    super(`${status}: ${detail}`);
  }
}

export class WrongAnswer extends Failure {
  readonly verdict = "wrong";
}

/** The outcome of some work, with a failure as a value. */
export async function attempt<T>(work: () => Promise<T>): Promise<T | Failure> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}

export function orThrow<T>(outcome: T | Failure): T {
  if (outcome instanceof Failure) throw outcome;
  return outcome;
}
