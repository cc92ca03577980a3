import type { ClientConfig } from "pg";
import { parseIntoClientConfig } from "pg-connection-string";
import { messageOf, SetupError } from "../../protocol/status.js";

const DEFAULT_SCHEMA = "kindred";
/** PostgreSQL would cut a longer name short, and so take two names for one. */
const MAX_NAME_BYTES = 63;

export interface Target {
  /** It may hold a password. */
  readonly config: ClientConfig;
  readonly schema: string;
}

export function targetOf(url: string): Target {
  const { schema = DEFAULT_SCHEMA, ...config } = parse(url);
  if (schema === "" || schema.includes("\0") || Buffer.byteLength(schema) > MAX_NAME_BYTES) {
    throw new SetupError(`The schema in the store's URL needs a name of 1 to ${MAX_NAME_BYTES} bytes.`);
  }
  return { config, schema };
}

/** Also reads the certificates that the URL names. */
function parse(url: string): ClientConfig & { schema?: string } {
  try {
    // This gives sslmode the meaning that it has for psql, for which hosting services write their URLs.
    return parseIntoClientConfig(`${url}${url.includes("?") ? "&" : "?"}uselibpqcompat=true`);
  } catch (error) {
    throw new SetupError(`Cannot use the store's URL: ${messageOf(error)}`);
  }
}
