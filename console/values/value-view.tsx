// Values on one line, each type in its own colour and shape.
import type { ComponentChildren, VNode } from "preact";
import type { Key, PathElement, Value } from "../../src/server/console/api.js";
import { linkToEntity } from "../data/view.js";
import type { Partition } from "../lib/datastore.js";
import { classes, formatBytes, formatNumber } from "../lib/format.js";
import { asText, base64Length, compressionOf, fromBase64 } from "./bytes.js";
import { foreignParts, formatKey } from "./key-text.js";
import { SCALARS, typeOf } from "./scalars.js";

/** Control characters, those that change the direction of text or have no width, and spaces at either end. */
const UNSEEN = /([\0-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]|^ +|(?<! ) +$)/;
const SIGNS: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0" };

function signFor(unseen: string): string {
  if (unseen.startsWith(" ")) return "·".repeat(unseen.length);
  return SIGNS[unseen] ?? `\\u${unseen.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A user's text, with signs for the characters that would not show. */
export function Text({ children }: { children: string }): VNode {
  const parts = children.split(UNSEEN);
  return <bdi>{parts.map((part, i) => (i % 2 === 0 ? part : <span class="sign">{signFor(part)}</span>))}</bdi>;
}

export function Identifier({ element: { id, name } }: { element: PathElement }): VNode {
  return name === undefined ? <span class="id">{id ?? "?"}</span> : <Text>{name}</Text>;
}

export function KeyPath({ path = [] }: { path?: readonly PathElement[] }): VNode {
  const steps = path.map((element) => (
    <span class="step">
      <span class="step-kind">
        <Text>{element.kind}</Text>
      </span>{" "}
      <Identifier element={element} />
    </span>
  ));
  return <>{joined(steps, <span class="punctuation"> › </span>)}</>;
}

/** In the grid it is no tab stop, since the entity's panel has the same link. */
function KeyLink({ to, home }: { to: Key; home: Partition }): VNode {
  const abroad = foreignParts(to, home).join(" ");
  return (
    <a href={linkToEntity(to)} title={formatKey(to, home)} tabIndex={-1}>
      {abroad && <span class="step-kind">{abroad} </span>}
      <KeyPath path={to.path} />
    </a>
  );
}

export function ValueView({ value, home }: { value: Value; home: Partition }): VNode {
  const { excludeFromIndexes } = value;
  return (
    <span
      class={classes("value", `type-${typeOf(value)}`, excludeFromIndexes && "unindexed")}
      title={excludeFromIndexes ? "Not indexed" : undefined}
    >
      {contentOf(value, home)}
    </span>
  );
}

function contentOf(value: Value, home: Partition): ComponentChildren {
  const type = typeOf(value);
  const { fullLength } = value;
  const inner = (element: Value): VNode => <ValueView value={element} home={home} />;
  switch (type) {
    case "null":
      return "null";
    case "string":
      if (value.stringValue === "") return <span class="sign">""</span>;
      return [<Text>{value.stringValue!}</Text>, fullLength && "…"];
    case "timestamp":
      return value.timestampValue!.replace("T", " ");
    case "geopoint":
      return `(${SCALARS.geopoint.format(value, home)})`;
    case "key":
      return <KeyLink to={value.keyValue!} home={home} />;
    case "blob": {
      const head = fromBase64(value.blobValue!);
      const compression = compressionOf(head);
      const size = formatBytes(fullLength ?? base64Length(value.blobValue!));
      const text = compression ? undefined : asText(head, fullLength !== undefined);
      return [<span class="chip">{`${compression ?? "blob"} ${size}`}</span>, text && <Text>{text}</Text>];
    }
    case "array":
    case "vector":
      return enclosed("[", value.arrayValue!.values?.map(inner) ?? [], "]", fullLength);
    case "entity": {
      const properties = Object.entries(value.entityValue?.properties ?? {}).map(([name, property]) => [
        <span class="punctuation">
          <Text>{name}</Text>:{" "}
        </span>,
        inner(property),
      ]);
      return enclosed("{", properties, "}", fullLength);
    }
    default:
      return SCALARS[type].format(value, home);
  }
}

function enclosed(open: string, items: ComponentChildren[], close: string, fullLength?: number): ComponentChildren {
  const mark = (text: string): VNode => <span class="punctuation">{text}</span>;
  return [
    fullLength && <span class="chip">{formatNumber(fullLength)}</span>,
    mark(open),
    joined(fullLength ? [...items, mark("…")] : items, ", "),
    mark(close),
  ];
}

const joined = (items: ComponentChildren[], separator: ComponentChildren): ComponentChildren[] =>
  items.flatMap((item, i) => (i === 0 ? [item] : [separator, item]));
