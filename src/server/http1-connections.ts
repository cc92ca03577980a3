import type { Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { HttpHandler } from "./http.js";

// An import would read every export, and on newer versions of Node that loads a WebSocket client.
const http = process.getBuiltinModule("node:http");

/** The statuses of Node's own answers to what its parser refuses, other than 400. */
const PARSER_STATUSES: Record<string, number> = { HPE_HEADER_OVERFLOW: 431, ERR_HTTP_REQUEST_TIMEOUT: 408 };

/** Speaks HTTP/1.1 on the sockets that it is given. */
export class Http1Connections {
  readonly #server: Server;
  /** Each socket, with the response to its latest request. */
  readonly #sockets = new Map<Socket, ServerResponse | undefined>();
  #keepsAlive = true;

  constructor(handle: HttpHandler, requestTimeout: number) {
    // An idle connection stays open: closing it races with a client that reuses it, and a POST is not retried.
    this.#server = http.createServer({ requestTimeout, keepAliveTimeout: 0 }, (request, response) => {
      if (this.#sockets.has(request.socket)) this.#sockets.set(request.socket, response);
      if (!this.#keepsAlive) response.shouldKeepAlive = false;
      handle(request, response);
    });
    this.#server.on("clientError", refuse);
    // The server never listens by itself, and Node enforces its timeouts only from this event on.
    this.#server.emit("listening");
  }

  accept(socket: Socket): void {
    this.#sockets.set(socket, undefined);
    socket.once("close", () => this.#sockets.delete(socket));
    this.#server.emit("connection", socket);
  }

  /** Each later reply ends its connection. That is the one way to move a busy client that races with no request. */
  stopKeepingAlive(): void {
    this.#keepsAlive = false;
  }

  /** Ends each connection once its reply is sent. Node's own `close()` would cut off a reply that is still being read. */
  drain(): void {
    for (const [socket, response] of this.#sockets) {
      if (!response || response.writableFinished) socket.destroy();
      else if (!response.headersSent) response.shouldKeepAlive = false;
      else response.once("finish", () => socket.end());
    }
  }

  /** Stops Node's timer. Call it when no connection is left. */
  dispose(): void {
    this.#server.close();
  }
}

function refuse(error: NodeJS.ErrnoException, socket: Duplex): void {
  if (socket.writable) {
    const status = PARSER_STATUSES[error.code ?? ""] ?? 400;
    const cause = error.code === "HPE_INVALID_EOF_STATE" ? "it is truncated" : error.message;
    const body = `Cannot read the HTTP request: ${cause}.\n`;
    socket.write(
      `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: text/plain\r\n` +
        `content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
    );
  }
  socket.destroy();
}
