import { SetupError } from "./status.js";

/** Waits for the import of an optional peer dependency. If it is missing, the `SetupError` says what to install. */
export async function loadPeer<Module>(name: string, purpose: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.endsWith("MODULE_NOT_FOUND")) throw error;
    throw new SetupError(`${purpose} needs the package ${name}. Run: npm install ${name}`, { cause: error });
  }
}
