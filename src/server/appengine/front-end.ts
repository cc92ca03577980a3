// Stands in front of an app as App Engine's front end does. It gives each request a ticket of its own, so that the traces
// tell requests apart, and keeps outsiders from sending the headers by which the app trusts a request.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import { connect, type AddressInfo, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, SetupError } from "../../protocol/status.js";
import { dialAddress } from "../address.js";
import { requestTokens, writeTicket } from "./ticket.js";

const LOOPBACK = "127.0.0.1";
/** How long a request waits for an app that is starting or reloading. */
const PATIENCE_MS = 30_000;
const POLL_MS = 50;
const MAX_PATH_LENGTH = 200;
const RESERVED_HEADER = /^x[-_](?:appengine|google)[-_]/;
const HOP_HEADERS = ["connection", "keep-alive", "upgrade", "expect", "proxy-connection", "te"];

export interface FrontEnd {
  /** Where users reach the app. */
  readonly url: string;
  /** Where tasks do. It keeps their headers. */
  readonly taskUrl: string;
  /** The loopback port on which the app is to listen. */
  readonly appPort: number;
  close(): Promise<void>;
}

export interface FrontEndOptions {
  readonly host: string;
  readonly port: number;
  readonly project: string;
  /** Whether the server wants a token with each call. */
  readonly needsToken: boolean;
}

export async function openFrontEnd({ host, port, project, needsToken }: FrontEndOptions): Promise<FrontEnd> {
  async function forward(request: IncomingMessage, response: ServerResponse, isTask: boolean): Promise<void> {
    const { method, url = "/" } = request;
    const id = randomBytes(12).toString("hex");
    const token = needsToken ? randomBytes(24).toString("base64url") : undefined;
    if (token) {
      requestTokens.add(token);
      response.on("close", () => requestTokens.delete(token));
    }
    const path = `${method} ${encodeURI(url.split("?", 1)[0]!.slice(0, MAX_PATH_LENGTH)).replaceAll("%25", "%")}`;
    const sent = Object.entries(request.headers).filter(
      ([name]) => !HOP_HEADERS.includes(name) && (isTask || !RESERVED_HEADER.test(name)),
    );
    const appHost = `localhost:${portOf(users)}`;
    const headers = {
      "x-appengine-user-ip": request.socket.remoteAddress,
      ...Object.fromEntries(sent),
      ...(isTask && { host: appHost }),
      "x-appengine-api-ticket": writeTicket({ token, project, id, path }),
      "x-appengine-request-log-id": id,
      "x-appengine-default-version-hostname": appHost,
    };

    const socket = await reach(appPort, response);
    response.on("close", () => socket.destroy());
    const onward = httpRequest({ method, path: url, headers, createConnection: () => socket });
    // An app may answer without reading the body. What follows from that is no failure.
    request.pipe(onward.on("error", () => {}));
    const [answer] = (await once(onward, "response")) as [IncomingMessage];
    for (const name of [...HOP_HEADERS, "transfer-encoding"]) delete answer.headers[name];
    await pipeline(answer, response.writeHead(answer.statusCode!, answer.headers));
  }

  const serve = (isTask: boolean): Server =>
    createServer((request, response) => {
      forward(request, response, isTask).catch((error: unknown) => {
        if (response.headersSent) return void response.destroy();
        response.writeHead(502, { "content-type": "text/plain; charset=utf-8" });
        response.end(`The app does not answer at ${LOOPBACK}:${appPort}, its $PORT: ${messageOf(error)}\n`);
      });
    });

  const users = await listen(serve(false), port, host).catch((error: unknown) => {
    throw new SetupError(`--front-end cannot listen: ${messageOf(error)}`);
  });
  const tasks = await listen(serve(true), 0, LOOPBACK);
  const probe = await listen(createServer(), 0, LOOPBACK);
  const appPort = portOf(probe);
  await stop(probe);
  return {
    url: `http://${dialAddress(host, portOf(users))}`,
    taskUrl: `http://${LOOPBACK}:${portOf(tasks)}`,
    appPort,
    close: async () => void (await Promise.all([stop(users), stop(tasks)])),
  };
}

async function reach(port: number, waiting: ServerResponse): Promise<Socket> {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
    const socket = connect(port, LOOPBACK);
    try {
      await once(socket, "connect");
      if (!waiting.destroyed) return socket;
      socket.destroy();
      throw new Error("The caller has gone.");
    } catch (error) {
      if (waiting.destroyed || performance.now() > deadline) throw error;
    }
  }
}

async function listen(server: Server, port: number, host: string): Promise<Server> {
  await once(server.listen(port, host), "listening");
  return server;
}

async function stop(server: Server): Promise<void> {
  const closed = once(server.close(), "close");
  server.closeAllConnections();
  await closed;
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;
