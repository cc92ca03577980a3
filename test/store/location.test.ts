import { expect, test } from "vitest";
import { storeName } from "../../src/store/location.js";

test.each([
  ["./data@home?", "./data@home?"],
  ["postgres://ann:secret@db:5432/app?sslmode=require", "postgres://db:5432/app"],
  ["postgres://db/app?password=secret", "postgres://db/app"],
  ["postgres://ann:se/c?r#e@t@db/app", "postgres://db/app"],
  ["postgres://db/app?password=sec@ret", "postgres://…"],
  ["mongodb+srv://ann:secret@a,b/app?tlsCertificateKeyFilePassword=secret", "mongodb+srv://a,b/app"],
])("%s is shown as %s", (location, name) => expect(storeName(location)).toBe(name));
