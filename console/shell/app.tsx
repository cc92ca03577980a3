import { Compass } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { ServerInfo } from "../../src/server/console/api.js";
import { listNames } from "../lib/datastore.js";
import { get, tokenTrouble } from "../lib/http.js";
import { linkTo, linkWith, navigate, usePlace } from "../lib/location.js";
import { useStore } from "../lib/store.js";
import { useRequest } from "../lib/use-request.js";
import { Confirmations } from "../ui/dialog.js";
import { Empty, Failure, Loading } from "../ui/states.js";
import { Toasts } from "../ui/toasts.js";
import { PAGES } from "./pages.js";
import { SessionContext } from "./session.js";
import { TokenPrompt } from "./token-prompt.js";
import { TopBar } from "./top-bar.js";

const WAIT_FOR_DATA_MS = 2000;

export function App(): VNode {
  const trouble = useStore(tokenTrouble);
  return (
    <>
      {trouble ? <TokenPrompt isRefused={trouble === "refused"} /> : <Console />}
      <Confirmations />
      <Toasts />
    </>
  );
}

async function survey(signal: AbortSignal): Promise<{ server: ServerInfo; projects: readonly string[] }> {
  const server = await get<ServerInfo>("kindred/console/server", signal);
  return { server, projects: (await listNames("projects", {}, {}, signal)).names };
}

function Console(): VNode {
  const { page, params } = usePlace();
  // The last good answer stays, so that a server that goes away takes no unsaved edit off the screen.
  const known = useRef<Awaited<ReturnType<typeof survey>> | undefined>(undefined);
  const pollMs = known.current?.projects.length ? undefined : WAIT_FOR_DATA_MS;
  const { error } = useRequest("server", async (signal) => (known.current = await survey(signal)), { pollMs });
  const { server, projects = [] } = known.current ?? {};

  const likeliest = projects.find((name) => name === server?.project) ?? projects[0];
  const named = params.get("project");
  // A link must lead to the same project tomorrow.
  useLayoutEffect(() => {
    if (named === null && likeliest !== undefined) navigate(linkWith({ project: likeliest }), { replace: true });
  }, [params, likeliest]);

  const shown = PAGES.find(({ path }) => path === page);
  useEffect(() => {
    document.title = [params.get("kind"), shown?.title, "Kindred"].filter(Boolean).join(" · ");
  });

  if (!server)
    return <main class="page">{error && !tokenTrouble.value ? <Failure error={error} /> : <Loading />}</main>;
  const project = named ?? likeliest ?? server.project ?? "demo";
  return (
    <SessionContext.Provider value={{ server, project, hasData: projects.length > 0 }}>
      <TopBar />
      {shown ? (
        <shown.Page key={project} />
      ) : (
        <main class="page">
          <Empty icon={Compass} title="There is no such page">
            <a href={linkTo("", { project })}>Go to the data</a>
          </Empty>
        </main>
      )}
    </SessionContext.Provider>
  );
}
