import { counter, type Entity, model, p } from "kindred-datastore";

export const User = model(
  "User",
  { id: "auto" },
  {
    handle: p
      .string()
      .unique()
      .check((handle) => /^[\p{Ll}\p{Lo}\p{N}_]{1,30}$/u.test(handle) || "use up to 30 letters, digits or _"),
    joined: p.timestamp().onCreate(),
  },
);

/** A child of its author, so that a user's own page is current even where global queries lag. */
export const Greeting = model(
  "Greeting",
  { id: "auto", parent: User },
  {
    text: p.text().check((text) => (text !== "" && text.length <= 1000) || "write from 1 to 1,000 characters"),
    posted: p.timestamp().indexed().onCreate(),
  },
);
export type Greeting = Entity<typeof Greeting>;

/** One for each greeting that has been counted and made searchable. Its many index writes do not hold up the post. */
export const Listing = model(
  "Listing",
  { id: "name" },
  { greeting: p.ref(Greeting), text: p.text(), posted: p.timestamp().indexed() },
).searchable("text");

export const totals = counter("Total");
