/** The variables that `gcloud beta emulators datastore env-init` prints. Without a project, those that name it are left out. */
export function emulatorEnv(hostPort: string, project?: string, tls = false): Record<string, string> {
  return {
    ...(project && { DATASTORE_DATASET: project }),
    DATASTORE_EMULATOR_HOST: hostPort,
    DATASTORE_EMULATOR_HOST_PATH: `${hostPort}/datastore`,
    DATASTORE_HOST: `${tls ? "https" : "http"}://${hostPort}`,
    ...(project && { DATASTORE_PROJECT_ID: project }),
  };
}
