// Generates src/protocol/generated from the protos in Google's npm package, and from our own:
//   full/    every message as Google publishes it, for JSON, GQL, the admin API and Cloud Tasks
//   opaque/  the data API with its entities, keys and values typed as `bytes`, which the engine reads by itself
//   own/     the files in proto/
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { clearField, fromBinary, toBinary } from "@bufbuild/protobuf";
import { FieldDescriptorProto_Type, FieldDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { filesIn, replaceFiles } from "./replace-files.js";

const OUTPUT = "src/protocol/generated";
const DATA_API = "google/datastore/v1/datastore.proto";
const ADMIN_API = "google/datastore/admin/v1/datastore_admin.proto";
const TASKS_API = "google/cloud/tasks/v2/cloudtasks.proto";
const OPAQUE_TYPES = ["Entity", "Key", "Value", "ArrayValue", "GqlQuery"].map((name) => `.google.datastore.v1.${name}`);

const { resolve: locate } = createRequire(import.meta.url);
const googleRoot = dirname(locate("google-proto-files/package.json"));
const scratch = mkdtempSync(join(tmpdir(), "kindred-protos-"));
const drafts = join(scratch, "generated");

const buf = (args, cwd) =>
  execFileSync(process.execPath, [locate("@bufbuild/buf/bin/buf"), ...args], { cwd, maxBuffer: 1 << 26 });

function* messagesIn(messages) {
  for (const message of messages) {
    yield message;
    yield* messagesIn(message.nestedType);
  }
}

/** Compiles `paths` of `root`, or all of it, less the annotations for Google's tooling, which only slow down loading. */
function compile(root, paths = []) {
  const args = ["build", "--as-file-descriptor-set", "--exclude-source-info", "-o", "-"];
  const set = fromBinary(FileDescriptorSetSchema, buf([...args, ...paths.flatMap((p) => ["--path", p])], root), {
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
  const plugin = join(dirname(locate("@bufbuild/protoc-gen-es/package.json")), "bin/protoc-gen-es");
  const template = {
    version: "v2",
    plugins: [{ local: [process.execPath, plugin], out: join(drafts, folder), opt: "target=ts,import_extension=js" }],
  };
  buf(["generate", input, "--template", JSON.stringify(template), "--exclude-path", "google/protobuf"]);
}

try {
  generate(compile(googleRoot, [DATA_API, ADMIN_API, TASKS_API]), "full");
  generate(makeOpaque(compile(googleRoot, [DATA_API])), "opaque");
  if (filesIn("proto").length > 0) generate(compile("proto"), "own");
  const outputs = filesIn(drafts).map((file) => [resolve(OUTPUT, relative(drafts, file)), readFileSync(file, "utf8")]);
  replaceFiles(OUTPUT, new Map(outputs));
} finally {
  rmSync(scratch, { recursive: true });
}
