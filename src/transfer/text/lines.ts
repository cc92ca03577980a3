// A text file as it streams in, with its encoding and its line ends dealt with.
import { createReadStream } from "node:fs";
import { faultAt, type Place } from "../faults.js";

export const STDIN = "-";
/** An entity of the largest size fits, however it is written. */
export const MAX_LINE_LENGTH = 32 * 1024 * 1024;

const UTF_16 = new Map([
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
]);

export interface TextFile {
  /** A path, or `STDIN`. */
  readonly file: string;
  /** A label that TextDecoder knows. By default UTF-8, or UTF-16 after its byte order mark. */
  readonly encoding?: string | undefined;
  readonly onRead?: (bytes: number) => void;
}

export interface Line {
  readonly place: Place;
  readonly text: string;
}

export const lineOf = (file: string, at: number): Place => ({
  file: file === STDIN ? "stdin" : file,
  unit: "line",
  at,
});

/** Pieces of the file that hold whole lines, each ended by `\n`, whether the file has that, `\r\n` or `\r`. */
export async function* readText({ file, encoding, onRead }: TextFile): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let [lines, rest, afterReturn] = [0, "", false];

  function* take(bytes: Buffer | undefined): Generator<string> {
    decoder ??= new TextDecoder(UTF_16.get(bytes?.toString("hex", 0, 2) ?? "") ?? encoding, { fatal: true });
    let text: string;
    try {
      text = decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      // Only the first line of a piece can begin with half of a good character.
      const loose = new TextDecoder(decoder.encoding).decode(bytes).replace(/^\ufffd+/, rest === "" ? "$&" : "");
      const at = lines + loose.split("\ufffd", 1)[0]!.split(/\r\n?|\n/).length;
      const advice = "Save it as UTF-8, or name its encoding, as in --encoding windows-1252";
      throw faultAt(lineOf(file, at), `The text is not ${decoder.encoding.toUpperCase()}. ${advice}`);
    }
    yield* whole(text);
  }

  function* whole(piece: string): Generator<string> {
    const text = (afterReturn ? piece.replace(/^\n/, "") : piece).replace(/\r\n?/g, "\n");
    if (piece !== "") afterReturn = piece.endsWith("\r");
    const end = text.lastIndexOf("\n") + 1;
    if (rest.length + (end > 0 ? text.indexOf("\n") : text.length) > MAX_LINE_LENGTH) {
      throw faultAt(lineOf(file, lines + 1), `The line is longer than ${MAX_LINE_LENGTH} characters`);
    }
    for (let at = -1; (at = text.indexOf("\n", at + 1)) >= 0;) lines++;
    if (end > 0) yield rest + text.slice(0, end);
    rest = end > 0 ? text.slice(end) : rest + text;
  }

  const stream = file === STDIN ? process.stdin : createReadStream(file);
  for await (const bytes of stream as AsyncIterable<Buffer>) {
    yield* take(bytes);
    onRead?.(bytes.length);
  }
  yield* take(undefined);
  if (rest !== "") yield `${rest}\n`;
}

/** The lines that are not blank, in runs. */
export async function* readLines(source: TextFile): AsyncGenerator<Line[]> {
  let at = 0;
  for await (const piece of readText(source)) {
    const lines = piece.split("\n").slice(0, -1);
    yield lines.map((text) => ({ place: lineOf(source.file, ++at), text })).filter(({ text }) => text.trim() !== "");
  }
}
