import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Entity, Weight } from "../../src/server/console/api.js";
import { linkToEntity } from "../data/view.js";
import { attempt } from "../lib/attempt.js";
import { commit, replace, type Partition, type Stored } from "../lib/datastore.js";
import { counted, formatBytes } from "../lib/format.js";
import { messageOf, post } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { isSubmitChord } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Facts, Switch, Time } from "../ui/parts.js";
import { Note } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { readKey } from "../values/key-text.js";
import { Conflict } from "./conflict.js";
import { draftsOf } from "./draft.js";
import { DraftList } from "./draft-list.js";
import { differences, edits, isOutdated, propertiesIn, setEdit, spell, type Edit } from "./edits.js";
import { writeProperties } from "./json-text.js";

const WEIGH_DELAY_MS = 250;
const FORMS = [
  [false, "Form"],
  [true, "JSON"],
] as const;

interface Props {
  readonly id: string;
  readonly edit: Edit;
  /** The entity as it was last read: null if there is none, and undefined if that is not known. */
  readonly stored: Stored | null | undefined;
  readonly partition: Partition;
}

export function EntityForm({ id, edit, stored, partition }: Props): VNode {
  const { base, keyText, content, isChanged } = edit;
  const [refusal, setRefusal] = useState<{ edit: Edit; message: string }>();
  const [isSaving, setSaving] = useState(false);
  const before = useMemo(() => spell(base?.entity.properties ?? {}, partition), [base]);
  const { value: entity, fault } = useMemo(
    () => attempt(() => ({ key: readKey(keyText, partition), properties: propertiesIn(content, partition) })),
    [keyText, content],
  );
  const weight = useRequest(entity ?? null, async (signal) => entity && weigh(entity, signal), {
    delayMs: isChanged ? WEIGH_DELAY_MS : 0,
  });
  const hasConflict = isOutdated(edit, stored);
  const canSave = entity !== undefined && (isChanged || !base) && !hasConflict && !isSaving;

  function change(changes: Partial<Edit>): void {
    const next = { ...edit, ...changes };
    const changed = attempt(() => differences(before, spell(propertiesIn(next.content, partition), partition)));
    setEdit(id, { ...next, isChanged: changed.value?.length !== 0 });
  }

  function showAsJson(isJson: boolean): void {
    if (!entity) return toast("Mend the fault first.", "error");
    change({ content: isJson ? writeProperties(entity.properties) : draftsOf(entity.properties, partition) });
  }

  async function save(): Promise<void> {
    if (!canSave) return;
    setSaving(true);
    try {
      const saving = base ? replace(partition, entity, base.version) : commit(partition, [{ insert: entity }]);
      const result = (await saving).mutationResults[0]!;
      if (result.conflictDetected) return toast("Nothing was saved.", "error");
      toast(base ? "Saved." : "Created.");
      // Typing may have gone on meanwhile.
      const latest = edits.value.get(id) ?? edit;
      setEdit(id, base && { ...latest, base: { ...base, ...result, entity }, isChanged: latest !== edit });
      if (!base) navigate(linkToEntity(result.key ?? entity.key), { replace: true });
    } catch (error) {
      setRefusal({ edit, message: messageOf(error) });
    } finally {
      setSaving(false);
    }
  }

  const trouble =
    fault ?? (refusal?.edit === edit ? refusal.message : weight.error ? messageOf(weight.error) : undefined);
  const { bytes, writes } = weight.data ?? weight.stale ?? {};
  return (
    <div class="entity-form" onKeyDown={(event) => isSubmitChord(event) && (event.preventDefault(), void save())}>
      <div class="entity-body stack">
        <div class="entity-summary">
          <Facts
            facts={{
              Size: bytes === undefined ? "–" : formatBytes(bytes),
              "Cost to insert": writes === undefined ? "–" : counted(writes, "write"),
              Updated: base?.updateTime && <Time at={base.updateTime} />,
              Created: base?.createTime && <Time at={base.createTime} />,
            }}
          />
          <Switch label="Edit as" choices={FORMS} value={typeof content === "string"} onChange={showAsJson} />
        </div>
        {!base && (
          <label class="field">
            Key
            <input
              class="mono"
              aria-label="Key"
              spellcheck={false}
              value={keyText}
              onInput={(event) => change({ keyText: event.currentTarget.value })}
            />
            <small>
              <code>KEY(Task)</code> gets an id, <code>KEY(Task, 'a')</code> has a name, and{" "}
              <code>KEY(List, 7, Task)</code> has a parent.
            </small>
          </label>
        )}
        {typeof content === "string" ? (
          <textarea
            class="json-editor"
            aria-label="Properties as JSON"
            spellcheck={false}
            value={content}
            onInput={(event) => change({ content: event.currentTarget.value })}
          />
        ) : (
          <DraftList drafts={content} home={partition} onChange={(drafts) => change({ content: drafts })} />
        )}
      </div>
      <div class="entity-footer stack">
        {hasConflict && (
          <Conflict id={id} edit={edit} mine={entity?.properties} stored={stored ?? null} home={partition} />
        )}
        {trouble && <Note tone="error">{trouble}</Note>}
        <div class="row">
          <span class="muted">{isChanged && "Not saved yet"}</span>
          <span class="spacer" />
          {base && (
            <Button tone="quiet" disabled={!isChanged} onClick={() => setEdit(id, undefined)}>
              Revert
            </Button>
          )}
          <Button tone="primary" title="Ctrl+Enter" aria-disabled={!canSave} onClick={save}>
            {base ? "Save" : "Create"}
          </Button>
        </div>
      </div>
    </div>
  );
}

const weigh = (entity: Entity, signal: AbortSignal): Promise<Weight> =>
  post("kindred/console/weigh", { entity }, signal);
