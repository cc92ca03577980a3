// A ticket is the one text that App Engine's libraries send with every call and that can be set from outside. So it says
// what their calls do not: whose they are, which request they belong to, and by what right they are made.
//
//   [TOKEN@]kindred/PROJECT/ID[ VERB PATH]
//
// Any other ticket names a request as well, and may be a token.
import { createHash } from "node:crypto";

const OWN = /^(?:(\S{1,4096})@)?kindred\/([^\s/]{0,256})\/(\S{0,256})(?: (.*))?$/s;

export interface Ticket {
  readonly token?: string | undefined;
  readonly project?: string | undefined;
  /** Names the request, and holds nothing of the token. */
  readonly id?: string | undefined;
  /** As `GET /users`. */
  readonly path?: string | undefined;
}

export function writeTicket({ token, project = "", id = "", path }: Ticket): string {
  return `${token ? `${token}@` : ""}kindred/${project}/${id}${path ? ` ${path}` : ""}`;
}

export const isOwnTicket = (text: string): boolean => OWN.test(text);

export function readTicket(text: string): Ticket {
  if (text === "") return {};
  const [isOwn, token, project, id, path] = OWN.exec(text) ?? [];
  if (isOwn) return { token, project: project || undefined, id: id ? `${project}/${id}` : undefined, path };
  return { token: text, id: createHash("sha256").update(text).digest("base64url") };
}

/** The tokens that a front end in this process has given to requests. Each is good until its request ends. */
export const requestTokens = new Set<string>();
