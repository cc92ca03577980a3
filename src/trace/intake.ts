// Takes in applications' reports. They come from outside, so each is rebuilt from the fields that are expected.
import { invalidArgument } from "../protocol/status.js";
import { MAX_REPORTS, MAX_SITES, MAX_STEPS } from "./limits.js";
import type { AppCall, AppReport } from "./record.js";
import type { Recorder } from "./recorder.js";
import { copyText, withoutQuery } from "./scrub.js";

const MAX_FIELDS = 10;

type Fields = Readonly<Record<string, unknown>>;

/** Throws INVALID_ARGUMENT, and keeps none of them, if one is malformed. */
export function takeReports(recorder: Recorder, reports: unknown): void {
  if (!Array.isArray(reports) || reports.length > MAX_REPORTS) {
    throw invalidArgument(`"requests" must be a list of at most ${MAX_REPORTS} reports.`);
  }
  const read = reports.map((json) => {
    const reader = new ReportReader();
    return [reader.report(objectOf(json, "requests")), reader.bytes] as const;
  });
  if (recorder.isOn) for (const [report, bytes] of read) recorder.archive.addReport(report, bytes);
}

function refuse(name: string, expected: string): never {
  throw invalidArgument(`In a report, "${name}" must be ${expected}.`);
}

function objectOf(json: unknown, name: string): Fields {
  return typeof json === "object" && json !== null ? (json as Fields) : refuse(name, "made of objects");
}

function numberOf(fields: Fields, name: string): number {
  const value = fields[name];
  return typeof value === "number" && value >= 0 && value < 8e15
    ? value
    : refuse(name, "a number that is not negative");
}

const spanOf = (fields: Fields): { start: number; ms: number } => ({
  start: numberOf(fields, "start"),
  ms: numberOf(fields, "ms"),
});

const statusOf = (fields: Fields): number | undefined =>
  fields.status === undefined ? undefined : numberOf(fields, "status");

class ReportReader {
  /** An upper estimate of the memory that the report takes. */
  bytes = 400;

  report(fields: Fields): AppReport {
    const path = this.#optional(fields, "path");
    return {
      request: this.#text(fields.request, "request"),
      traceId: this.#optional(fields, "traceId"),
      path: path && copyText(withoutQuery(path)),
      status: statusOf(fields),
      ...spanOf(fields),
      calls: this.#objects(fields, "calls").map((call) => this.#call(call)),
      fetches: this.#objects(fields, "fetches").map((fetch) => ({
        verb: this.#text(fetch.verb, "verb"),
        url: copyText(withoutQuery(this.#text(fetch.url, "url"))),
        paged: fetch.paged === true,
        ...spanOf(fetch),
        status: statusOf(fetch),
        site: this.#optional(fetch, "site"),
      })),
      cacheHits: this.#objects(fields, "cacheHits").map((hit) => ({
        cache: this.#text(hit.cache, "cache"),
        keys: numberOf(hit, "keys"),
        start: numberOf(hit, "start"),
        site: this.#optional(hit, "site"),
      })),
      blindReads: this.#objects(fields, "blindReads").map((read) => ({
        kind: this.#text(read.kind, "kind"),
        start: numberOf(read, "start"),
      })),
      counters: this.#list(fields, "counters", MAX_STEPS).map((kind) => this.#text(kind, "counters")),
    };
  }

  #call(call: Fields): AppCall {
    const fields = call.fields === undefined ? undefined : objectOf(call.fields, "fields");
    return {
      spanId: this.#text(call.spanId, "spanId"),
      ...spanOf(call),
      sites: this.#list(call, "sites", MAX_SITES).map((site) => this.#text(site, "sites")),
      fields: fields && {
        total: numberOf(fields, "total"),
        read: this.#objects(fields, "read", MAX_FIELDS).map((field) => ({
          name: this.#text(field.name, "name"),
          storedAs: this.#text(field.storedAs, "storedAs"),
          indexed: field.indexed === true,
          projectable: field.projectable === true,
        })),
      },
    };
  }

  #list(fields: Fields, name: string, max: number): unknown[] {
    const list = fields[name] ?? [];
    return Array.isArray(list) ? list.slice(0, max) : refuse(name, "a list");
  }

  #objects(fields: Fields, name: string, max = MAX_STEPS): Fields[] {
    const items = this.#list(fields, name, max);
    this.bytes += 200 * items.length;
    return items.map((item) => objectOf(item, name));
  }

  #text(value: unknown, name: string): string {
    const text = typeof value === "string" ? copyText(value) : refuse(name, "a string");
    this.bytes += 24 + 2 * text.length;
    return text;
  }

  #optional(fields: Fields, name: string): string | undefined {
    return fields[name] === undefined ? undefined : this.#text(fields[name], name);
  }
}
