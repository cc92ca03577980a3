// The field for a simple value, with what helps to read and fill it.
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { linkToEntity } from "../data/view.js";
import { attempt } from "../lib/attempt.js";
import type { Partition } from "../lib/datastore.js";
import { counted, formatBytes } from "../lib/format.js";
import { Code } from "../ui/code.js";
import { Select, Time } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { base64Length, fromBase64, indentJson, toBase64 } from "../values/bytes.js";
import { BytesView } from "../values/bytes-view.js";
import { SCALARS, type ScalarType } from "../values/scalars.js";
import { readOwnText, type Draft } from "./draft.js";
import { escaped, exactText, rawText } from "./exact-text.js";

/** A browser takes seconds to lay out a megabyte in a field, so longer text goes into one only on request. */
const MAX_EAGER_LENGTH = 20_000;
const MAX_FILE_BYTES = 2 ** 20;

interface Props {
  readonly draft: Draft;
  readonly home: Partition;
  readonly onChange: (draft: Draft) => void;
}

export function ValueField({ path, ...props }: Props & { path: string }): VNode {
  const { draft, onChange } = props;
  const label = `Value of ${path}`;
  switch (draft.type) {
    case "null":
      return <span class="value type-null">null</span>;
    case "boolean": {
      const choices = ["true", "false"].map((choice) => [choice, choice] as const);
      return (
        <Select label={label} choices={choices} value={draft.text} onChange={(text) => onChange({ ...draft, text })} />
      );
    }
    case "string":
      return <StringField {...props} label={label} />;
    case "blob":
      return <BlobField {...props} label={label} />;
    default:
      return <TextField {...props} label={label} example={SCALARS[draft.type as ScalarType].example} />;
  }
}

const Tag = ({
  onClick,
  children,
  isOn,
}: {
  onClick: () => void;
  children: ComponentChildren;
  isOn?: boolean;
}): VNode => (
  <button type="button" class="tag" aria-pressed={isOn} onClick={onClick}>
    {children}
  </button>
);

export function TextField({
  draft,
  label,
  example,
  home,
  onChange,
}: Props & { label: string; example?: string }): VNode {
  const { value, fault } = useMemo(
    () => attempt(() => readOwnText(draft, home)),
    [draft.text, draft.type, draft.isEscaped],
  );
  const key = value?.keyValue;
  return (
    <>
      <textarea
        aria-label={label}
        aria-invalid={fault !== undefined}
        placeholder={example}
        rows={Math.min(draft.text.split("\n", 8).length + Math.floor(draft.text.length / 80), 8)}
        spellcheck={false}
        autocapitalize="off"
        value={draft.text}
        onInput={(event) => onChange({ ...draft, text: event.currentTarget.value })}
        onKeyDown={(event) => event.key === "Enter" && draft.type !== "string" && event.preventDefault()}
      />
      {key?.path && (
        <a class="tag" href={linkToEntity(key)}>
          open
        </a>
      )}
      {value?.timestampValue && (
        <span class="hint">
          <Time at={value.timestampValue} />
        </span>
      )}
    </>
  );
}

function StringField(props: Props & { label: string }): VNode {
  const { draft, onChange } = props;
  const { text, isEscaped } = draft;
  const [isEditing, setEditing] = useState(text.length <= MAX_EAGER_LENGTH);
  const [showsJson, setShowsJson] = useState(false);
  const raw = useMemo(() => attempt(() => rawText(draft)).value, [text, isEscaped]);
  const json = useMemo(() => indentJson(raw ?? ""), [raw]);

  const toggleEscapes = (): void => {
    const next = raw === undefined ? undefined : isEscaped ? exactText(raw, "area") : escaped(raw);
    if (next && next.isEscaped !== isEscaped) onChange({ ...draft, ...next });
    else toast("This text has characters that can be edited only as escapes.", "error");
  };
  return (
    <>
      {isEditing ? (
        <TextField {...props} example="empty string" />
      ) : (
        <>
          <p class="excerpt">{text.slice(0, 300)}…</p>
          <Tag onClick={() => setEditing(true)}>edit all {counted(text.length, "character")}</Tag>
        </>
      )}
      {(isEscaped || /[\\\t\n]/.test(text)) && (
        <Tag isOn={isEscaped} onClick={toggleEscapes}>
          escapes
        </Tag>
      )}
      {json && (
        <Tag isOn={showsJson} onClick={() => setShowsJson(!showsJson)}>
          show as JSON
        </Tag>
      )}
      {raw !== raw?.trim() && <span class="hint">begins or ends with white space</span>}
      {json && showsJson && <Code code={json} name="JSON" />}
    </>
  );
}

function BlobField(props: Props & { label: string }): VNode {
  const { draft, home, onChange } = props;
  const [isEditing, setEditing] = useState(draft.text === "");
  const chooser = useRef<HTMLInputElement>(null);
  const base64 = useMemo(() => attempt(() => readOwnText(draft, home)).value?.blobValue, [draft.text]);

  const download = (): void => {
    const href = URL.createObjectURL(new Blob([fromBase64(base64!)], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: draft.name?.text ?? "blob" }).click();
    URL.revokeObjectURL(href);
  };
  const upload = async (file: File | undefined): Promise<void> => {
    if (!file) return;
    if (file.size > MAX_FILE_BYTES)
      return toast(`The file has ${formatBytes(file.size)}; an entity holds 1 MiB.`, "error");
    onChange({ ...draft, text: toBase64(new Uint8Array(await file.arrayBuffer())) });
  };
  return (
    <>
      {isEditing && <TextField {...props} example="Base64" />}
      {base64 && <BytesView base64={base64} />}
      <span class="hint">{formatBytes(base64Length(base64 ?? ""))}</span>
      <Tag isOn={isEditing} onClick={() => setEditing(!isEditing)}>
        Base64
      </Tag>
      {base64 && <Tag onClick={download}>download</Tag>}
      <Tag onClick={() => chooser.current!.click()}>upload</Tag>
      <input ref={chooser} type="file" hidden onChange={(event) => void upload(event.currentTarget.files?.[0])} />
    </>
  );
}
