import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ServerInfo } from "../../src/server/console/api.js";

export interface Session {
  readonly server: ServerInfo;
  /** The one that the URL names, or else the likeliest. */
  readonly project: string;
  /** Whether any project has an entity. */
  readonly hasData: boolean;
}

export const SessionContext = createContext<Session | undefined>(undefined);
export const useSession = (): Session => useContext(SessionContext)!;
