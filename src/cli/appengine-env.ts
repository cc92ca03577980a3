// The variables that point App Engine's libraries at a server.
//
// Two of them, API_HOST and API_PORT, are names that other apps use for themselves. And Python's library stops at the
// sight of DATASTORE_PROJECT_ID, which Google's other clients read. So by default they are added where they disturb
// nothing, and take precedence only for an app that is known to be App Engine's.
import { isOwnTicket, readTicket, writeTicket } from "../server/appengine/ticket.js";
import type { Env } from "./env-file.js";
import { hasAppEngineSdk } from "./python-sdk.js";

const TICKET = "HTTP_X_APPENGINE_API_TICKET";
/** As App Engine's development server has it. */
const PARTITION = "dev";
const APP_HOST = "localhost";

export interface AppEngineTarget {
  /** The server's. */
  readonly url: string;
  readonly project: string;
  /** Names the request that calls belong to if no front end gives them a ticket. */
  readonly request: string;
  /** What `--appengine` or `--no-appengine` said. */
  readonly wanted: boolean | undefined;
  /** The program that will run, if it is known. */
  readonly command?: string;
}

/** To be laid over the server's own variables. An empty value takes one away. */
export function appEngineEnv({ url, project, request, wanted, command }: AppEngineTarget): Env {
  const isApp = wanted ?? hasAppEngineSdk(command);
  if (wanted === false || (!isApp && hasOwnApiAddress())) return {};
  const { hostname, port } = new URL(url);
  const app = appIdOf(project);
  const ticket = { token: process.env.KINDRED_TOKEN?.trim(), project: projectOfApp(app), id: request };
  return {
    ...variables(hostname.replace(/[[\]]/g, ""), port || "80", app, writeTicket(ticket)),
    // Without a host, Python's library logs a warning for every task.
    ...(isApp && { DATASTORE_PROJECT_ID: "", HTTP_HOST: process.env.HTTP_HOST ?? APP_HOST }),
  };
}

/** GAE_APPLICATION is not among them: many apps take it to mean that they run in production. */
function variables(host: string, port: string, app: string, ticket: string): Env {
  return {
    API_HOST: host,
    API_PORT: port,
    APPLICATION_ID: app,
    DEFAULT_VERSION_HOSTNAME: APP_HOST,
    // Go's library makes its app id of these two, and without them asks a metadata host.
    GAE_LONG_APP_ID: projectOfApp(app),
    GAE_PARTITION: app.includes("~") ? app.slice(0, app.lastIndexOf("~")) : PARTITION,
    [TICKET]: ticket,
    LOG_TO_LOGSERVICE: "0",
  };
}

/** Those that `appEngineEnv` may have set in this environment. */
export function appEngineVariables(): string[] {
  const names = hasOwnApiAddress() ? [] : Object.keys(variables("", "", "", ""));
  if (names.length > 0 && process.env.HTTP_HOST === APP_HOST) names.push("HTTP_HOST");
  return names.filter((name) => name !== "APPLICATION_ID" || ownApplicationId() === undefined);
}

/** What App Engine's runtime tells an app that it serves. */
export function runtimeEnv(project: string, port: number): Env {
  return {
    PORT: String(port),
    GAE_APPLICATION: appIdOf(project),
    GAE_ENV: "localdev",
    GAE_SERVICE: "default",
    GAE_VERSION: "1",
    GAE_DEPLOYMENT_ID: "1",
    GAE_INSTANCE: "0",
  };
}

/** The user's choice, which may have the prefix that the app's stored keys were made with. */
export const appIdOf = (project: string): string =>
  ownApplicationId() || process.env.GAE_APPLICATION || `${PARTITION}~${project}`;

export const projectOfApp = (app: string): string => app.slice(app.lastIndexOf("~") + 1);

/** Whether the user has set them, and not an earlier `env-init` or `exec`. */
function hasOwnApiAddress(): boolean {
  const { API_HOST, API_PORT, [TICKET]: ticket = "" } = process.env;
  return Boolean(API_HOST ?? API_PORT) && !isOwnTicket(ticket);
}

function ownApplicationId(): string | undefined {
  const { APPLICATION_ID, [TICKET]: ticket = "" } = process.env;
  return APPLICATION_ID === `${PARTITION}~${readTicket(ticket).project}` ? undefined : APPLICATION_ID;
}
