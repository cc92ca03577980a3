import { CircleAlert, CircleCheck } from "lucide-preact";
import type { VNode } from "preact";
import { Store, useStore } from "../lib/store.js";

interface Toast {
  readonly message: string;
  readonly tone: "done" | "error";
}

const SHOWN_MS = { done: 3500, error: 10_000 };
const toasts = new Store<readonly Toast[]>([]);

export function toast(message: string, tone: Toast["tone"] = "done"): void {
  const added = { message, tone };
  toasts.set([...toasts.value.slice(-2), added]);
  setTimeout(() => toasts.set(toasts.value.filter((other) => other !== added)), SHOWN_MS[tone]);
}

export function Toasts(): VNode {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map((item) => (
        <p key={item} class={`toast ${item.tone}`}>
          {item.tone === "done" ? <CircleCheck aria-hidden /> : <CircleAlert aria-hidden />}
          {item.message}
        </p>
      ))}
    </div>
  );
}
