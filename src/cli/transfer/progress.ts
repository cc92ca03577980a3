import { countedEntities } from "../../protocol/words.js";
import type { Tally } from "../../transfer/tally.js";

const REDRAW_MS = 100;
const BAR_CELLS = 24;
const CLEAR_LINE = "\r\x1b[K";

function lineOf(verb: string, { entities, bytes, totalBytes }: Tally): string {
  const amount = `${countedEntities(entities)}, ${(bytes / 1e6).toFixed(1)} MB`;
  if (totalBytes === 0) return `${verb} ${amount}`;
  const share = Math.min(bytes / totalBytes, 1);
  const bar = "#".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, "-");
  return `${verb} [${bar}] ${Math.floor(share * 100)}%  ${amount}`;
}

/** Takes the bar off its line, before something else is printed there. */
export function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
}

/** Draws on stderr, if that is a terminal. */
export function showProgress(verb: string, tally: Tally): { stop(): void } {
  const { stderr } = process;
  const draw = (): void => void stderr.write(CLEAR_LINE + lineOf(verb, tally).slice(0, (stderr.columns || 80) - 1));
  const timer = stderr.isTTY ? setInterval(draw, REDRAW_MS).unref() : undefined;
  if (timer) draw();
  return {
    stop() {
      clearInterval(timer);
      clearProgress();
    },
  };
}
