import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Store, useStore } from "../lib/store.js";
import { Button } from "./button.js";

interface Props {
  readonly title: string;
  readonly isWide?: boolean;
  readonly onClose: () => void;
  /** Buttons besides the one that closes it. */
  readonly actions?: ComponentChildren;
  /** Called when a button of the type `submit` is pressed, or Enter in a field. */
  readonly onSubmit?: () => void;
  readonly children: ComponentChildren;
}

/** It is modal for as long as it is rendered. The browser keeps the focus inside, and gives it back afterwards. */
export function Dialog({ title, isWide, onClose, actions, onSubmit, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    return () => element.close();
  }, []);
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit?.();
  };
  return (
    <dialog
      ref={dialog}
      class={isWide ? "wide" : undefined}
      aria-labelledby={titleId}
      onCancel={onClose}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <form onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        <div class="stack">{children}</div>
        <div class="dialog-actions">
          <Button onClick={onClose}>{actions ? "Cancel" : "Close"}</Button>
          {actions}
        </div>
      </form>
    </dialog>
  );
}

interface Question {
  readonly title: string;
  readonly body: ComponentChildren;
  /** The label of the button that goes ahead. */
  readonly verb: string;
}

const pending = new Store<(Question & { answer: (yes: boolean) => void }) | undefined>(undefined);

/** Asks before something that cannot be undone. The focus starts on Cancel. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise<boolean>((answer) => pending.set({ ...question, answer })).finally(() => pending.set(undefined));
}

export function Confirmations(): VNode | null {
  const question = useStore(pending);
  if (!question) return null;
  const { title, body, verb, answer } = question;
  const goAhead = (
    <Button tone="danger" onClick={() => answer(true)}>
      {verb}
    </Button>
  );
  return (
    <Dialog title={title} onClose={() => answer(false)} actions={goAhead}>
      {body}
    </Dialog>
  );
}
