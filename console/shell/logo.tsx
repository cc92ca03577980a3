import type { VNode } from "preact";

/** The page's icon, whose name only the build knows. */
export function Logo(): VNode {
  return <img class="logo" alt="" src={document.querySelector<HTMLLinkElement>("link[rel=icon]")!.href} />;
}
