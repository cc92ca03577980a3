import { Activity, BookOpen, Layers, ListOrdered, Table2 } from "lucide-preact";
import { DataPage } from "../data/data-page.js";
import { IndexesPage } from "../indexes/indexes-page.js";
import { PatternsPage } from "../patterns/patterns-page.js";
import { QueuesPage } from "../queues/queues-page.js";
import { TracesPage } from "../traces/traces-page.js";

/** `path` is what follows /console/. */
export const PAGES = [
  { path: "", title: "Data", icon: Table2, Page: DataPage },
  { path: "indexes", title: "Indexes", icon: Layers, Page: IndexesPage },
  { path: "queues", title: "Queues", icon: ListOrdered, Page: QueuesPage },
  { path: "traces", title: "Traces", icon: Activity, Page: TracesPage },
  { path: "patterns", title: "Patterns", icon: BookOpen, Page: PatternsPage },
] as const;
