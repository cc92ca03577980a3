// Works out which server and project a command means.
import { existsSync, readFileSync } from "node:fs";
import { messageOf, SetupError } from "../../protocol/status.js";
import { DEFAULT_PORT } from "../../server/options.js";
import { type Env, lastStartFile } from "../env-file.js";
import { readEnv } from "../find-server.js";
import { projectOf } from "../project.js";
import type { RemoteFlags } from "./flags.js";

const DEFAULT_HOST = "localhost";
const ADDRESS = /^(?:(?<scheme>https?):\/\/)?(?<host>\[[^\]]+\]|[\w.-]+)?(?::(?<port>\d+))?\/?$/;

export interface Target {
  readonly url: URL;
  /** For messages: the address, and where it came from. */
  readonly name: string;
  readonly project: string;
  readonly token: string | undefined;
  readonly ca: Buffer | undefined;
}

export function findTarget({ hostPort, project, caFile }: RemoteFlags): Target {
  const { env } = process;
  const last = hostPort || env.DATASTORE_EMULATOR_HOST ? {} : lastStart();
  const [address, origin] = hostPort
    ? [hostPort, "--host-port"]
    : env.DATASTORE_EMULATOR_HOST
      ? [env.DATASTORE_EMULATOR_HOST, "DATASTORE_EMULATOR_HOST"]
      : last.DATASTORE_EMULATOR_HOST
        ? [last.DATASTORE_EMULATOR_HOST, "the last start in this folder"]
        : [DEFAULT_HOST, "the default"];
  const saysTls = caFile !== undefined || [env.DATASTORE_HOST, last.DATASTORE_HOST].includes(`https://${address}`);
  const url = urlOf(address, saysTls, origin);
  return {
    url,
    name: `${url.origin} (${origin})`,
    project: projectOf(project, last.DATASTORE_PROJECT_ID),
    token: tokenOf(env.KINDRED_TOKEN),
    ca: caFile === undefined ? undefined : readCa(caFile),
  };
}

function lastStart(): Env {
  let file: string;
  try {
    file = lastStartFile();
  } catch {
    // Nor could a server have left its address there.
    return {};
  }
  return existsSync(file) ? readEnv(file) : {};
}

function urlOf(address: string, saysTls: boolean, origin: string): URL {
  const parts = ADDRESS.exec(address)?.groups;
  const { scheme, host = DEFAULT_HOST, port } = parts ?? {};
  const defaultPort = scheme ? "" : DEFAULT_PORT;
  const url = `${saysTls ? "https" : (scheme ?? "http")}://${host}:${port ?? defaultPort}`;
  // A URL would take a bare number, which was meant as a port, for an IPv4 address.
  if (!parts || /^\d+$/.test(host) || !URL.canParse(url)) {
    throw new SetupError(`${JSON.stringify(address)} (${origin}) is not an address. Write HOST:PORT.`);
  }
  return new URL(url);
}

function tokenOf(variable = ""): string | undefined {
  const token = variable.trim();
  if (/[^!-~]/.test(token)) throw new SetupError("KINDRED_TOKEN must be one token, in printable ASCII without spaces.");
  return token || undefined;
}

function readCa(path: string): Buffer {
  try {
    const pem = readFileSync(path);
    if (!pem.includes("-----BEGIN CERTIFICATE-----")) throw new Error("it holds no PEM certificate");
    return pem;
  } catch (error) {
    throw new SetupError(`Cannot read --ca-file ${path}: ${messageOf(error)}`);
  }
}
