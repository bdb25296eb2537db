// Verifying a receipt. Nothing here uses the network.

import { createHash, createPublicKey, verify as isSigned } from "node:crypto";
import { canonical } from "./canonical.ts";

export type Answer = { outcome: string; reason: string; receipt?: Record<string, string> };
export type Key = { kid: string; kty: string; crv: string; x: string };

const TYPE = "hanria-receipt-v1";
const CLOCK_SKEW_MS = 60_000;

function digest(prefix: string, document: unknown): string {
  return createHash("sha256").update(prefix + canonical(document)).digest("hex");
}

/** Throws unless the receipt is signed, current, and for this answer to these documents. */
export function verify(answer: Answer, mandate: unknown, action: unknown, keys: Key[]): void {
  if (!answer.receipt) throw new Error("the answer has no receipt");
  const { signature, ...rest } = answer.receipt;
  const key = keys.find(({ kid }) => kid === rest.kid);
  if (!key) throw new Error("no published key has the receipt's kid");
  const signed = Buffer.from(`${TYPE}\n${canonical(rest)}`);
  const publicKey = createPublicKey({ key, format: "jwk" });
  if (!isSigned(null, signed, publicKey, Buffer.from(signature, "base64url"))) {
    throw new Error("the receipt's signature is wrong");
  }

  const expected = {
    type: TYPE,
    outcome: answer.outcome,
    mandate_digest: digest("", mandate),
    action_digest: digest("hanria-action-v1", action),
  };
  for (const [field, value] of Object.entries(expected)) {
    if (rest[field] !== value) throw new Error(`the receipt's ${field} does not match`);
  }

  const now = Date.now();
  if (!(Date.parse(rest.issued_at) - CLOCK_SKEW_MS <= now && now < Date.parse(rest.not_after))) {
    throw new Error("the receipt is not valid at this time");
  }
}
