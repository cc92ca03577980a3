import { Activity, BookOpen, Layers, ListOrdered, Table2 } from "lucide-preact";
import { DataPage } from "../data/data-page.js";
import { IndexesPage } from "../indexes/indexes-page.js";

/** `path` is what follows /console/. */
export const PAGES = [
  { path: "", title: "Data", icon: Table2, Page: DataPage },
  { path: "indexes", title: "Indexes", icon: Layers, Page: IndexesPage },
] as const;
