import type { VNode } from "preact";
import type { PatternList } from "../../src/trace/report.js";
import { get } from "../lib/http.js";
import { linkWith, usePlace } from "../lib/location.js";
import { useRequest } from "../lib/use-request.js";
import { Loaded } from "../ui/states.js";
import { PatternView } from "./pattern-view.js";

export function PatternsPage(): VNode {
  const { params } = usePlace();
  const requested = useRequest("patterns", (signal) => get<PatternList>("kindred/patterns", signal));
  const patterns = requested.data?.patterns ?? [];
  const shown = patterns.find(({ number }) => String(number) === params.get("pattern")) ?? patterns[0];
  return (
    <div class="patterns-page">
      <nav class="pattern-list" aria-label="Patterns">
        {patterns.map(({ number, title }) => (
          <a
            key={number}
            href={linkWith({ pattern: String(number), run: undefined })}
            aria-current={number === shown?.number}
          >
            <span class="ordinal">{number}</span> <span>{title}</span>
          </a>
        ))}
      </nav>
      <main class="page" key={shown?.number}>
        <Loaded from={requested}>{() => <PatternView pattern={shown!} />}</Loaded>
      </main>
    </div>
  );
}
