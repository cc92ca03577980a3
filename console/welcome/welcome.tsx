import { Plus, Sparkles } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { linkToPartition } from "../data/view.js";
import { commit, type Partition } from "../lib/datastore.js";
import { countedEntities } from "../lib/format.js";
import { hasToken } from "../lib/http.js";
import { navigate } from "../lib/location.js";
import { Button } from "../ui/button.js";
import { Code } from "../ui/code.js";
import { PageHeading, Switch } from "../ui/parts.js";
import { Note } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { FIRST_KIND, sampleEntities } from "./sample.js";
import { environmentFor, snippetsFor } from "./snippets.js";

export function Welcome({ partition, onCreate }: { partition: Partition; onCreate: () => void }): VNode {
  // A link can name any project, and these lines get pasted into a shell.
  const project = /^[a-z\d.:-]+$/.test(partition.projectId) ? partition.projectId : "demo";
  const snippets = snippetsFor(project, hasToken());
  const names = Object.keys(snippets);
  const [client, setClient] = useState(names[0]!);
  return (
    <div class="welcome">
      <PageHeading
        title="Kindred is running"
        lead="It has no data yet. This page moves on as soon as something is written."
      />
      <section class="card stack">
        <h2>Look around first</h2>
        <p class="muted">
          The sample is a small shop: products, customers and their orders, with every common type of value.
        </p>
        <div class="row">
          <SampleButton partition={partition} tone="primary" />
          <Button icon={Plus} onClick={onCreate}>
            New entity
          </Button>
        </div>
      </section>
      <section class="card stack">
        <h2>Connect your application</h2>
        <p class="muted">Google’s clients need no change to your code, only these variables.</p>
        <Code code={environmentFor(project)} name="variables" />
        {(hasToken() || location.protocol === "https:") && (
          <Note tone="info">
            With these variables Google’s clients use neither a token nor TLS. For this server, give them an endpoint
            and credentials instead.
          </Note>
        )}
        <Switch label="Client" choices={names.map((name) => [name, name])} value={client} onChange={setClient} />
        <Code code={snippets[client]!} name="example" />
      </section>
    </div>
  );
}

/** It inserts, so it never replaces an entity. */
export function SampleButton({ partition, tone }: { partition: Partition; tone?: "primary" }): VNode {
  const load = async (): Promise<void> => {
    const mutations = (await sampleEntities(partition)).map((insert) => ({ insert }));
    await commit(partition, mutations);
    navigate(linkToPartition(partition, { kind: FIRST_KIND }));
    toast(`Added ${countedEntities(mutations.length)}.`);
  };
  return (
    <Button icon={Sparkles} tone={tone} onClick={load}>
      Load sample data
    </Button>
  );
}
