import { InvalidArgumentError, Option } from "commander";
import { numberOption, parsePort, textOption } from "./parsers.js";

/** For a command that starts a server. */
export function memcacheOptions(): Option[] {
  return [
    textOption("--memcache <memory|URL>", "App Engine's memcache: memory (default), memcached://H:P or redis://H:P"),
    numberOption("--memcache-mib <MIB>", "the most room that it may take in memory (default: 64)"),
  ];
}

/** For a command that sets variables. */
export function appEngineEnvOptions(): Option[] {
  return [
    new Option("--appengine", "for App Engine's libraries: replace API_HOST and API_PORT, drop DATASTORE_PROJECT_ID"),
    new Option("--no-appengine", "set no variable for App Engine's libraries"),
  ];
}

export function frontEndOption(): Option {
  const description = "serve COMMAND, an App Engine app that listens on $PORT, at this port, and send it its tasks";
  return new Option("--front-end <[HOST:]PORT>", description).argParser((value: string) => {
    const [, host = "127.0.0.1", port] = /^(?:\[?([\w.:-]+?)\]?:)?:?(\d+)$/.exec(value) ?? [];
    if (port === undefined) throw new InvalidArgumentError("Write PORT or HOST:PORT.");
    return { host, port: parsePort(port) };
  });
}
