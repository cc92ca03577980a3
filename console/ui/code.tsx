import type { VNode } from "preact";
import { CopyButton } from "./button.js";

const MAX_COLOURED = 50_000;

/** Comments, strings, numbers and keywords: enough for the JSON, YAML, shell and short programs that are shown. */
const TOKENS =
  /((?<=^|\s)(?:\/\/|# ).*)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)|(\b\d[\d_.]*\b)|\b(async|await|const|else|export|false|for|from|function|if|import|let|new|null|of|return|throw|true|while)\b/gm;
const TOKEN_CLASSES = [undefined, "comment", "string", "number", "keyword"];

interface Props {
  readonly code: string;
  /** What it is, as in "Copy the YAML". */
  readonly name: string;
  readonly plain?: boolean;
}

export function Code({ code, name, plain }: Props): VNode {
  const parts = plain || code.length > MAX_COLOURED ? [code] : code.split(TOKENS);
  return (
    <div class="code">
      <pre tabIndex={0} role="group" aria-label={name}>
        {parts.map((part, i) => {
          const token = TOKEN_CLASSES[i % TOKEN_CLASSES.length];
          return part && token ? <span class={token}>{part}</span> : part;
        })}
      </pre>
      <CopyButton text={code} label={`Copy the ${name}`} />
    </div>
  );
}
