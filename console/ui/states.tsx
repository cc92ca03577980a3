// What stands in for content: nothing yet, nothing at all, or a failure.
import { CircleAlert, Info, RotateCw, TriangleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { messageOf, refresh } from "../lib/http.js";
import type { Requested } from "../lib/use-request.js";
import { Button } from "./button.js";

export function Loading(): VNode {
  return (
    <div class="loading" role="progressbar" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface EmptyProps {
  readonly icon: LucideIcon;
  readonly title: string;
  readonly children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon aria-hidden />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failure({ error, title = "That did not work" }: { error: unknown; title?: string }): VNode {
  return (
    <Empty icon={CircleAlert} title={title}>
      <p role="alert" class="failure">
        {messageOf(error)}
      </p>
      <Button icon={RotateCw} onClick={refresh}>
        Try again
      </Button>
    </Empty>
  );
}

export function Loaded<T>({ from, children }: { from: Requested<T>; children: (data: T) => ComponentChildren }): VNode {
  if (from.error) return <Failure error={from.error} />;
  return from.data === undefined ? <Loading /> : <>{children(from.data)}</>;
}

const NOTE_ICONS = { info: Info, warning: TriangleAlert, error: CircleAlert };

export function Note({ tone, children }: { tone: keyof typeof NOTE_ICONS; children: ComponentChildren }): VNode {
  const Icon = NOTE_ICONS[tone];
  return (
    <div class={`note ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon aria-hidden />
      <div>{children}</div>
    </div>
  );
}
