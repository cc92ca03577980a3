import { LogOut } from "lucide-preact";
import type { VNode } from "preact";
import { hasToken, refresh, setToken, tokenTrouble } from "../lib/http.js";
import { linkTo, navigate, usePlace } from "../lib/location.js";
import { useShortcut } from "../lib/use-shortcut.js";
import { Button } from "../ui/button.js";
import { Badge } from "../ui/parts.js";
import { Picker } from "../ui/picker.js";
import { Logo } from "./logo.js";
import { PAGES } from "./pages.js";
import { useSession } from "./session.js";
import { ShortcutsButton } from "./shortcuts.js";
import { ThemeButton } from "./theme.js";

export function TopBar(): VNode {
  const { page, params } = usePlace();
  const { server, project } = useSession();
  const linkToPage = (path: string): string => linkTo(path, { project: params.get("project") ?? undefined });
  PAGES.forEach(({ path }, i) => useShortcut(String(i + 1), () => navigate(linkToPage(path))));
  useShortcut("r", refresh);
  const forgetToken = (): void => {
    setToken(undefined);
    tokenTrouble.set("missing");
  };

  return (
    <header class="top-bar">
      <a class="brand" href={linkToPage("")}>
        <Logo />
        <span>Kindred</span>
      </a>
      <Picker
        label="Project"
        level="projects"
        within={{}}
        value={project}
        onPick={(name) => navigate(linkTo(page, { project: name }))}
      />
      <nav aria-label="Pages">
        {PAGES.map(({ path, title, icon: Icon }) => (
          <a key={path} href={linkToPage(path)} aria-current={path === page ? "page" : undefined}>
            <Icon aria-hidden />
            {title}
          </a>
        ))}
      </nav>
      <div class="row top-bar-end">
        <span class="row wide-only">
          <Badge>{server.mode} mode</Badge>
          <Badge>{server.durable ? "on disk" : "in memory"}</Badge>
        </span>
        <ShortcutsButton />
        <ThemeButton />
        {hasToken() && <Button icon={LogOut} label="Forget the token" onClick={forgetToken} />}
      </div>
    </header>
  );
}
