/** A `GoogleAuth` of google-auth-library, or any of its clients. */
export interface Credentials {
  getRequestHeaders(url?: string): Promise<Iterable<[string, string]> | Record<string, string>>;
}

export interface ClientOptions {
  /** `HOST:PORT`, or an http(s) URL. Default `DATASTORE_EMULATOR_HOST`; failing that, with `credentials`, Google Cloud. */
  readonly host?: string;
  readonly project: string;
  readonly database?: string;
  /** A line of the server's token file. Default `KINDRED_TOKEN`. */
  readonly token?: string;
  /** A PEM file of the certificates to trust, instead of Node's own. Implies TLS. */
  readonly caFile?: string;
  /** Sign in to Google Cloud. `"google"` takes the application default credentials, and needs google-auth-library. */
  readonly credentials?: "google" | Credentials;
  /** How long a call without a deadline of its own may take, retries included. Default 60. */
  readonly timeoutSeconds?: number;
}
