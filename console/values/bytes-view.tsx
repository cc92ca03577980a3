import type { VNode } from "preact";
import { useRequest } from "../lib/use-request.js";
import { Code } from "../ui/code.js";
import { fromBase64, makeReadable } from "./bytes.js";

export function BytesView({ base64 }: { base64: string }): VNode | null {
  const { data, stale } = useRequest(base64, () => makeReadable(fromBase64(base64)));
  const readable = data ?? stale;
  if (!readable) return null;
  const { form, compression, text, isCut } = readable;
  return (
    <figure class="readable">
      <Code code={text} name="content" plain={form !== "JSON"} />
      <figcaption>
        {compression ? `${compression}-compressed ${form}` : form}
        {isCut && "; only the beginning is shown"}
      </figcaption>
    </figure>
  );
}
