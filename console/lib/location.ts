// All that decides what a page shows is in its URL, so that every view can be shared and Back works. Pages link to one
// another with plain anchors.
import { Store, useStore } from "./store.js";

/** An undefined or empty value removes the parameter. */
export type Changes = Readonly<Record<string, string | readonly string[] | undefined>>;

export interface Place {
  /** What follows /console/. */
  readonly page: string;
  readonly params: URLSearchParams;
}

const read = (): Place => ({
  page: location.pathname.split("/").at(-1)!,
  params: new URLSearchParams(location.search),
});
const place = new Store(read());

export const usePlace = (): Place => useStore(place);

/** A link to a page with just these parameters. */
export function linkTo(page: string, changes: Changes = {}, base = new URLSearchParams()): string {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const item of [value ?? []].flat()) if (item !== "") params.append(name, item);
  }
  return `./${page}${params.size > 0 ? `?${params}` : ""}`;
}

/** A link to the present view, with some parameters changed. */
export const linkWith = (changes: Changes): string => linkTo(place.value.page, changes, place.value.params);

export function navigate(href: string, { replace = false } = {}): void {
  const isSame = new URL(href, location.href).href === location.href;
  history[replace || isSame ? "replaceState" : "pushState"](null, "", href);
  place.set(read());
}

/** Makes links within the console change the view without loading the page again. */
export function followLinks(): void {
  addEventListener("popstate", () => place.set(read()));
  document.addEventListener("click", (event) => {
    const href = (event.target as Element).closest("a")?.getAttribute("href");
    const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey || event.defaultPrevented);
    if (!href?.startsWith("./") || !isPlain) return;
    event.preventDefault();
    navigate(href);
  });
}
