// The token file: on each line a token, and after it `read-only`, `projects=A,B`, both or neither.
import { createHash, timingSafeEqual } from "node:crypto";
import { Database } from "../data/partition.js";
import { SetupError } from "../protocol/status.js";
import { readSetupFile } from "./setup-file.js";

/** What a token may do. */
export interface Grant {
  readonly readOnly: boolean;
  /** Without a list, every project. */
  readonly projects: ReadonlySet<string> | undefined;
}

const PROJECTS = "projects=";

/** Digests all have one length, so comparing them takes the same time whatever was sent. */
const digestOf = (token: string): Buffer => createHash("sha256").update(token).digest();

/** Skips blank lines and `#` comments. Throws a `SetupError`, which never quotes the file. */
export function readTokens(path: string): (token: string) => Grant | undefined {
  const known: { digest: Buffer; limits: string; grant: Grant }[] = [];
  for (const [index, line] of readSetupFile("--token-file", path).split("\n").entries()) {
    const [token = "", ...words] = line.trim().split(/[ \t]+/);
    if (token === "" || token.startsWith("#")) continue;
    const mistake = (what: string): SetupError => new SetupError(`Line ${index + 1} of --token-file ${path} ${what}`);
    const grant = grantOf(words);
    if (/[^!-~]/.test(token) || isLimit(token) || !grant) {
      throw mistake(
        "is not a token. Use printable ASCII without spaces. After it may come read-only, and projects=ID,ID.",
      );
    }
    const [digest, limits] = [digestOf(token), words.join(" ")];
    if (known.some((other) => other.digest.equals(digest) && other.limits !== limits)) {
      throw mistake("repeats an earlier token with other limits. Keep one of the lines.");
    }
    known.push({ digest, limits, grant });
  }
  if (known.length === 0) throw new SetupError(`--token-file ${path} holds no token. Write one token a line.`);

  return (token) => {
    const sent = digestOf(token);
    let found: Grant | undefined;
    for (const { digest, grant } of known) if (timingSafeEqual(digest, sent)) found = grant;
    return found;
  };
}

/** A limit that has slipped onto a line of its own must not become a token that anyone can guess. */
const isLimit = (word: string): boolean => word === "read-only" || word.startsWith(PROJECTS);

/** Nothing if a word is not understood. */
function grantOf(words: readonly string[]): Grant | undefined {
  const lists = words.filter((word) => word.startsWith(PROJECTS));
  const projects = lists[0]?.slice(PROJECTS.length).split(",");
  if (!words.every(isLimit) || lists.length > 1 || projects?.every(isProjectId) === false) return undefined;
  return { readOnly: words.includes("read-only"), projects: projects && new Set(projects) };
}

function isProjectId(id: string): boolean {
  try {
    Database.of(id, "");
    return true;
  } catch {
    return false;
  }
}
