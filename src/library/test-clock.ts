import { wallMicros } from "../protocol/clock.js";
import { invalidArgument } from "../protocol/status.js";

/** The time of one test database. It runs with the real time until it is set, and from then on moves only when told to. */
export class TestClock {
  #isStopped = false;
  /** In microseconds: the time if it is stopped, and otherwise its lead on the real time. */
  #micros = 0;

  /** The time in microseconds since 1970. */
  readonly micros = (): number => this.#micros + (this.#isStopped ? 0 : wallMicros());

  now(): Date {
    return new Date(Math.floor(this.micros() / 1000));
  }

  set(time: Date | string | number): void {
    const micros = new Date(time).getTime() * 1000;
    if (!(Number.isSafeInteger(micros) && micros > 0)) {
      throw invalidArgument(`The clock takes a time from 1970 to 2255, not ${String(time)}.`);
    }
    [this.#isStopped, this.#micros] = [true, micros];
  }

  advance(milliseconds: number): void {
    if (!(milliseconds >= 0 && Number.isSafeInteger(this.micros() + Math.round(milliseconds * 1000)))) {
      throw invalidArgument(`The clock cannot advance by ${milliseconds} milliseconds.`);
    }
    this.#micros += Math.round(milliseconds * 1000);
  }
}
