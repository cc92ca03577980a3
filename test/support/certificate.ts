import { generateKeyPairSync, sign } from "node:crypto";
import { tempFile } from "./files.js";

/** A self-signed certificate for localhost. Node cannot issue one, and no private key belongs in a repository. */
export function selfSigned() {
  const der = (tag, ...parts) => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const { length } = content;
    const prefix = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
    return Buffer.concat([Buffer.from([tag, ...prefix]), content]);
  };
  const sequence = (...parts) => der(0x30, ...parts);
  const ecdsaWithSha256 = sequence(der(0x06, [0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x02]));
  const commonName = sequence(der(0x31, sequence(der(0x06, [0x55, 0x04, 0x03]), der(0x0c, "localhost"))));
  const validity = sequence(der(0x17, "200101000000Z"), der(0x18, "99991231235959Z"));

  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const subjectKey = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(der(0x02, [1]), ecdsaWithSha256, commonName, validity, commonName, subjectKey);
  const certificate = sequence(body, ecdsaWithSha256, der(0x03, [0], sign("sha256", body, privateKey)));
  const ca = `-----BEGIN CERTIFICATE-----\n${certificate
    .toString("base64")
    .match(/.{1,64}/g)
    .join("\n")}\n-----END CERTIFICATE-----\n`;
  return { ca, tlsCert: tempFile(ca), tlsKey: tempFile(privateKey.export({ type: "pkcs8", format: "pem" })) };
}
