/** How many cells of a terminal the text takes. */
export const widthOf =
  // The command is bundled as CommonJS, where an import would take the whole ES module for its default export.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  (require("string-width") as typeof import("string-width")).default;
