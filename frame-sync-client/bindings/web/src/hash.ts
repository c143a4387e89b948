import * as checked from "./arguments.js";

/** A quick 64-bit hash for {@link Game.checksum}. It is the same in every browser, and is not cryptographic. */
export function hash(bytes: Uint8Array): bigint {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (const byte of checked.bytes(bytes, "what is hashed")) {
    low = Math.imul(low ^ byte, 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ low, 0x85ebca6b);
  }
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}
