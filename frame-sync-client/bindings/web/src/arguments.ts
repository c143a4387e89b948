// WebAssembly would take a string for bytes, or -1 for a frame, and make something of it.

function show(value: unknown): string {
  if (typeof value === "number") return String(value);
  return Object.prototype.toString.call(value).slice("[object ".length, -1).toLowerCase();
}

export function bytes(value: unknown, what: string): Uint8Array {
  // `instanceof` would refuse one that another frame of the page has made.
  if (show(value) === "uint8array") return value as Uint8Array;
  throw new TypeError(`${what} must be a Uint8Array (got ${show(value)})`);
}

export function text(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw new TypeError(`${what} must be a string (got ${show(value)})`);
}

export function list(value: unknown, what: string): unknown[] {
  if (Array.isArray(value)) return value;
  throw new TypeError(`${what} must be an array (got ${show(value)})`);
}

export function whole(value: unknown, what: string, most = 0xffff_ffff): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new RangeError(`${what} must be a whole number from 0 to ${most} (got ${show(value)})`);
}

export function seat(value: unknown): number {
  return whole(value, "a seat", 127);
}

export function checksum(value: unknown): bigint | undefined {
  if (value === undefined) return value;
  if (typeof value === "bigint" || Number.isSafeInteger(value)) {
    return BigInt.asUintN(64, BigInt(value as bigint | number));
  }
  throw new TypeError(`a checksum must be a bigint or a safe integer (got ${show(value)})`);
}
