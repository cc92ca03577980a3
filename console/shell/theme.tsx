import { Moon, Sun } from "lucide-preact";
import type { VNode } from "preact";
import { Store, useStore } from "../lib/store.js";
import { Button } from "../ui/button.js";

const ITEM = "kindred-theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): string => (systemDark.matches ? "dark" : "light");
const theme = new Store("");

function apply(): void {
  theme.set(localStorage.getItem(ITEM) ?? systemTheme());
  document.documentElement.dataset.theme = theme.value;
}

apply();
systemDark.addEventListener("change", apply);

/** Choosing the system's own theme goes back to following the system. */
export function ThemeButton(): VNode {
  const other = useStore(theme) === "dark" ? "light" : "dark";
  const choose = (): void => {
    if (other === systemTheme()) localStorage.removeItem(ITEM);
    else localStorage.setItem(ITEM, other);
    apply();
  };
  return <Button icon={other === "dark" ? Moon : Sun} label={`Use the ${other} theme`} onClick={choose} />;
}
