/** Where Google's tools look for a project. Without one, some clients ask a metadata address for it. */
const PROJECT_VARIABLES = [
  "DATASTORE_PROJECT_ID",
  "DATASTORE_DATASET",
  "GOOGLE_CLOUD_PROJECT",
  "GCLOUD_PROJECT",
  "CLOUDSDK_CORE_PROJECT",
];
export const DEFAULT_PROJECT = "demo";

/** The project that the environment names. */
export function namedProject(): string | undefined {
  return PROJECT_VARIABLES.map((name) => process.env[name]).find(Boolean);
}

/** The first project that is named: by the caller, by the environment, or by the server that is meant. */
export function projectOf(given: string | undefined, ofServer?: string): string {
  return given ?? namedProject() ?? ofServer ?? DEFAULT_PROJECT;
}
