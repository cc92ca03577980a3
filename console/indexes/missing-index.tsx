import { Layers } from "lucide-preact";
import type { VNode } from "preact";
import type { Page } from "../../src/server/console/api.js";
import { useSession } from "../shell/session.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { Empty } from "../ui/states.js";
import { createIndex } from "./index-api.js";

export function MissingIndex({ definition, yaml }: NonNullable<Page["missingIndex"]>): VNode {
  const { project } = useSession();
  return (
    <Empty icon={Layers} title="This query needs an index">
      <p>
        No declared index has these properties in this order. The server runs with <code>--require-indexes</code>, so it
        refuses the query as production would. Add this to <code>index.yaml</code>:
      </p>
      <Code code={yaml} name="YAML" />
      <Button tone="primary" onClick={() => createIndex(project, definition)}>
        Create it in this project
      </Button>
      <p>That leaves your index file as it is.</p>
    </Empty>
  );
}
