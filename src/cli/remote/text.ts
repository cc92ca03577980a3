/** What could drive a terminal, break a line, or reorder the text around it. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Text that is safe to show on one line. The escapes are JSON's, so one line of JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (char) => SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The lines of indented JSON. */
export function jsonLines(json: unknown): string[] {
  return JSON.stringify(json, null, 2).split("\n").map(printable);
}
