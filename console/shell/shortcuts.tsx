import { Keyboard } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useShortcut } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";

const SHORTCUTS = [
  ["1 – 5", "Go to a page"],
  ["r", "Read again"],
  ["/", "Find a kind"],
  ["f", "Add a filter"],
  ["g", "Write GQL"],
  ["n", "New entity"],
  ["↑ ↓", "Move among kinds or rows"],
  ["x", "Select the row"],
  ["[ ]", "Previous and next page"],
  ["Ctrl Enter", "Run the query, or save the entity"],
  ["Esc", "Close the entity"],
] as const;

export function ShortcutsButton(): VNode {
  const [isOpen, setOpen] = useState(false);
  useShortcut("?", () => setOpen(true));
  return (
    <>
      <span class="wide-only">
        <Button icon={Keyboard} label="Keyboard shortcuts" onClick={() => setOpen(true)} />
      </span>
      {isOpen && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <dl class="shortcuts">
            {SHORTCUTS.map(([keys, action]) => (
              <div key={keys}>
                <dt>{action}</dt>
                <dd>{keys.split(" ").map((key) => (key === "–" ? key : <kbd>{key}</kbd>))}</dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}
