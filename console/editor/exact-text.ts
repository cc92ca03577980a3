// A browser's fields change what is put into them: they drop carriage returns, and one-line fields drop newlines too.
// Text with such characters is edited with JSON's escapes instead.

export interface ExactText {
  /** What the field holds. */
  readonly text: string;
  readonly isEscaped: boolean;
}

const CHANGED_BY_A_LINE = /[\0-\x1f\x7f]/;
const CHANGED_BY_AN_AREA = /[\0-\x08\x0b-\x1f\x7f]/;

export const escaped = (raw: string): ExactText => ({
  text: JSON.stringify(raw).slice(1, -1).replaceAll("\x7f", "\\u007f"),
  isEscaped: true,
});

export function exactText(raw: string, field: "line" | "area"): ExactText {
  const isChanged = (field === "line" ? CHANGED_BY_A_LINE : CHANGED_BY_AN_AREA).test(raw);
  return isChanged ? escaped(raw) : { text: raw, isEscaped: false };
}

/** Throws an error that says what is wrong. */
export function rawText({ text, isEscaped }: ExactText): string {
  const raw = isEscaped ? text.replace(/\\(?:u[\da-f]{4}|.?)/gis, unescape) : text;
  if (!raw.isWellFormed()) throw new Error("It holds half of a surrogate pair, which is not Unicode text.");
  return raw;
}

function unescape(sequence: string): string {
  try {
    return JSON.parse(`"${sequence}"`) as string;
  } catch {
    throw new Error(`${sequence} is not an escape. Write a backslash as \\\\.`);
  }
}
