// One port for every protocol. In the clear, the first bytes of a connection tell HTTP/2 from HTTP/1.1; under TLS, ALPN does.
import type { Socket } from "node:net";
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import type { Server as TlsServer } from "node:tls";
import { messageOf } from "../protocol/status.js";
import type { Address } from "./address.js";
import type { Log } from "./errors.js";
import { listen, type Listening } from "./listen.js";
import type { Gate } from "./operations/gate.js";
import type { Traffic } from "./operations/traffic.js";
import type { Protocols } from "./protocols.js";

const HTTP2_PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/** How long a client may take to show its protocol. */
const GREETING_TIMEOUT_MS = 60_000;
/** How long calls in flight may hold up a close. Docker kills a process 10 s after asking it to stop. */
const GRACE_MS = 5000;
/** How long a close waits for a client to hang up after its last reply. Idle clients often do not notice. */
const LINGER_MS = 200;

export class Port {
  #listening!: Listening;
  #protocols: Protocols | undefined;
  /** Every TCP connection. */
  readonly #sockets = new Set<Socket>();
  /** The sockets, plain or TLS, that a protocol has taken over. */
  readonly #speaking = new Set<Socket>();
  #traffic: Traffic | undefined;
  #isDraining = false;
  #closing = false;
  #onQuiet: (() => void) | undefined;

  private constructor(
    private readonly tls: TlsServer | undefined,
    private readonly log: Log,
  ) {}

  /** Takes the port, or throws a `SetupError`. Connections are accepted at once, and wait for `serve`. */
  static async open(address: Address, tls: TlsServer | undefined, log: Log): Promise<Port> {
    const port = new Port(tls, log);
    port.#listening = await listen(address, (socket) => port.#accept(socket));
    for (const listener of port.#listening.listeners) {
      listener.on("error", (error) => log(`Cannot accept a connection: ${messageOf(error)}`));
    }
    tls?.on("secureConnection", (socket) => port.#handOver(socket, socket.alpnProtocol === "h2" ? "http2" : "http1"));
    return port;
  }

  get number(): number {
    return this.#listening.port;
  }

  /** Node's HTTP modules would take a fifth of a start, so they load while the first client is still connecting. */
  serve(gate: Gate): void {
    this.#traffic = gate.traffic;
    setImmediate(() => this.#closing || void this.#speak(gate));
  }

  /**
   * Goes on serving for the time of the drain, in which a load balancer turns away. Then it stops accepting, lets the
   * calls in flight finish or cancels them after a grace period, and closes every connection.
   */
  async close(): Promise<void> {
    const drainMs = this.#traffic?.drainMs ?? 0;
    if (drainMs > 0) {
      this.log(`Draining: not ready, and serving for ${drainMs / 1000} s more.`);
      this.#isDraining = true;
      this.#protocols?.http1.stopKeepingAlive();
      await new Promise((resolve) => setTimeout(resolve, drainMs));
    }
    this.#closing = true;
    const protocols = Object.values(this.#protocols ?? {});
    for (const listener of this.#listening.listeners) listener.close();
    for (const socket of this.#speaking)
      socket.once("finish", () => setTimeout(() => socket.destroy(), LINGER_MS).unref());
    for (const protocol of protocols) protocol.drain();

    let grace: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#onQuiet = resolve;
      grace = setTimeout(resolve, this.#speaking.size > 0 ? GRACE_MS : 0);
    });
    clearTimeout(grace);
    await Promise.all(
      [...this.#speaking, ...this.#sockets].map(
        (socket) => new Promise((resolve) => socket.once("close", resolve).destroy()),
      ),
    );
    for (const protocol of protocols) protocol.dispose();
  }

  async #speak(gate: Gate): Promise<void> {
    const { openProtocols } = await import("./protocols.js");
    if (this.#closing) return;
    this.#protocols = openProtocols(gate, this.log);
    if (this.#isDraining) this.#protocols.http1.stopKeepingAlive();
    for (const socket of this.#sockets) this.#greet(socket);
  }

  #accept(socket: Socket): void {
    this.#sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    if (this.#protocols) this.#greet(socket);
  }

  #greet(socket: Socket): void {
    if (!this.#traffic!.admit(socket)) return;
    if (this.tls) return void this.tls.emit("connection", socket);
    const timeout = setTimeout(() => socket.destroy(), GREETING_TIMEOUT_MS).unref();
    let greeting = Buffer.alloc(0);
    const sniff = (): void => {
      const chunk = socket.read() as Buffer | null;
      if (chunk === null) return;
      greeting = Buffer.concat([greeting, chunk]);
      const start = greeting.toString("latin1", 0, HTTP2_PREFACE.length);
      if (start.length < HTTP2_PREFACE.length && HTTP2_PREFACE.startsWith(start)) return;
      clearTimeout(timeout);
      socket.off("readable", sniff).unshift(greeting);
      this.#handOver(socket, start === HTTP2_PREFACE ? "http2" : "http1");
    };
    socket.on("readable", sniff).once("close", () => clearTimeout(timeout));
  }

  #handOver(socket: Socket, protocol: "http1" | "http2"): void {
    if (this.#closing || socket.destroyed) return void socket.destroy();
    this.#speaking.add(socket);
    socket.once("close", () => {
      this.#speaking.delete(socket);
      if (this.#speaking.size === 0) this.#onQuiet?.();
    });
    this.#protocols?.[protocol].accept(socket);
  }
}
