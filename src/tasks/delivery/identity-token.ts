import { createHmac } from "node:crypto";

const LIFETIME_SECONDS = 3600;

const encode = (json: object): string => Buffer.from(JSON.stringify(json)).toString("base64url");

/** A JWT with the claims of Google's ID tokens. A shared key signs it, so every server of a store gives the same kind. */
export function identityToken(key: string, email: string, audience: string): string {
  const iat = Math.floor(Date.now() / 1000);
  const claims = {
    iss: "kindred",
    aud: audience,
    sub: email,
    email,
    email_verified: true,
    iat,
    exp: iat + LIFETIME_SECONDS,
  };
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode(claims)}`;
  return `${signed}.${createHmac("sha256", key).update(signed).digest("base64url")}`;
}
