import { Play } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { refresh } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { isSubmitChord } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { quoteName } from "../values/key-text.js";
import { linkToQuery, type View } from "./view.js";

export function GqlForm({ view: { gql, kind } }: { view: View }): VNode {
  const initial = gql ?? (kind === undefined ? "SELECT *" : `SELECT * FROM ${quoteName(kind)}`);
  const [text, setText] = useState(initial);
  const area = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => setText(initial), [initial]);
  useLayoutEffect(() => {
    if (gql !== undefined) return;
    area.current!.focus();
    area.current!.setSelectionRange(initial.length, initial.length);
  }, []);

  const run = (event: Event): void => {
    event.preventDefault();
    if (text === gql) refresh();
    navigate(linkToQuery({ gql: text }));
  };
  return (
    <form class="query-form gql-form" onSubmit={run}>
      <textarea
        ref={area}
        id="gql"
        aria-label="GQL query"
        rows={Math.min(Math.max(text.split("\n").length, 2), 10)}
        spellcheck={false}
        autocapitalize="off"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => isSubmitChord(event) && run(event)}
      />
      <Button icon={Play} tone="primary" type="submit" title="Ctrl+Enter">
        Run
      </Button>
    </form>
  );
}
