import { promisify } from "node:util";
import { MAX_REQUEST_BYTES } from "../protocol/datastore.js";
import { invalidArgument, messageOf, requestTooLarge, StatusError } from "../protocol/status.js";

/** Inflates a request off the main thread, and stops as soon as it passes the size limit. */
export async function decompress(request: Uint8Array, encoding: string): Promise<Buffer> {
  const { gunzip, inflate } = await import("node:zlib");
  const decode = encoding === "gzip" ? gunzip : encoding === "deflate" ? inflate : undefined;
  if (!decode) {
    throw new StatusError(
      "UNIMPLEMENTED",
      `The compression ${JSON.stringify(encoding)} is not supported. Use gzip or deflate.`,
    );
  }
  try {
    return await promisify(decode)(request, { maxOutputLength: MAX_REQUEST_BYTES, chunkSize: 64 * 1024 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw requestTooLarge();
    throw invalidArgument(`The request is not valid ${encoding}: ${messageOf(error)}.`);
  }
}
