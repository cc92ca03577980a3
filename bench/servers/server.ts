import { Client, type Transport } from "../client/client.js";

export interface Running {
  readonly hostPort: string;
  readonly pid: number | undefined;
  stop(): Promise<void>;
}

/** A server to be measured, and the way to get it running. */
export interface Contender {
  readonly name: string;
  /** Whose it is. A `borrowed` one was running already, and is never reset or stopped. */
  readonly origin: "kindred" | "command" | "borrowed";
  start(): Promise<Running>;
}

export class Server {
  readonly client: Client;
  readonly #clients: Client[] = [];

  constructor(
    private readonly running: Running,
    private readonly transport: Transport,
  ) {
    this.client = this.connect();
  }

  get hostPort(): string {
    return this.running.hostPort;
  }

  get pid(): number | undefined {
    return this.running.pid;
  }

  /** A further client, with a connection of its own. */
  connect(): Client {
    const client = new Client(this.running.hostPort, this.transport);
    this.#clients.push(client);
    return client;
  }

  stop(): Promise<void> {
    for (const client of this.#clients) client.close();
    return this.running.stop();
  }
}

export type Start = (contender: Contender) => Promise<Server>;

/** Lets `work` start servers, and stops them when it ends. */
export async function withServers<T>(transport: Transport, work: (start: Start) => Promise<T>): Promise<T> {
  const servers: Server[] = [];
  try {
    return await work(async (contender) => {
      const server = new Server(await contender.start(), transport);
      servers.push(server);
      return server;
    });
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}
