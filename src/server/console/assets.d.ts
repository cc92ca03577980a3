// The type of `#console-assets`, which scripts/build-console.js writes.

export interface Asset {
  readonly contentType: string;
  readonly base64: string;
}

/** By their names below /console/. All but index.html have a hash of their content in the name. */
export const assets: ReadonlyMap<string, Asset>;
