// Text for shells to run. Whatever a value holds, it stays one value.
import type { Option } from "commander";
import { SetupError } from "../protocol/status.js";
import { emulatorEnv } from "../server/env.js";
import { choiceOption } from "./flags/parsers.js";

export const VARIABLES = Object.keys(emulatorEnv("host", "project"));

/** Values that need no quotes get none, because `$(kindred env-init)` without `eval` would keep them. */
const PLAIN = /^(?:[\w.:/@+=[\]-]|(?<=\w)~)*$/;

export function quoteForSh(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export function quoteForCmd(text: string): string {
  if (/["%!\r\n]/.test(text)) throw new SetupError(`cmd.exe has no way to quote ${JSON.stringify(text)}.`);
  return `"${text}"`;
}

interface Shell {
  set(name: string, value: string): string;
  unset(name: string): string;
}

export const SHELLS = {
  sh: {
    set: (name, value) => `export ${name}=${PLAIN.test(value) ? value : quoteForSh(value)}`,
    unset: (name) => `unset ${name}`,
  },
  cmd: {
    set: (name, value) => `set ${PLAIN.test(value) ? `${name}=${value}` : quoteForCmd(`${name}=${value}`)}`,
    unset: (name) => `set ${name}=`,
  },
  powershell: {
    // PowerShell takes curly quotes for straight ones.
    set: (name, value) => `$env:${name} = '${value.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
    unset: (name) => `$env:${name} = $null`,
  },
} satisfies Record<string, Shell>;

export type ShellName = keyof typeof SHELLS;

export function formatOption(...otherFormats: string[]): Option {
  const formats = [...Object.keys(SHELLS), ...otherFormats];
  const usual = process.platform === "win32" ? "cmd" : "sh";
  return choiceOption("--format <FORMAT>", formats.join(", "), formats).default(usual, usual);
}
