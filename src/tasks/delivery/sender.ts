// One HTTP request for one attempt. Node's client follows no redirect and uses no proxy.
import { randomUUID } from "node:crypto";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { toBuffer } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import { METHODS_WITH_BODY } from "../new-task.js";
import type { Delivery, Outcome } from "../setting.js";
import type { Task } from "../task.js";
import { headersOf, namespaceOf } from "./headers.js";
import { identityToken } from "./identity-token.js";
import { sign, SIGNATURE_HEADER } from "./signature.js";
import { lookupTarget, type Targets } from "./targets.js";

/** How much of a failure's response is kept with the task. */
const EXCERPT_LENGTH = 500;
const MAX_RETRY_AFTER_SECONDS = 3600;

// Idle connections close before a Node server's five seconds are up, and do not keep the process alive.
const AGENT = { keepAlive: true, maxFreeSockets: 1000, timeout: 4000, autoSelectFamily: true, lookup: lookupTarget };

export class Sender {
  readonly #http = new http.Agent(AGENT);
  readonly #https = new https.Agent(AGENT);
  readonly #tokenKey: string;

  constructor(
    private readonly targets: Targets,
    private readonly secret: string | undefined,
  ) {
    this.#tokenKey = secret ?? randomUUID();
  }

  send(task: Task, service: string | undefined): Delivery {
    let request: ClientRequest | undefined;
    const result = new Promise<Outcome>((resolve) => {
      const attempt = (mayRepeat: boolean): void => {
        let isAnswered = false;
        request = this.#request(task, service)
          .on("response", (response) => {
            isAnswered = true;
            readResponse(response, resolve);
          })
          .on("error", (error: NodeJS.ErrnoException) => {
            if (isAnswered) return;
            // The target may have closed an idle connection just as it was taken.
            if (mayRepeat && request?.reusedSocket && error.code === "ECONNRESET") attempt(false);
            else resolve(failure(error));
          });
      };
      attempt(true);
    }).catch(failure);
    return { result, abort: (reason) => request?.destroy(reason) };
  }

  close(): void {
    this.#http.destroy();
    this.#https.destroy();
  }

  #request(task: Task, service: string | undefined): ClientRequest {
    // The flags may have changed since the task was added.
    const { protocol, host, hostname, port, pathname, search } = this.targets.resolve(task.url!, service);
    const { queue, name, method = "POST", token } = task;
    const path = pathname + search;
    const body = toBuffer(task.body);
    const headers = headersOf(task);
    headers.push("Host", host);
    if (METHODS_WITH_BODY.includes(method)) headers.push("Content-Length", String(body.length));
    if (this.secret !== undefined) {
      const parts = { method, path, queue, name, namespace: namespaceOf(task), body };
      headers.push(SIGNATURE_HEADER, sign(this.secret, Math.floor(Date.now() / 1000), parts));
    }
    if (token?.audience !== undefined) {
      headers.push(
        "Authorization",
        `Bearer ${identityToken(this.#tokenKey, token.email, token.audience || task.url!)}`,
      );
    }
    const agent = protocol === "https:" ? this.#https : this.#http;
    const address = hostname.replace(/^\[|\]$/g, "");
    return http.request({ agent, protocol, host: address, port, method, path, headers }).end(body);
  }
}

/** The attempt lasts until the response has ended, since a handler may go on working after its status. */
function readResponse(response: IncomingMessage, resolve: (outcome: Outcome) => void): void {
  const { statusCode: status = 0, statusMessage = "", headers } = response;
  const succeeded = status >= 200 && status < 300;
  let text = "";
  if (succeeded) response.resume();
  else
    response.setEncoding("utf8").on("data", (chunk: string) => (text.length < EXCERPT_LENGTH ? (text += chunk) : ""));
  response.on("close", () => {
    if (!response.complete) return resolve({ error: "The response was cut off." });
    if (succeeded) return resolve({ status });
    const summary = `${status} ${statusMessage}`.trim() + (status < 400 ? " (redirects are not followed)" : "");
    const excerpt = text.trim().slice(0, EXCERPT_LENGTH);
    const retryAfterSeconds = status === 429 || status === 503 ? secondsOf(headers["retry-after"]) : undefined;
    resolve({ status, error: excerpt ? `${summary}: ${excerpt}` : summary, retryAfterSeconds });
  });
}

function secondsOf(retryAfter = ""): number | undefined {
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return seconds > 0 ? Math.min(seconds, MAX_RETRY_AFTER_SECONDS) : undefined;
}

function failure(error: unknown): Outcome {
  const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
  return { error: errors.map(messageOf).join("; ") };
}
