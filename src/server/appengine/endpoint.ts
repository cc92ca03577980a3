// One call at /rpc_http, from its ticket to its reply.
import { AppEngineApi, type Foundations } from "../../appengine/api.js";
import { readEnvelope } from "../../appengine/envelope.js";
import { StatusError } from "../../protocol/status.js";
import { PATH_HEADER, REQUEST_HEADER } from "../../trace/headers.js";
import { bearerToken, FULL_GRANT, limitCall, type Access } from "../access.js";
import type { HttpReply, HttpRequest } from "../router.js";
import type { Grant } from "../tokens.js";
import { readTicket, requestTokens } from "./ticket.js";

const DEADLINE_HEADER = "x-google-rpc-service-deadline";

const onlyProjectOf = ({ projects }: Grant): string | undefined =>
  projects?.size === 1 ? [...projects][0] : undefined;

export class Endpoint {
  readonly api: AppEngineApi;

  /** @param project Whose cache and queues a call uses if neither its ticket nor its token says. */
  constructor(
    foundations: Foundations,
    private readonly access: Access,
    private readonly project: string,
  ) {
    this.api = new AppEngineApi(foundations);
  }

  async handle({ headers, body, call }: HttpRequest): Promise<HttpReply> {
    const envelope = readEnvelope(body);
    const { token, project, id, path } = readTicket(envelope.ticket);
    const grant = requestTokens.has(token ?? "") ? FULL_GRANT : this.access.grantFor(bearerToken(headers) ?? token);
    if (!grant) {
      throw new StatusError(
        "UNAUTHENTICATED",
        "This server needs a token. App Engine's libraries send one in their ticket: set KINDRED_TOKEN for env-init.",
      );
    }
    limitCall(call, grant);
    const seconds = Number(headers[DEADLINE_HEADER]);
    if (seconds > 0) call.deadline = performance.now() + seconds * 1000;
    call.requestMetadata = { [REQUEST_HEADER]: id, [PATH_HEADER]: path };
    return {
      status: 200,
      contentType: "application/octet-stream",
      body: await this.api.answer(envelope, project ?? onlyProjectOf(grant) ?? this.project, call),
    };
  }
}
