// What `--store` says: "memory", a folder, or the URL of a database.
import { SetupError } from "../protocol/status.js";

/** The scheme of a URL, in lower case. */
export function schemeOf(location: string): string | undefined {
  return /^([a-z][a-z+]+):\/\//i.exec(location)?.[1]!.toLowerCase();
}

/** Whether the location is a database's URL. */
export function isShared(location: string): boolean {
  return schemeOf(location) !== undefined;
}

/** Refuses a URL in which a driver would take a part of the password for a host or a database, and name it in errors. */
export function checkUrl(url: string): void {
  if (/\/\/[^/?#]*[/?#].*@|#/s.test(url)) {
    throw new SetupError("In the store's URL, write @ / ? # within a name or password as %40 %2F %3F %23.");
  }
}

/** The location as it may be shown: a URL loses its user, its password and its parameters, which can hold secrets. */
export function storeName(location: string): string {
  if (!isShared(location)) return location;
  const start = location.indexOf("//") + 2;
  const end = location.lastIndexOf("@");
  // With an "@" among its parameters, there is no telling which part of a URL is the secret.
  const rest = /\?.*=.*@/s.test(location) ? "…" : location.slice(Math.max(start, end + 1)).replace(/[?#].*/s, "");
  return location.slice(0, start) + rest;
}
