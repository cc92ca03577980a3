/** The text of a source file. The build and Vitest both provide it. */
declare module "*?raw" {
  const text: string;
  export default text;
}
