// Holds a payload against its task's description: a Standard Schema, or fields as a model has them.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ValidationError } from "../errors.js";
import { isRecord, mismatch } from "../schema/codec.js";
import type { Fields } from "../schema/field-types.js";
import { Struct } from "../schema/struct.js";
import { suffixOf, Validation, type Values } from "../schema/validate.js";
import { currentScope } from "../scope.js";

/** Both fail with a ValidationError. */
export interface PayloadRules {
  /** What is stored. Defaults are filled in now, so that every attempt gets the same. */
  complete(payload: unknown): unknown;
  /** What the handler is to get. */
  check(payload: unknown): Promise<unknown>;
}

export function schemaRules(subject: string, schema: StandardSchemaV1): PayloadRules {
  return {
    // What a schema gives need not be something that it takes.
    complete: (payload) => payload,
    async check(payload) {
      const result = await schema["~standard"].validate(payload);
      if (!result.issues) return result.value;
      throw new ValidationError(
        subject,
        result.issues.map((issue) => ({ path: suffixOf(issue).replace(/^\./, ""), message: issue.message })),
      );
    },
  };
}

export function fieldRules(subject: string, name: string, fields: Fields): PayloadRules {
  const struct = new Struct(fields, { path: name, indexing: "none" });
  const newValidation = (): Validation => new Validation(currentScope().session.connection.options.clock);
  function unlessRefused(values: Values, { issues }: Validation): Values {
    if (issues.length > 0) throw new ValidationError(subject, issues);
    return values;
  }
  function complete(payload: unknown): Values {
    if (!isRecord(payload)) throw new ValidationError(subject, [{ path: "", message: mismatch("an object", payload) }]);
    const validation = newValidation();
    return unlessRefused(validation.accept(struct, payload), validation);
  }
  return {
    complete,
    async check(payload) {
      const [values, validation] = [complete(payload), newValidation()];
      await validation.check(struct, values);
      return unlessRefused(values, validation);
    },
  };
}
