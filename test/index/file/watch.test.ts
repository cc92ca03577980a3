import { execFileSync } from "node:child_process";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { watchIndexFile } from "../../../src/index/file/watch.js";
import { fileWith, generatedXmlBeside, write, XML } from "./support.js";

function watch(path) {
  const onChange = vi.fn();
  const stop = watchIndexFile(path, onChange);
  onTestFinished(stop);
  const reaches = (calls) => vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(calls), { timeout: 10_000 });
  return { onChange, stop, reaches };
}

test("each change is noticed once: creation with its folders, an edit, a rename over it, removal", async () => {
  const path = fileWith(undefined, "not/yet/index.yaml");
  const { reaches } = watch(path);
  write(path, "a");
  await reaches(1);
  write(path, "b");
  await reaches(2);
  write(`${path}.swp`, "c");
  renameSync(`${path}.swp`, path);
  await reaches(3);
  rmSync(path);
  await reaches(4);
});

test("an edit behind a symlink is noticed", async () => {
  const [link, target] = [fileWith(), fileWith("a")];
  symlinkSync(target, link);
  const { reaches } = watch(link);
  write(target, "ab");
  await reaches(1);
});

test("the generated XML file is watched too", async () => {
  const path = fileWith("", XML);
  const { reaches } = watch(path);
  write(generatedXmlBeside(path), "a");
  await reaches(1);
});

test("nothing is reported without a change, or after stopping", async () => {
  const path = fileWith("a");
  const watchers = [watch(fileWith()), watch(fileWith("a")), watch(path)];
  watchers[2].stop();
  write(path, "ab");
  await sleep(700);
  for (const { onChange } of watchers) expect(onChange).not.toHaveBeenCalled();
});

test("a watch does not keep the process alive", () => {
  const module = JSON.stringify(new URL("../../../src/index/file/watch.ts", import.meta.url));
  const script = `(await import(${module})).watchIndexFile("index.yaml", () => {}); console.log("watching");`;
  const args = ["--import=tsx", "--input-type=module", "--eval", script];
  expect(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 30_000 })).toBe("watching\n");
});
