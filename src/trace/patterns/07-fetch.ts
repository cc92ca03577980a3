import type { Findings, Scratch } from "./library.js";

// --- setup
export async function seed(server: Scratch): Promise<string[]> {
  const origin = await server.slowServer(40);
  return ["news", "sport", "weather", "markets", "arts", "travel"].map((feed) => `${origin}/${feed}`);
}

const download = async (url: string): Promise<string> => (await fetch(url)).text();

// --- poor
export async function poor(urls: string[]): Promise<Findings> {
  const pages = [];
  for (const url of urls) pages.push(await download(url));
  return { Pages: pages.length };
}

// --- good
// However many URLs there are, eight workers share them.
export async function good(urls: string[]): Promise<Findings> {
  const pages: string[] = [];
  const waiting = urls.entries();
  async function worker(): Promise<void> {
    for (const [i, url] of waiting) pages[i] = await download(url);
  }
  await Promise.all(Array.from({ length: 8 }, worker));
  return { Pages: pages.length };
}
