import type { Engine } from "../../engine/engine.js";
import type { Access } from "../access.js";
import type { Router } from "../router.js";
import type { Grant } from "../tokens.js";
import type { Attempt } from "./permissions.js";
import type { Traffic } from "./traffic.js";

/** What every request passes through, on any transport. */
export interface Gate {
  readonly router: Router;
  readonly access: Access;
  readonly traffic: Traffic;
  /** Rejects with PERMISSION_DENIED unless a limited token may do this with the method or route of that name. */
  readonly permit: (grant: Grant, name: string, attempt: Attempt) => Promise<void>;
}

/** The rules load when a limited token first calls. */
export function permitOn(engine: Engine): Gate["permit"] {
  let loading: Promise<typeof import("./permissions.js")> | undefined;
  return async (grant, name, attempt) =>
    (await (loading ??= import("./permissions.js"))).permit(grant, name, attempt, engine);
}
