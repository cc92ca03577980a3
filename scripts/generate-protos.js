// Generates src/protocol/generated from the protos in Google's npm package, in two variants:
//   full/    every message as published, for JSON, GQL and the admin API
//   opaque/  the data API with its entities, keys and values typed as `bytes`, which the engine reads by itself
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { clearField, fromBinary, toBinary } from "@bufbuild/protobuf";
import { FieldDescriptorProto_Type, FieldDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";

const OUTPUT = "src/protocol/generated";
const DATA_API = "google/datastore/v1/datastore.proto";
const ADMIN_API = "google/datastore/admin/v1/datastore_admin.proto";
const OPAQUE_TYPES = ["Entity", "Key", "Value", "ArrayValue", "GqlQuery"].map((name) => `.google.datastore.v1.${name}`);

const { resolve } = createRequire(import.meta.url);
const protoRoot = dirname(resolve("google-proto-files/package.json"));
const scratch = mkdtempSync(join(tmpdir(), "kindred-protos-"));

const buf = (args, cwd) =>
  execFileSync(process.execPath, [resolve("@bufbuild/buf/bin/buf"), ...args], { cwd, maxBuffer: 1 << 26 });

function* messagesIn(messages) {
  for (const message of messages) {
    yield message;
    yield* messagesIn(message.nestedType);
  }
}

/** Compiles protos, less the annotations for Google's own tooling, which would only slow down loading. */
function compile(paths) {
  const args = ["build", "--as-file-descriptor-set", "--exclude-source-info", "-o", "-"];
  const set = fromBinary(FileDescriptorSetSchema, buf([...args, ...paths.flatMap((p) => ["--path", p])], protoRoot), {
    readUnknownFields: false,
  });
  const isAnnotation = (name) => name.startsWith("google/api/") || name === "google/protobuf/descriptor.proto";
  set.file = set.file.filter((file) => !isAnnotation(file.name));
  for (const file of set.file) {
    file.dependency = file.dependency.filter((name) => !isAnnotation(name));
    file.extension = [];
    file.options = undefined;
  }
  return set;
}

function makeOpaque(set) {
  for (const message of messagesIn(set.file.flatMap((file) => file.messageType))) {
    for (const field of message.field.filter((field) => OPAQUE_TYPES.includes(field.typeName))) {
      field.type = FieldDescriptorProto_Type.BYTES;
      clearField(field, FieldDescriptorProtoSchema.field.typeName);
    }
  }
  return set;
}

function generate(set, folder) {
  const input = join(scratch, `${folder}.binpb`);
  writeFileSync(input, toBinary(FileDescriptorSetSchema, set));
  const plugin = join(dirname(resolve("@bufbuild/protoc-gen-es/package.json")), "bin/protoc-gen-es");
  const template = {
    version: "v2",
    plugins: [{ local: [process.execPath, plugin], out: join(OUTPUT, folder), opt: "target=ts,import_extension=js" }],
  };
  buf(["generate", input, "--template", JSON.stringify(template), "--exclude-path", "google/protobuf"]);
}

try {
  rmSync(OUTPUT, { recursive: true, force: true });
  generate(compile([DATA_API, ADMIN_API]), "full");
  generate(makeOpaque(compile([DATA_API])), "opaque");
} finally {
  rmSync(scratch, { recursive: true });
}
