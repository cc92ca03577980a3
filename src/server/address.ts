import { BlockList, isIP, isIPv6 } from "node:net";
import { DEFAULT_PORT } from "../client/address.js";
import { messageOf, SetupError } from "../protocol/status.js";

const HOST_PORT = /^(?:\[(?<ipv6>[^\]]+)\]|(?<name>[\w.-]+))?(?::(?<port>\d+))?$/;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** A client cannot dial "every interface", so it is told one of them. */
const DIALLED_AS = new Map([
  ["0.0.0.0", "127.0.0.1"],
  ["::", "localhost"],
]);

export interface Address {
  /** A name or an IP address, without brackets. */
  readonly host: string;
  /** What `host` stands for. This machine need not have all of them. */
  readonly ips: readonly string[];
  readonly port: number;
}

/** Reads `HOST:PORT`, `[IPV6]:PORT`, `HOST` or `:PORT`. */
export async function resolveAddress(hostPort: string): Promise<Address> {
  const parts = HOST_PORT.exec(hostPort)?.groups;
  const port = Number(parts?.port ?? DEFAULT_PORT);
  // The resolver would take a bare number, which was meant as a port, for an IPv4 address.
  if (!parts || /^\d*$/.test(hostPort) || port > 65535 || (parts.ipv6 && !isIPv6(parts.ipv6))) {
    throw new SetupError(
      `--host-port ${JSON.stringify(hostPort)} is not an address. ` +
        "Write HOST:PORT, [IPV6]:PORT, HOST or :PORT, with a port from 0 to 65535.",
    );
  }
  const host = (parts.ipv6 ?? parts.name ?? "localhost").toLowerCase();
  return { host, ips: await ipsOf(host), port };
}

async function ipsOf(host: string): Promise<string[]> {
  // Clients disagree on which family "localhost" means.
  if (host === "localhost") return ["127.0.0.1", "::1"];
  if (isIP(host)) return [host];
  const { lookup } = await import("node:dns/promises");
  try {
    return [...new Set((await lookup(host, { all: true })).map(({ address }) => address))];
  } catch (error) {
    throw new SetupError(
      `Cannot find the host ${host} (${messageOf(error)}). Give --host-port an address of this machine.`,
    );
  }
}

export function isLoopback(ip: string): boolean {
  return LOOPBACK.check(ip, ip.includes(":") ? "ipv6" : "ipv4");
}

export function joinHostPort(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The `HOST:PORT` at which a client on this machine reaches a server that listens on `host`. */
export function dialAddress(host: string, port: number): string {
  return joinHostPort(DIALLED_AS.get(host) ?? host, port);
}
