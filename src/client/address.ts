// Where a server is, and what proves each side to the other. The functions throw a `SetupError` on bad input.
import { readFileSync } from "node:fs";
import { messageOf, SetupError } from "../protocol/status.js";

/** Where Google's legacy emulator listens, and so where clients look. */
export const DEFAULT_PORT = 8081;
export const DEFAULT_HOST = "localhost";

const ADDRESS = /^(?:(?<scheme>https?):\/\/)?(?<host>\[[^\]]+\]|[\w.-]+)?(?::(?<port>\d+))?\/?$/;

/**
 * Reads `HOST:PORT`, `HOST`, `:PORT` or an http(s) URL.
 * @param saysTls Whether something besides the address says that the server speaks TLS.
 * @param origin For messages: where the address came from.
 */
export function parseAddress(address: string, saysTls: boolean, origin: string): URL {
  const parts = ADDRESS.exec(address)?.groups;
  const { scheme, host = DEFAULT_HOST, port } = parts ?? {};
  const defaultPort = scheme ? "" : DEFAULT_PORT;
  const url = `${saysTls ? "https" : (scheme ?? "http")}://${host}:${port ?? defaultPort}`;
  // A URL would take a bare number, which was meant as a port, for an IPv4 address.
  if (!parts || /^\d+$/.test(host) || !URL.canParse(url)) {
    const shown = address.replace(/(^|\/\/)[^/]*@/, "$1***@");
    throw new SetupError(`${JSON.stringify(shown)} (${origin}) is not an address. Write HOST:PORT.`);
  }
  return new URL(url);
}

/** The token that `origin` gives, if it is not blank. */
export function parseToken(text: string | undefined, origin: string): string | undefined {
  const token = text?.trim() ?? "";
  if (/[^!-~]/.test(token)) throw new SetupError(`${origin} must be one token, in printable ASCII without spaces.`);
  return token || undefined;
}

/** @param origin For messages: the flag or option that names the file. */
export function readCaFile(path: string, origin: string): Buffer {
  try {
    const pem = readFileSync(path);
    if (!pem.includes("-----BEGIN CERTIFICATE-----")) throw new Error("it holds no PEM certificate");
    return pem;
  } catch (error) {
    throw new SetupError(`Cannot read ${origin} ${path}: ${messageOf(error)}`);
  }
}
