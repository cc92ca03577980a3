// Where tasks may go: loopback, the task targets, and the hosts that are allowed by name.
import { lookup, type LookupAddress } from "node:dns";
import { BlockList, isIP, type LookupFunction } from "node:net";
import { quote } from "../../data/names.js";
import { SetupError } from "../../protocol/status.js";
import { TaskError } from "../errors.js";
import type { TaskOptions } from "../options.js";

const DEFAULT_SERVICE = "default";
/** Matches a URL's `hostname`, in which every way to write an IP address has become one. */
const LOOPBACK = /^(?:127(?:\.\d+){3}|\[::1\]|(?:[\w-]+\.)*localhost\.?)$/;
const ALLOWED_HOST = /^(?<wildcard>\*\.)?(?<host>[^\s:/?#@*\\]+|\[[\da-f:.]+\])(?::(?<port>\d+))?$/i;

const LOOPBACK_ADDRESSES: LookupAddress[] = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

/** Clouds hand out credentials at these. No name may lead to them. */
const FORBIDDEN = new BlockList();
FORBIDDEN.addSubnet("169.254.0.0", 16);
FORBIDDEN.addAddress("100.100.100.200");
FORBIDDEN.addSubnet("fe80::", 10, "ipv6");
FORBIDDEN.addSubnet("fd00:ec2::", 32, "ipv6");
FORBIDDEN.addAddress("fd20:ce::254", "ipv6");

export const isForbidden = ({ address, family }: LookupAddress): boolean =>
  FORBIDDEN.check(address, family === 6 ? "ipv6" : "ipv4");

const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === "https:" ? 443 : 80));

/** Resolves a path's `..`, which could otherwise lead out of a target's own path. */
function withinRoot(path: string): string {
  if (!/[.%]/.test(path)) return path;
  const { pathname, search } = new URL(`http://root${path}`);
  return pathname + search;
}

export class Targets {
  /** The port on which this process serves Datastore. */
  ownPort: number | undefined;
  readonly #services = new Map<string, URL>();
  readonly #allowed: ((url: URL) => boolean)[] = [];

  /** Throws a SetupError. */
  constructor({ taskTarget = [], taskAllowHost = [] }: TaskOptions) {
    for (const target of [taskTarget].flat()) this.#addTarget(target);
    for (const host of [taskAllowHost].flat()) this.#allow(host);
  }

  get isEmpty(): boolean {
    return this.#allowed.length === 0;
  }

  /** Whether there is any task target. */
  get hasServices(): boolean {
    return this.#services.size > 0;
  }

  /** The service whose target has this `HOST:PORT`; the default one, if several do. */
  serviceAt(host: string): string | undefined {
    const plain = (name = ""): string => name.toLowerCase().replace(/^localhost\b/, "127.0.0.1");
    return [DEFAULT_SERVICE, ...this.#services.keys()].find(
      (name) => this.#services.has(name) && plain(this.#services.get(name)?.host) === plain(host),
    );
  }

  /** Where a task's request goes. Throws a TaskError if that is nowhere, or is not allowed. */
  resolve(taskUrl: string, service = ""): URL {
    const url = new URL(taskUrl.startsWith("/") ? this.#baseOf(service, taskUrl) + withinRoot(taskUrl) : taskUrl);
    const isLoopback = LOOPBACK.test(url.hostname);
    if (isLoopback && portOf(url) === this.ownPort) {
      throw refused(`A task cannot be sent to ${url.host}, which is this Kindred server itself.`);
    }
    if (isLoopback || this.#allowed.some((allows) => allows(url))) return url;
    throw refused(
      `Tasks may not be sent to ${url.host}. They go only to loopback, a --task-target, or a --task-allow-host.`,
    );
  }

  /** As on App Engine, `version.service` falls back to the service, and an unknown service to the default one. */
  #baseOf(service: string, path: string): string {
    const labels = service.toLowerCase().split(".");
    const names = [...labels.map((_, i) => labels.slice(i).join(".")), DEFAULT_SERVICE];
    const base = names.map((name) => this.#services.get(name)).find(Boolean);
    if (base) return base.origin + base.pathname.replace(/\/$/, "");
    throw refused(
      `There is nowhere to send a task for ${quote(path)}. ` +
        `Start with --task-target ${service && `[${service}=]`}http://localhost:PORT, or give the task a full URL.`,
    );
  }

  #addTarget(target: string): void {
    const [, name = DEFAULT_SERVICE, address = ""] = /^(?:([\w.-]+)=)?(.*)$/s.exec(target)!;
    const service = name.toLowerCase();
    const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    if (!url || url.search || url.hash || url.username || url.password) {
      throw new SetupError(
        `--task-target ${JSON.stringify(target)} must be URL or SERVICE=URL, where the URL is like ` +
          "http://localhost:8080 and has no query or password.",
      );
    }
    if (this.#services.has(service)) throw new SetupError(`--task-target is given twice for the service ${service}.`);
    this.#services.set(service, url);
    this.#allowed.push(({ origin }) => origin === url.origin);
  }

  #allow(pattern: string): void {
    const { wildcard, host = "", port } = ALLOWED_HOST.exec(pattern)?.groups ?? {};
    if (!URL.canParse(`http://${host}:${port ?? ""}`) || (wildcard && isIP(host))) {
      throw new SetupError(`--task-allow-host ${JSON.stringify(pattern)} must be HOST, HOST:PORT or *.DOMAIN.`);
    }
    const { hostname } = new URL(`http://${host}`);
    this.#allowed.push(
      (url) =>
        (wildcard ? url.hostname.endsWith(`.${hostname}`) : url.hostname === hostname) &&
        (port === undefined || portOf(url) === Number(port)),
    );
  }
}

/** Gives a socket the addresses to connect to, so that what is judged is what is used. Requires `autoSelectFamily`. */
export const lookupTarget: LookupFunction = (hostname, options, done) => {
  // A resolver may answer otherwise for a name under `localhost`.
  if (LOOPBACK.test(hostname)) return done(null, LOOPBACK_ADDRESSES);
  lookup(hostname, { ...options, all: true }, (error, addresses) => {
    const forbidden = addresses?.find(isForbidden);
    done(
      error ?? (forbidden ? refused(`${hostname} leads to ${forbidden.address}, where no task may go.`) : null),
      addresses,
    );
  });
};

const refused = (message: string): TaskError => new TaskError("refusedTarget", message);
