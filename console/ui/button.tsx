import { Check, Copy, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";
import { classes } from "../lib/format.js";
import { messageOf } from "../lib/http.js";
import { toast } from "./toasts.js";

interface Props extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "icon" | "onClick" | "class"> {
  readonly icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  readonly label?: string;
  readonly tone?: "primary" | "danger" | "quiet";
  /** While its promise is pending the button takes no clicks, and a rejection is shown. */
  readonly onClick?: () => unknown;
}

export function Button({ icon: Icon, label, tone, onClick, children, ...rest }: Props): VNode {
  const [isBusy, setBusy] = useState(false);
  const click = (): void => {
    const work = isBusy ? undefined : onClick?.();
    if (!(work instanceof Promise)) return;
    setBusy(true);
    void work.catch((error: unknown) => toast(messageOf(error), "error")).finally(() => setBusy(false));
  };
  return (
    <button
      type="button"
      class={classes("button", tone ?? (label && "quiet"), label && "icon-only")}
      aria-label={label}
      title={label}
      aria-busy={isBusy}
      onClick={click}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    if (!isSecureContext) throw new Error("The browser lets a page copy only over HTTPS or on localhost.");
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(setCopied, 1500, false);
  };
  return <Button icon={isCopied ? Check : Copy} label={isCopied ? "Copied" : label} onClick={copy} />;
}
