import { join } from "node:path";
import { CACHE } from "./toolchains.js";

/**
 * The variables that point Google's clients at one server and at nothing else. Without them the libraries look for
 * credentials at a metadata address, even in emulator mode. An undefined value removes the variable.
 */
export function loopbackEnvironment(hostPort) {
  return {
    DATASTORE_EMULATOR_HOST: hostPort,
    GOOGLE_CLOUD_PROJECT: "demo",
    DATASTORE_PROJECT_ID: "demo",
    DATASTORE_DATASET: "demo",
    METADATA_SERVER_DETECTION: "none",
    NO_GCE_CHECK: "true",
    GCE_METADATA_HOST: hostPort,
    GCE_METADATA_IP: hostPort,
    GOOGLE_APPLICATION_CREDENTIALS: undefined,
    // Java would find the credentials of `gcloud auth application-default login`, and refresh them at Google.
    CLOUDSDK_CONFIG: join(CACHE, "no-gcloud-config"),
    // Python sends even loopback traffic to a configured proxy.
    no_proxy: "127.0.0.1",
  };
}
