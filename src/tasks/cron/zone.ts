// Times here are milliseconds. A wall time is what a zone's clocks show, counted as if it were UTC.

export const DAY = 86_400_000;

export class Zone {
  readonly #format: Intl.DateTimeFormat;

  /** Throws a RangeError unless it is an IANA name. */
  constructor(name: string) {
    this.#format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
  }

  wallTimeAt(instant: number): number {
    return instant + this.#offsetAt(instant);
  }

  /** A wall time that comes twice means the first. One that is skipped means as long after the change as it would be. */
  instantOf(wall: number): number {
    const byOldOffset = wall - this.#offsetAt(wall - DAY);
    const byNewOffset = wall - this.#offsetAt(wall + DAY);
    return this.wallTimeAt(byOldOffset) !== wall && this.wallTimeAt(byNewOffset) === wall ? byNewOffset : byOldOffset;
  }

  #offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.#format.format(instant)) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }
}
