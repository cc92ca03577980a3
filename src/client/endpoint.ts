// Works out from a client's options, and the environment, whom it calls and with which headers.
import type { OutgoingHttpHeaders } from "node:http2";
import { loadPeer } from "../protocol/peer.js";
import { messageOf, SetupError, UnsentError } from "../protocol/status.js";
import { parseAddress, parseToken, readCaFile } from "./address.js";
import type { ClientOptions, Credentials } from "./options.js";

const GOOGLE = "https://datastore.googleapis.com";
const GOOGLE_SCOPE = "https://www.googleapis.com/auth/datastore";

export interface Endpoint {
  readonly url: URL;
  readonly ca: Buffer | undefined;
  /** What each call carries. A function is asked anew for each, as Google's tokens expire. */
  readonly headers: OutgoingHttpHeaders | (() => Promise<OutgoingHttpHeaders>);
  /** Added to the server's words when it answers UNAUTHENTICATED. */
  readonly signInAdvice: string;
}

export function findEndpoint(options: ClientOptions, env = process.env): Endpoint {
  const { host, caFile, credentials } = options;
  if (credentials !== undefined && credentials !== "google" && typeof credentials?.getRequestHeaders !== "function") {
    throw new SetupError('credentials must be "google", or a client of google-auth-library.');
  }
  if (credentials && options.token !== undefined) throw new SetupError("Give either token or credentials, not both.");
  const ca = caFile === undefined ? undefined : readCaFile(caFile, "the CA file");

  // As in Google's clients, the variable wins over credentials: a program under test must not reach production.
  const address = host || env.DATASTORE_EMULATOR_HOST;
  if (credentials && (host || !address)) {
    if (host?.startsWith("http://")) throw new SetupError("Credentials are sent over TLS only. Use an https:// host.");
    const url = parseAddress(host ? host.replace(/^(?!https:)/, "https://") : GOOGLE, true, "host");
    return { url, ca, headers: googleHeaders(credentials, url, options), signInAdvice: "Check the credentials." };
  }
  if (!address) {
    throw new SetupError(
      'No server is named. Give host, set DATASTORE_EMULATOR_HOST, or for Google Cloud give credentials: "google".',
    );
  }

  const saysTls = ca !== undefined || env.DATASTORE_HOST === `https://${address}`;
  const tokenOrigin = options.token === undefined ? "KINDRED_TOKEN" : "The token option";
  const token = parseToken(options.token ?? env.KINDRED_TOKEN, tokenOrigin);
  return {
    url: parseAddress(address, saysTls, host ? "host" : "DATASTORE_EMULATOR_HOST"),
    ca,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signInAdvice: token ? `${tokenOrigin} gave the token.` : "Set KINDRED_TOKEN, or give the token option.",
  };
}

function googleHeaders(
  credentials: "google" | Credentials,
  url: URL,
  { project, database }: ClientOptions,
): () => Promise<OutgoingHttpHeaders> {
  // Google's front end routes by these, and refuses a named database without them.
  const params = new URLSearchParams({ project_id: project, ...(database && { database_id: database }) });
  const routing = { "x-goog-request-params": params.toString(), "google-cloud-resource-prefix": `projects/${project}` };
  let signer: Credentials | Promise<Credentials> | undefined = credentials === "google" ? undefined : credentials;

  return async () => {
    try {
      // A service account without scopes signs its own token, for this audience.
      const given = await (await (signer ??= defaultCredentials(project))).getRequestHeaders(url.href);
      const entries = Symbol.iterator in given ? [...given] : Object.entries(given);
      return { ...routing, ...Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value])) };
    } catch (error) {
      // No cause: the library's errors hold the request that it made, secrets and all.
      throw new UnsentError("UNAUTHENTICATED", `Cannot get a token from the credentials: ${messageOf(error)}`);
    }
  };
}

async function defaultCredentials(projectId: string): Promise<Credentials> {
  const { GoogleAuth } = await loadPeer("google-auth-library", "Google Cloud", () => import("google-auth-library"));
  const auth = new GoogleAuth({ projectId, scopes: GOOGLE_SCOPE });
  // As in Google's own client, a service account then signs its tokens itself, and saves a round trip.
  auth.useJWTAccessWithScope = true;
  return auth;
}
