// An export as JSON Lines: one file of entities, and one apart for task queues.
import type { Call } from "../../protocol/call.js";
import type { EntitiesPage } from "../../protocol/transfer.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import { OWN_FOLDER, type Part } from "../manifest.js";
import { entityLine } from "../text/json-lines.js";
import type { Draft, DraftFile } from "./draft.js";
import { convertEach, type Writer } from "./writer.js";

const ENTITIES_FILE = "entities.jsonl";
const TASKS_FILE = `${OWN_FOLDER}/tasks.ndjson`;

export class LinesWriter implements Writer {
  readonly #parts = new Map<string, { readonly file: DraftFile; entities: number }>();

  constructor(
    private readonly draft: Draft,
    private readonly call: Call,
  ) {}

  async write({ namespace, entities }: EntitiesPage): Promise<void> {
    const part = await this.#part(namespace === TASK_NAMESPACE ? TASKS_FILE : ENTITIES_FILE);
    await part.file.append((await convertEach(entities, entityLine, this.call)).join(""));
    part.entities += entities.length;
  }

  async finish(): Promise<Part[]> {
    await this.#part(ENTITIES_FILE);
    for (const { file } of this.#parts.values()) await file.close();
    return [...this.#parts]
      .sort(([a]) => (a === ENTITIES_FILE ? -1 : 1))
      .map(([path, { entities }]) => ({ path, entities }));
  }

  async #part(path: string): Promise<{ file: DraftFile; entities: number }> {
    if (!this.#parts.has(path)) this.#parts.set(path, { file: await this.draft.create(path), entities: 0 });
    return this.#parts.get(path)!;
  }
}
