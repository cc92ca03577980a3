// Who may use the server.
//
// With tokens, a token is the proof. Without them, being on this machine is, and the danger is the browser on this
// machine: any page can post to a loopback port, and by pointing its own DNS name at 127.0.0.1 can read the answer too.
// The first shows in the headers that browsers add and pages cannot forge, the second in the Host header.
import type { IncomingHttpHeaders } from "node:http2";
import type { Call } from "../protocol/call.js";
import { SetupError, StatusError } from "../protocol/status.js";
import { DELIVERY_HEADER } from "../protocol/tasks.js";
import { type Address, isLoopback } from "./address.js";
import type { ServerOptions } from "./options.js";
import type { Grant } from "./tokens.js";

/** Names that no web site can own. The port is free, since tunnels change it. */
const LOCAL_AUTHORITY = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1?\])(?::\d*)?$/i;
export const FULL_GRANT: Grant = { readOnly: false, projects: undefined };
const BEARER = /^bearer +(\S+)$/i;

/**
 * Who may call a method or route: `anyone` needs no token; a `user` needs one if the server has tokens;
 * an `operator` needs one too, or on a server without tokens must connect from loopback.
 */
export type Audience = "anyone" | "user" | "operator";

export class Access {
  /** Throws a `SetupError` if `options` would leave the data open to the network by accident. */
  static async create(address: Address, { tokenFile, allowAnonymous }: ServerOptions): Promise<Access> {
    if (tokenFile !== undefined) return new Access(undefined, (await import("./tokens.js")).readTokens(tokenFile));
    if (allowAnonymous) return new Access(undefined, undefined);
    if (address.ips.every(isLoopback)) return new Access(address.host, undefined);
    throw new SetupError(
      `Listening on ${address.host} opens the data to other machines. ` +
        "Add --token-file FILE, or --allow-anonymous if everyone on the network may read and change it.",
    );
  }

  /** @param onlyHost The one name besides loopback's that requests may use. Any name will do without it. */
  private constructor(
    private readonly onlyHost: string | undefined,
    private readonly grantOf: ((token: string) => Grant | undefined) | undefined,
  ) {}

  /**
   * Throws PERMISSION_DENIED or UNAUTHENTICATED unless the request may go on. `peer` gives the caller's IP address.
   * If the token is limited, it gives the grant, against which the request has yet to be checked.
   */
  check(
    audience: Audience,
    verb: string,
    headers: IncomingHttpHeaders,
    peer: () => string | undefined,
  ): Grant | undefined {
    // Whoever may add a task must not get loopback's privileges through it.
    if (headers[DELIVERY_HEADER] !== undefined) throw denied("A task cannot be sent to a Kindred server.");
    const authority = headers[":authority"] ?? headers.host;
    if (authority !== undefined && !this.#answersTo(authority)) {
      throw denied(
        `This server answers only to loopback names, not to the host ${JSON.stringify(authority)}. ` +
          "Use localhost, or start it with --token-file or --allow-anonymous.",
      );
    }
    if (isFromForeignPage(verb, headers, authority))
      throw denied("Web pages of another origin may not use this server.");
    if (audience === "anyone") return undefined;
    if (this.grantOf) {
      const token = bearerToken(headers);
      if (token === undefined) throw unauthenticated('This server needs a token. Send "Authorization: Bearer TOKEN".');
      const grant = this.grantOf(token);
      if (!grant) throw unauthenticated("The bearer token is not one of this server's.");
      if (isLimited(grant)) return grant;
    } else if (audience === "operator" && !isLoopback(peer() ?? "")) {
      throw denied("Without --token-file, this request is taken only from the server's own machine.");
    }
    return undefined;
  }

  /** What a user may do who has this token, or none. For a route whose token does not come in a header. */
  grantFor(token: string | undefined): Grant | undefined {
    if (!this.grantOf) return FULL_GRANT;
    return token === undefined ? undefined : this.grantOf(token);
  }

  #answersTo(authority: string): boolean {
    return (
      this.onlyHost === undefined ||
      LOCAL_AUTHORITY.test(authority) ||
      authority.toLowerCase().replace(/:\d*$/, "") === this.onlyHost
    );
  }
}

export function bearerToken({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return BEARER.exec(authorization)?.[1];
}

function isFromForeignPage(verb: string, headers: IncomingHttpHeaders, authority: string | undefined): boolean {
  // Following a link changes nothing, and shows the answer to the user, not to the page.
  if (verb === "GET" && headers["sec-fetch-dest"] === "document") return false;
  const site = headers["sec-fetch-site"];
  // The page's own server may have passed the request on, under another Host. Browsers say this only of HTTPS and
  // loopback pages, so a site that has pointed its own name at such a proxy cannot, and is judged by its Origin.
  if (site === "same-origin") return false;
  if (site !== undefined && site !== "none") return true;
  // Old browsers post forms with a Referer alone.
  const page = headers.origin ?? (verb === "GET" ? undefined : headers.referer);
  return page !== undefined && !(URL.canParse(page) && new URL(page).host === authority?.toLowerCase());
}

export function needsFullToken(subject: string): StatusError {
  return denied(`${subject} needs a token that is neither read-only nor limited to projects.`);
}

/** Tells the engine what a limited token's call may not do on the side. */
export function limitCall(call: Call, grant: Grant): void {
  if (isLimited(grant)) call.rights = grant.readOnly ? "reading" : "projects";
  call.projects = grant.projects;
}

const isLimited = ({ readOnly, projects }: Grant): boolean => readOnly || projects !== undefined;

export const denied = (message: string): StatusError => new StatusError("PERMISSION_DENIED", message);
const unauthenticated = (message: string): StatusError => new StatusError("UNAUTHENTICATED", message);
