import { DEFAULT_PROJECT } from "../server/env.js";

/** Where Google's tools look for a project. Without one, some clients ask a metadata address for it. */
const PROJECT_VARIABLES = [
  "DATASTORE_PROJECT_ID",
  "DATASTORE_DATASET",
  "GOOGLE_CLOUD_PROJECT",
  "GCLOUD_PROJECT",
  "CLOUDSDK_CORE_PROJECT",
];

/** The first project that is named: by the flag, by the environment, or by the server that is meant. */
export function projectOf(flag: string | undefined, ofServer?: string): string {
  return flag ?? PROJECT_VARIABLES.map((name) => process.env[name]).find(Boolean) ?? ofServer ?? DEFAULT_PROJECT;
}
