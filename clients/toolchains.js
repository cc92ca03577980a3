// Python, Go and Java: how each one's dependencies are fetched, its code is linted and its tests are run.
// A command is an array, the program first, and runs in the language's folder.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));

/** Holds every download. Git, ESLint and Prettier all skip node_modules. */
export const CACHE = join(HERE, "../node_modules/.cache/kindred-clients");

const VENV = join(CACHE, "venv");
const venvPython = [join(VENV, "bin/python"), "-m"];
const pythonSources = ["--config", "pyproject.toml", "..", "../../examples"];
const maven = ["mvn", "--batch-mode", "--no-transfer-progress", `-Dmaven.repo.local=${join(CACHE, "maven")}`];

export const python = {
  folder: join(HERE, "python"),
  needs: "Python 3.11 or newer, with its venv module",
  probe: ["python3", "-c", "import sys, ensurepip; assert sys.version_info >= (3, 11), sys.version"],
  fetch: [
    ["python3", "-m", "venv", VENV],
    [...venvPython, "pip", "install", "--quiet", "--requirement", "requirements.txt"],
  ],
  lint: [
    [...venvPython, "ruff", "check", ...pythonSources],
    [...venvPython, "ruff", "format", "--diff", ...pythonSources],
  ],
  test: (selection) => [...venvPython, "pytest", selection],
  passed: /\d+ passed/,
};

export const go = {
  folder: join(HERE, "go"),
  env: { GOMODCACHE: join(CACHE, "go"), GOFLAGS: "-modcacherw -trimpath -buildvcs=false" },
  needs: "Go 1.26 or newer",
  // Fails when the toolchain is older than go.mod asks.
  probe: ["go", "list", "-m"],
  fetch: [["go", "mod", "download"]],
  lint: [
    ["gofmt", "-d", "."],
    ["go", "vet", "./..."],
  ],
  test: (selection) => ["go", "test", "-count=1", "-v", selection],
  passed: /^--- PASS/m,
};

export const java = {
  folder: join(HERE, "java"),
  needs: "JDK 17 or newer and Maven 3.8 or newer",
  probe: ["mvn", "--version"],
  fetch: [[...maven, "--quiet", "test-compile"]],
  lint: [[...maven, "--quiet", "spotless:check"]],
  test: (selection) => [...maven, "test", `-Dtest=${selection}`],
  passed: /Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: 0$/m,
};

/** Runs a command to its end. If it fails, throws an error with the summary and all that it printed. */
export function run({ folder, env }, [program, ...args], summary = `${program} ${args.join(" ")} failed.`) {
  const result = spawnSync(program, args, { cwd: folder, env: { ...process.env, ...env }, encoding: "utf8" });
  if (result.status !== 0) throw new Error(`${summary}\n${result.error?.message ?? result.stdout + result.stderr}`);
}

/** Checks that the toolchain is installed, then fetches the pinned dependencies. Quick once they are there. */
export function prepare(toolchain) {
  run(toolchain, toolchain.probe, `The client tests need ${toolchain.needs} on the PATH.`);
  for (const command of toolchain.fetch) run(toolchain, command);
}
