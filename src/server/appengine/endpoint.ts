// One call at /rpc_http, from its ticket to its reply.
import { AppEngineApi, type Foundations } from "../../appengine/api.js";
import { readEnvelope } from "../../appengine/envelope.js";
import { StatusError } from "../../protocol/status.js";
import { PATH_HEADER, REQUEST_HEADER } from "../../trace/headers.js";
import { bearerToken, type Access } from "../access.js";
import type { HttpReply, HttpRequest } from "../router.js";
import { readTicket, requestTokens } from "./ticket.js";

const DEADLINE_HEADER = "x-google-rpc-service-deadline";

export class Endpoint {
  readonly api: AppEngineApi;

  /** @param project Whose cache and queues a call uses if its ticket does not say. */
  constructor(
    foundations: Foundations,
    private readonly access: Access,
    private readonly project: string,
  ) {
    this.api = new AppEngineApi(foundations);
  }

  async handle({ headers, body, call }: HttpRequest): Promise<HttpReply> {
    const envelope = readEnvelope(body);
    const { token, project = this.project, id, path } = readTicket(envelope.ticket);
    if (!this.access.admits(bearerToken(headers) ?? token) && !requestTokens.has(token ?? "")) {
      throw new StatusError(
        "UNAUTHENTICATED",
        "This server needs a token. App Engine's libraries send one in their ticket: set KINDRED_TOKEN for env-init.",
      );
    }
    const seconds = Number(headers[DEADLINE_HEADER]);
    if (seconds > 0) call.deadline = performance.now() + seconds * 1000;
    call.requestMetadata = { [REQUEST_HEADER]: id, [PATH_HEADER]: path };
    return {
      status: 200,
      contentType: "application/octet-stream",
      body: await this.api.answer(envelope, project, call),
    };
  }
}
