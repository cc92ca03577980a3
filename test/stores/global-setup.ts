import { DATABASES } from "./databases.js";

/** Starts each database once, unless a variable such as KINDRED_POSTGRES_URL names one that is running. */
export default async function setup({ provide }) {
  const [urls, servers] = [{}, []];
  const stop = () => Promise.all(servers.map((server) => server.stop()));
  try {
    for (const { name, start } of DATABASES) {
      urls[name] = process.env[`KINDRED_${name.toUpperCase()}_URL`];
      if (urls[name]) continue;
      servers.push(await start());
      urls[name] = servers.at(-1).url;
    }
  } catch (error) {
    await stop();
    throw error;
  }
  provide("databases", urls);
  return stop;
}
