/** Importing it would cost every program that imports the library 3 ms. */
const crypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

export const SIGNATURE_HEADER = "X-Kindred-Signature";
export const NAMESPACE_HEADER = "X-AppEngine-Current-Namespace";
export const SECRET_VARIABLE = "KINDRED_TASK_SECRET";

/** How far a signature's time may lie from the handler's. */
const TOLERANCE_SECONDS = 300;

export interface SignedParts {
  readonly method: string;
  /** With the query, as it stands in the request line. */
  readonly path: string;
  readonly queue: string;
  readonly name: string;
  readonly namespace: string;
  readonly body: Uint8Array | string;
}

/** The value of the signature header. */
export function sign(
  secret: string,
  seconds: number,
  { method, path, queue, name, namespace, body }: SignedParts,
): string {
  const lines = [seconds, method, path, queue, name, namespace, ""].join("\n");
  return `t=${seconds},v1=${crypto().createHmac("sha256", secret).update(lines).update(body).digest("hex")}`;
}

/** A request of `node:http`, of Express or of the Fetch API. */
export interface TaskRequest {
  readonly method?: string;
  readonly url?: string;
  /** Express shortens `url` inside a router. */
  readonly originalUrl?: string;
  readonly headers: Headers | Readonly<Record<string, string | string[] | undefined>>;
}

/**
 * Whether a request came from a queue that has the secret, unchanged and in the last five minutes. `body` is the raw body.
 * The secret is by default the variable `KINDRED_TASK_SECRET`.
 */
export function verifyTaskRequest(
  { method = "", url = "", originalUrl = url, headers }: TaskRequest,
  body: Uint8Array | string,
  secret = process.env[SECRET_VARIABLE],
): boolean {
  if (!secret) throw new TypeError(`verifyTaskRequest needs the queue's secret. Pass it, or set ${SECRET_VARIABLE}.`);
  const header = (name: string): string =>
    String((typeof headers.get === "function" ? headers.get(name) : Reflect.get(headers, name.toLowerCase())) ?? "");
  const given = Buffer.from(header(SIGNATURE_HEADER));
  const seconds = Number(/^t=(\d+),/.exec(given.toString())?.[1]);
  const expected = Buffer.from(
    sign(secret, seconds, {
      method,
      path: originalUrl.replace(/^https?:\/\/[^/]*/, ""),
      // A queue sends one of each pair, so a second one that was slipped in spoils the signature.
      queue: header("X-AppEngine-QueueName") + header("X-CloudTasks-QueueName"),
      name: header("X-AppEngine-TaskName") + header("X-CloudTasks-TaskName"),
      namespace: header(NAMESPACE_HEADER),
      body,
    }),
  );
  const isRecent = Math.abs(Date.now() / 1000 - seconds) <= TOLERANCE_SECONDS;
  return isRecent && given.length === expected.length && crypto().timingSafeEqual(given, expected);
}
