// The requests for data that the console makes when it is opened. test/browser checks them against the real page.

export interface ViewRequest {
  /** Below /kindred/console/. */
  readonly path: string;
  /** Without one, it is a GET. */
  readonly body?: object;
}

export const PAGE_SIZE = 50;

/** The list of kinds comes first. The first page of a kind takes all of those requests, and one more. */
export function consoleViews(
  projectId: string,
  namespaceId: string,
  kind: string,
): Record<"kinds" | "firstPage", ViewRequest[]> {
  const names = (level: string, [project, namespace]: readonly string[], limit: number): ViewRequest => ({
    path: `${level}?project=${project}&database=&namespace=${namespace}&search=&limit=${limit}`,
  });
  const kinds = [
    { path: "server" },
    names("projects", ["", ""], 100),
    names("kinds", [projectId, namespaceId], 1),
    names("kinds", [projectId, namespaceId], 200),
  ];
  const request = {
    projectId,
    databaseId: "",
    partitionId: { projectId, databaseId: "", namespaceId },
    query: { kind: [{ name: kind }] },
    explainOptions: { analyze: true },
  };
  return { kinds, firstPage: [...kinds, { path: "page", body: { request, size: PAGE_SIZE, position: 0 } }] };
}
