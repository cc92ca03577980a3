// Holds a payload against its task's description: a Standard Schema, or fields as a model has them.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ValidationError } from "../errors.js";
import { isRecord, mismatch } from "../schema/codec.js";
import type { Fields } from "../schema/field-types.js";
import { Struct } from "../schema/struct.js";
import { suffixOf, Validation } from "../schema/validate.js";
import { currentScope } from "../scope.js";

/** Gives what the handler is to get. Rejects with a ValidationError about `subject`. */
type Check = (payload: unknown) => Promise<unknown>;

export function schemaCheck(subject: string, schema: StandardSchemaV1): Check {
  return async (payload) => {
    const result = await schema["~standard"].validate(payload);
    if (!result.issues) return result.value;
    throw new ValidationError(
      subject,
      result.issues.map((issue) => ({ path: suffixOf(issue).replace(/^\./, ""), message: issue.message })),
    );
  };
}

export function fieldsCheck(subject: string, name: string, fields: Fields): Check {
  const struct = new Struct(fields, { path: name, indexing: "none" });
  return async (payload) => {
    if (!isRecord(payload)) throw new ValidationError(subject, [{ path: "", message: mismatch("an object", payload) }]);
    const validation = new Validation(currentScope().session.connection.options.clock);
    const values = validation.accept(struct, payload);
    if (validation.issues.length === 0) await validation.check(struct, values);
    if (validation.issues.length > 0) throw new ValidationError(subject, validation.issues);
    return values;
  };
}
