import { useLayoutEffect } from "preact/hooks";

const TYPING = "input:not([type=checkbox]), textarea, select";

/** Runs `action` when `key` is pressed alone, outside fields and dialogs. */
export function useShortcut(key: string, action: () => void): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.key !== key || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      if ((event.target as Element).closest(TYPING) || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      action();
    };
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  });
}

export const isSubmitChord = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && (event.ctrlKey || event.metaKey);

const UP_AND_DOWN = { ArrowUp: -1, ArrowDown: 1 };

/** Moves the focus among the elements in the handler's own that match `selector`. `steps` says how far each key goes. */
export function moveFocus(event: KeyboardEvent, selector: string, steps: Record<string, number> = UP_AND_DOWN): void {
  const items = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => (item.closest("th") ?? item).contains(event.target as Element));
  const step = steps[event.key];
  if (step === undefined) return;
  event.preventDefault();
  items[at + step]?.focus();
}
