// Serves the web app itself. It holds no data, so it needs no token: it is what asks for one.
import { toBytes } from "../../protocol/bytes.js";
import { textReply } from "../http.js";
import type { HttpReply } from "../router.js";

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "font", "connect"].map((type) => `${type}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // No string can be turned into markup or script, whatever a bug in the app may try.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const GUARDS = {
  "content-security-policy": POLICY,
  "x-frame-options": "DENY",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
};

/** A name without a dot is one of the app's pages, which are all one file. */
export async function fileReply(name: string): Promise<HttpReply> {
  const isPage = !name.includes(".");
  const asset = (await import("#console-assets")).assets.get(isPage ? "index.html" : name);
  if (!asset) return textReply(404, "Not Found");
  const caching = asset.contentType.startsWith("text/html") ? "no-cache" : "max-age=31536000, immutable";
  return {
    status: 200,
    contentType: asset.contentType,
    body: toBytes(Buffer.from(asset.base64, "base64")),
    headers: { ...GUARDS, "cache-control": caching },
  };
}
