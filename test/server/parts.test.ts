import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test, vi } from "vitest";
import { h2Session } from "./clients.js";
import { PART_BYTES, startProbe } from "./probe.js";

/** Each gives the reply's body as a stream that nothing reads yet. */
const VERSIONS = {
  "HTTP/1.1": async (hostPort, path) => {
    const [response] = await once(request(`http://${hostPort}${path}`, { method: "POST" }).end(), "response");
    return response;
  },
  "HTTP/2": async (hostPort, path) => {
    const stream = h2Session(hostPort).request({ ":method": "POST", ":path": path }).end();
    await once(stream, "response");
    return stream;
  },
};

describe.each(Object.entries(VERSIONS))("a reply in parts over %s", (_, ask) => {
  test("keeps the reader's pace, and ends when the reader goes", async () => {
    const { hostPort, calls, logged } = await startProbe();
    let read = 0;
    for await (const chunk of await ask(hostPort, "/probe:Parts")) {
      if ((read += chunk.length) > 10 * PART_BYTES) break;
    }
    await vi.waitFor(() => expect(calls[0].ended).toBe(true), 30_000);
    expect(calls[0].sent).toBeLessThan(1000);
    expect(logged).toEqual([]);
  });

  test("that fails cannot be taken for a whole one", async () => {
    const { hostPort, logged } = await startProbe();
    await expect((await ask(hostPort, "/probe:Parts?3")).toArray()).rejects.toThrow(/aborted|INTERNAL_ERROR/);
    expect(logged).toEqual([expect.stringContaining("secret detail")]);
  });
});
