// Small pieces that several pages use.
import { ChevronLeft } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { classes, formatRelative } from "../lib/format.js";
import { linkWith, usePlace } from "../lib/location.js";

export type Tone = "neutral" | "good" | "warning" | "bad" | "accent";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface SwitchProps<Choice> {
  readonly label: string;
  readonly choices: readonly (readonly [Choice, string])[];
  readonly value: Choice;
  readonly onChange: (choice: Choice) => void;
}

/** One of a few choices, all on show. */
export function Switch<Choice>({ label, choices, value, onChange }: SwitchProps<Choice>): VNode {
  return (
    <div class="switch" role="group" aria-label={label}>
      {choices.map(([choice, name]) => (
        <button key={name} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {name}
        </button>
      ))}
    </div>
  );
}

export function Select<Choice extends string>({ label, choices, value, onChange }: SwitchProps<Choice>): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value as Choice)}>
      {choices.map(([choice, name]) => (
        <option key={choice} value={choice}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Named figures in a row. Those without a value are left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }): VNode {
  const shown = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class="facts">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Time({ at }: { at: string | number }): VNode {
  const time = new Date(at);
  const exact = typeof at === "string" ? at : time.toISOString();
  return (
    <time dateTime={exact} title={exact}>
      {formatRelative(time)}
    </time>
  );
}

interface HeadingProps {
  readonly title: ComponentChildren;
  readonly lead?: ComponentChildren;
  /** The list that the page is an item of. */
  readonly parent?: readonly [name: string, href: string];
  /** The page's actions. */
  readonly children?: ComponentChildren;
}

export function PageHeading({ title, lead, parent, children }: HeadingProps): VNode {
  return (
    <div class="page-heading">
      <div>
        {parent && (
          <a class="parent-link" href={parent[1]}>
            <ChevronLeft aria-hidden />
            {parent[0]}
          </a>
        )}
        <h1>{title}</h1>
        {lead && <p class="muted">{lead}</p>}
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

interface TableProps {
  readonly label: string;
  /** A heading that ends in `#` is that of a column of figures, and one that begins with `_` is not shown. */
  readonly columns: readonly string[];
  readonly children: ComponentChildren;
}

/** On a phone, one with many columns shows each row as a block, whose cells the style sheet labels. */
export function Table({ label, columns, children }: TableProps): VNode {
  const labels = columns.map(
    (name, i) => [`--label-${i + 1}`, name.startsWith("_") ? "none" : `"${name.replace("#", "")}"`] as const,
  );
  return (
    <div class="card table-card" role="region" aria-label={label} tabIndex={0}>
      <table class={classes("table", columns.length > 4 && "stacks")} style={Object.fromEntries(labels)}>
        <thead>
          <tr>
            {columns.map((name) => (
              <th key={name} scope="col" class={name.endsWith("#") ? "figure" : undefined}>
                <span class={name.startsWith("_") ? "unseen" : undefined}>{name.replace(/^_|#$/g, "")}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Pages a list whose position is a parameter of the URL. The way to the page before is Back. */
export function PageLinks({ parameter, next }: { parameter: string; next: string | undefined }): VNode | null {
  const isFirst = !usePlace().params.has(parameter);
  if (isFirst && next === undefined) return null;
  return (
    <div class="row">
      {!isFirst && (
        <a class="button" href={linkWith({ [parameter]: undefined })}>
          First page
        </a>
      )}
      {next !== undefined && (
        <a class="button" href={linkWith({ [parameter]: next })}>
          Next page
        </a>
      )}
    </div>
  );
}
