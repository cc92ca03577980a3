// Makes one program of the TypeScript samples on a page. Each sample can use what the earlier ones declare, and all run
// inside `db.run` of a database that also answers for `port: 8081`. Their comments become assertions:
//
//   expression; // => VALUE        it gives this
//   statement; // throws STATUS    it throws this
//   // @ts-expect-error: SENTENCE  the next statement does not compile, and throws if it is run all the same
import ts from "typescript";

export function samplesIn(markdown) {
  return [...markdown.matchAll(/^```ts\n([^]*?)^```$/gm)].map(([, code]) => code);
}

export function programOf(samples) {
  const imports = new Set([
    'import { strict as sampleAssert } from "node:assert";',
    'import { testDatabase as sampleDatabase } from "kindred-datastore/testing";',
  ]);
  const bodies = samples.map((sample) => {
    const file = ts.createSourceFile("sample.ts", sample, ts.ScriptTarget.Latest, true);
    const edits = [];
    const visit = (node) => {
      const text = rewrite(node, sample, imports);
      if (text === undefined) ts.forEachChild(node, visit);
      else edits.push([node.getStart(), node.end, text]);
    };
    visit(file);
    return edits.reduceRight((code, [from, to, text]) => code.slice(0, from) + text + code.slice(to), sample);
  });
  const claims = samples.join("").match(/\/\/ (?:=>|throws [A-Z_]+$|@ts-expect-error)/gm)?.length ?? 0;
  const assertions = bodies.join("").match(/sampleAssert\./g)?.length ?? 0;
  if (assertions !== claims)
    throw new Error(`${claims - assertions} of the comments that state a result follow no statement.`);
  return [
    ...imports,
    "const sampleDb = await sampleDatabase({ listen: true });",
    `await sampleDb.run(async () => {${bodies.map((body) => `{\n${body}`).join("")}${"}".repeat(bodies.length)}});`,
    "await sampleDb.close();",
  ]
    .join("\n")
    .replaceAll("port: 8081", 'port: Number(sampleDb.hostPort!.split(":")[1])');
}

function rewrite(node, sample, imports) {
  if (ts.isImportDeclaration(node)) {
    const { importClause, moduleSpecifier } = node;
    const named = importClause?.namedBindings?.elements;
    if (!named || importClause.name || importClause.isTypeOnly) imports.add(node.getText());
    else for (const name of named) imports.add(`import { ${name.getText()} } from ${moduleSpecifier.getText()};`);
    return "";
  }
  if (node.kind === ts.SyntaxKind.ExportKeyword) return "";
  if (!ts.isExpressionStatement(node)) return undefined;
  const code = node.expression.getText();
  const [, value, status] =
    /^ \/\/ (?:=> (.*)|throws ([A-Z_]+)$)/m.exec(sample.slice(node.end).split("\n", 1)[0]) ?? [];
  if (value) return `sampleAssert.deepEqual([${code}] as unknown, [${value}]);`;
  if (status) return `await sampleAssert.rejects(async () => ${code}, { status: "${status}" });`;
  const isRefused = sample.slice(node.pos, node.getStart()).includes("@ts-expect-error");
  return isRefused ? `await sampleAssert.rejects(async () => ${code}, { name: "StatusError" });` : undefined;
}
