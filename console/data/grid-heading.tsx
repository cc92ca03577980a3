import { ArrowDown, ArrowUp, KeyRound } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { Text } from "../values/value-view.js";
import { linkToQuery, type View } from "./view.js";

interface Props {
  readonly view: View;
  readonly name: string;
  readonly isKey?: boolean;
  readonly isUnindexed?: boolean;
  /** The key's checkbox, or a property's type. */
  readonly children: ComponentChildren;
}

/** A click sorts upwards, the next downwards, and a third not at all. */
export function Heading({ view, name, isKey, isUnindexed, children }: Props): VNode {
  const canSort = view.gql === undefined && !view.isScan && view.kind !== undefined;
  const order = canSort && view.order?.name === name ? view.order : undefined;
  const Arrow = order?.descending ? ArrowDown : ArrowUp;
  const label = (
    <>
      {isKey && <KeyRound aria-hidden />}
      <span class="clip">{isKey ? "Key" : <Text>{name}</Text>}</span>
      {!isKey && <small> {children}</small>}
      {order && <Arrow aria-hidden />}
    </>
  );
  const next = { asc: order ? undefined : name, desc: order && !order.descending ? name : undefined };
  return (
    <th
      scope="col"
      class={isKey ? "key-cell" : undefined}
      aria-sort={order && (order.descending ? "descending" : "ascending")}
    >
      <div>
        {isKey && children}
        {canSort && (order || !isUnindexed) ? (
          <a class="heading" href={linkToQuery(next)} tabIndex={isKey ? 0 : -1}>
            {label}
          </a>
        ) : (
          <span class="heading">{label}</span>
        )}
      </div>
    </th>
  );
}
