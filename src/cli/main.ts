// The commands. Every run loads their files, so each imports what is heavy inside its action.
import { KindredCommand } from "./command.js";
import { addCheck } from "./commands/check.js";
import { addEnvInit } from "./commands/env-init.js";
import { addEnvUnset } from "./commands/env-unset.js";
import { addExec } from "./commands/exec.js";
import { addExport } from "./commands/export.js";
import { addGcloud } from "./commands/gcloud.js";
import { addGql } from "./commands/gql.js";
import { addImport } from "./commands/import.js";
import { addIndexes } from "./commands/indexes.js";
import { addStart } from "./commands/start.js";
import { reportFailure } from "./output.js";
import { VERSION } from "./version.js";

const program = new KindredCommand("kindred")
  .description("Google Cloud Datastore that you run yourself: test emulator, development server and database.")
  .version(VERSION, "-v, --version", "print the version")
  .helpCommand("help [COMMAND]", "show a command's flags and examples")
  .enablePositionalOptions()
  .examples({
    "kindred start": "serve localhost:8081 from ./.kindred",
    'eval "$(kindred env-init)"': "point this shell's clients at it",
    "kindred exec -- npm test": "run tests against a fresh server",
  });

addStart(program);
addExec(program);
addEnvInit(program);
addEnvUnset(program);
addGql(program);
addImport(program);
addExport(program);
addIndexes(program);
addCheck(program);
addGcloud(program);

program.parseAsync().catch(reportFailure);
