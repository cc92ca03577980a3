// A field as it is declared: an immutable builder over plain data. field-types.ts has its public face.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { misuse } from "../errors.js";
import type { Codec } from "./codec.js";

/** A Standard Schema, or a function that gives a message to refuse a value. */
export type Check<T> = StandardSchemaV1<unknown, T> | ((value: T) => Verdict | Promise<Verdict>);
type Verdict = string | boolean | undefined | void;

export interface Structure {
  readonly fields: Readonly<Record<string, { readonly spec: FieldSpec }>>;
  /** `flat` is NDB's StructuredProperty, and the last three are its LocalStructuredProperty. */
  readonly form: "flat" | "embedded" | "local" | "compressed" | "appEngine";
}

export interface FieldSpec {
  readonly type: Codec | Structure;
  /** Nothing if the model decides. */
  readonly indexed?: boolean;
  readonly list?: boolean;
  /** For a list, whether its elements are. */
  readonly nullable?: boolean;
  readonly makeDefault?: () => unknown;
  /** For a list, those of each element. */
  readonly checks?: readonly Check<unknown>[];
  readonly listChecks?: readonly Check<unknown>[];
  readonly unique?: boolean;
  readonly storedAs?: string;
  readonly formerly?: readonly string[];
  readonly stamp?: "create" | "update";
  /** The model that a reference leads to, or only its kind. */
  readonly target?: { readonly kind: string };
  readonly compute?: (values: Record<string, unknown>) => unknown;
  /** Computed for queries alone, and left out of entities. */
  readonly hidden?: boolean;
}

export const isStructure = (type: FieldSpec["type"]): type is Structure => "fields" in type;

export function isIndexable(type: FieldSpec["type"]): boolean {
  return isStructure(type) ? type.form === "flat" || type.form === "embedded" : type.indexing !== "never";
}

export class FieldBuilder {
  constructor(readonly spec: FieldSpec) {}

  indexed(): FieldBuilder {
    const { type } = this.spec;
    if (isStructure(type)) throw misuse("A structure is not indexed as a whole. Add .indexed() to its fields.");
    if (!isIndexable(type)) throw misuse("Text, JSON and compressed values cannot be indexed. Use p.string().");
    return this.#with({ indexed: true });
  }

  unindexed(): FieldBuilder {
    return this.#with({ indexed: false });
  }

  nullable(): FieldBuilder {
    if (this.spec.list) throw misuse("A list cannot be null; it is empty instead.");
    return this.#with({ nullable: true });
  }

  default(value: unknown): FieldBuilder {
    return this.#with({ makeDefault: typeof value === "function" ? (value as () => unknown) : () => value });
  }

  list(): FieldBuilder {
    if (this.spec.list) throw misuse("A list cannot hold another list. Use a list of structures, or p.json().");
    if (this.spec.makeDefault || this.spec.stamp) throw misuse("Give a list its default after .list().");
    return this.#with({ list: true });
  }

  check(check: Check<unknown>): FieldBuilder {
    const which = this.spec.list ? "listChecks" : "checks";
    return this.#with({ [which]: [...(this.spec[which] ?? []), check] });
  }

  unique(): FieldBuilder {
    const { type } = this.spec;
    if (isStructure(type) || !isIndexable(type)) throw misuse("Structures, text and JSON cannot be unique.");
    return this.#with({ unique: true });
  }

  storedAs(name: string): FieldBuilder {
    return this.#with({ storedAs: name });
  }

  formerly(...names: string[]): FieldBuilder {
    return this.#with({ formerly: names });
  }

  onCreate(): FieldBuilder {
    return this.#stamped("create");
  }

  onUpdate(): FieldBuilder {
    return this.#stamped("update");
  }

  #stamped(stamp: FieldSpec["stamp"]): FieldBuilder {
    const { type, list } = this.spec;
    if (isStructure(type) || !type.at || list) throw misuse("Only a timestamp, a date or a time can be set to now.");
    return this.#with({ stamp });
  }

  #with(change: Partial<FieldSpec>): FieldBuilder {
    return new FieldBuilder({ ...this.spec, ...change });
  }
}
