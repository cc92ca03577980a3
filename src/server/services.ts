// All that the port serves. A service is a small table here; its code loads at its first request.
import type { Access } from "./access.js";
import { adminServices } from "./admin/service.js";
import { appEngineService } from "./appengine/service.js";
import { closeAll } from "./closing.js";
import { consoleService } from "./console/service.js";
import { controlService, type Controls } from "./control.js";
import { datastoreService } from "./datastore-service.js";
import { healthService } from "./health.js";
import type { Instance } from "./instance.js";
import { Readiness } from "./operations/readiness.js";
import { operationsService } from "./operations/service.js";
import type { Traffic } from "./operations/traffic.js";
import type { SettledOptions } from "./options.js";
import { Router } from "./router.js";
import { cloudTasksService } from "./tasks/service.js";
import { testingService } from "./testing.js";
import { tracesService } from "./traces/service.js";

export interface Services {
  readonly router: Router;
  /** Forgets what the services hold of the data. It follows every reset of the instance. */
  reset(): Promise<void>;
  /** It comes after the port has closed, and before the instance does. */
  close(): Promise<void>;
}

/** Throws a SetupError if the options cannot be met. */
export async function openServices(
  instance: Instance,
  access: Access,
  traffic: Traffic,
  controls: Controls,
  options: SettledOptions,
): Promise<Services> {
  const { engine } = instance;
  const appEngine = await appEngineService(instance, access, options);
  const admin = adminServices(instance, options);
  const readiness = new Readiness(engine.indexes.store, controls.stopping);
  const services = [
    datastoreService(instance.datastore),
    appEngine,
    cloudTasksService(instance.tasks),
    controlService(controls, options.log),
    testingService(engine, options),
    tracesService(instance.recorder, options),
    consoleService(instance, options),
    ...admin.services,
    operationsService(instance, traffic, readiness),
  ];
  return {
    router: new Router([...services, healthService(services, readiness)]),
    reset: () => appEngine.reset(),
    close: () => closeAll([admin, appEngine]),
  };
}
