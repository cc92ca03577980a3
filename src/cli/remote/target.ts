// Works out which server and project a command means.
import { existsSync } from "node:fs";
import { DEFAULT_HOST, parseAddress, parseToken, readCaFile } from "../../client/address.js";
import { projectOf } from "../../client/project.js";
import { type Env, lastStartFile } from "../env-file.js";
import { readEnv } from "../find-server.js";
import type { RemoteFlags } from "./flags.js";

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
  const url = parseAddress(address, saysTls, origin);
  return {
    url,
    name: `${url.origin} (${origin})`,
    project: projectOf(project, last.DATASTORE_PROJECT_ID),
    token: parseToken(env.KINDRED_TOKEN, "KINDRED_TOKEN"),
    ca: caFile === undefined ? undefined : readCaFile(caFile, "--ca-file"),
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
