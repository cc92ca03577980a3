// Runs each language's usual linters on the client tests: `node clients/lint.js`.
import { go, java, prepare, python, run } from "./toolchains.js";

for (const [name, toolchain] of Object.entries({ python, go, java })) {
  try {
    prepare(toolchain);
    for (const command of toolchain.lint) run(toolchain, command);
    console.log(`${name}: clean`);
  } catch (error) {
    console.error(`${name}: ${error.message}`);
    process.exitCode = 1;
  }
}
