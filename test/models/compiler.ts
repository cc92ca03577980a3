// Compiles programs that use the package, as a user's strict project would.
import { resolve } from "node:path";
import ts from "typescript";

const EXPECTATION = /^\s*\/\/ @ts-expect-error:? ?(.*)$/;

/**
 * Takes sources by name, and gives the complaints about each. A line after `// @ts-expect-error: SENTENCE` has to be
 * refused with a message that holds the sentence.
 */
export function compile(sources) {
  const { options } = ts.getParsedCommandLineOfConfigFile("tsconfig.json", {}, ts.sys);
  const pathOf = (name) => resolve("test", `${name.replace(/\W/g, "-")}.sample.ts`);
  const texts = new Map(
    Object.entries(sources).map(([name, text]) => [pathOf(name), text.replaceAll("@ts-expect-error", "refused")]),
  );
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (path) => texts.get(resolve(path)) ?? readFile(path);
  const program = ts.createProgram([...texts.keys()], options, host);

  return Object.fromEntries(
    Object.entries(sources).map(([name, text]) => {
      const file = program.getSourceFile(pathOf(name));
      const lines = text.split("\n");
      const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
        (error) => ({
          line: file.getLineAndCharacterOfPosition(error.start).line,
          message: ts.flattenDiagnosticMessageText(error.messageText, " ").replaceAll('\\"', '"'),
        }),
      );
      const complaints = lines.flatMap((line, i) => {
        const messages = errors.filter((error) => error.line === i).map(({ message }) => message);
        const sentence = EXPECTATION.exec(lines[i - 1] ?? "")?.[1];
        const isAsExpected =
          sentence === undefined ? messages.length === 0 : messages.some((x) => x.includes(sentence));
        return isAsExpected ? [] : `${line.trim()}\n  ${messages.join("\n  ") || "compiles"}`;
      });
      return [name, complaints];
    }),
  );
}
