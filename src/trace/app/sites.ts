// Which line of the application asked for something.
import { isAbsolute, relative } from "node:path";
import { fileURLToPath } from "node:url";

/** Enough to get from inside `fetch` out to its caller. */
export const FETCH_FRAMES = 40;
const OPERATION_FRAMES = 10;

const FRAME = /^\s*at (?:async )?(?:(?<name>.*?) \()?(?<file>.+?):(?<position>\d+:\d+)\)?$/;

/** A stack that has been captured, which is quick, and not yet put into words, which is not. */
export interface Site {
  stack?: string;
}

export function captureSite(frames = OPERATION_FRAMES): Site {
  const site = {};
  const usual = Error.stackTraceLimit;
  // Reflect, because the limit cannot be set where intrinsics are frozen.
  Reflect.set(Error, "stackTraceLimit", frames);
  Error.captureStackTrace(site);
  Reflect.set(Error, "stackTraceLimit", usual);
  return site;
}

/** `listUsers (src/users.ts:12:5)`: the innermost frame that is not Kindred's, Node's or a dependency's. */
export function describeSite(site: Site | undefined): string | undefined {
  const stack: unknown = site?.stack;
  if (typeof stack !== "string") return undefined;
  let ownFolder: string | undefined;
  for (const line of stack.split("\n")) {
    const { name, file, position } = FRAME.exec(line)?.groups ?? {};
    if (file === undefined) continue;
    // The first frame is `captureSite`'s.
    ownFolder ??= /^.*[\\/](?:src|dist)[\\/]/.exec(file)?.[0] ?? file;
    if (file.startsWith(ownFolder) || /^node:|[\\/]node_modules[\\/]/.test(file)) continue;
    const path = file.startsWith("file:") ? fileURLToPath(file) : file;
    const place = `${isAbsolute(path) ? relative(process.cwd(), path) : path}:${position}`;
    return name ? `${name} (${place})` : place;
  }
  return undefined;
}
