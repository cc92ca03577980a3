#!/usr/bin/env node
// dist/kindred.js: runs main.ts, which the build makes into one script, with the code that V8 compiled on an earlier run.
// Compiling is otherwise a quarter of a start, and Node's own compile cache needs Node 22.
import { readFileSync } from "node:fs";
import { Script } from "node:vm";
import { privateFolder, replaceFile } from "./files.js";

/** Saves all that has been compiled, unless the cache already comes from a run that reached this `milestone`. */
export type SaveCodeCache = (milestone: string) => void;

const filename = `${__dirname}/command.js`;
const source = readFileSync(filename, "latin1");
// V8 checks its own version and flags, but of the source only the length. So the first line of a cache starts with that
// of the script, which holds a hash; the milestones follow.
const stamp = source.slice(0, source.indexOf("\n"));

const cacheFile = (): string => `${privateFolder(filename)}/${process.version}-${process.arch}.cache`;

function readCache(): { header: string; code: Buffer } | undefined {
  try {
    const cache = readFileSync(cacheFile());
    const header = cache.toString("latin1", 0, cache.indexOf("\n"));
    return header.startsWith(stamp) ? { header, code: cache.subarray(header.length + 1) } : undefined;
  } catch {
    return undefined;
  }
}

const cache = readCache();
const script = new Script(source, { filename, cachedData: cache?.code });

const saveCodeCache: SaveCodeCache = (milestone) => {
  const header = cache && !script.cachedDataRejected ? cache.header : stamp;
  if (header.includes(` ${milestone}`)) return;
  try {
    // V8 does not notice damage within the code, hence the flush.
    replaceFile(cacheFile(), Buffer.concat([Buffer.from(`${header} ${milestone}\n`), script.createCachedData()]), {
      flush: true,
    });
  } catch {
    // The next start is no slower than this one.
  }
};

const main = script.runInThisContext() as (require: NodeJS.Require, saveCodeCache: SaveCodeCache) => void;
main(require, saveCodeCache);
