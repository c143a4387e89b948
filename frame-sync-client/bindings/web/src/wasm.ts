// The WebAssembly is part of the script, gzipped, so that no bundler or server needs a setting for it.

import init, { set_log_level } from "./generated/core.js";
import { gzipped } from "./generated/bytes.js";

let loading: Promise<void> | undefined;

async function instantiate(): Promise<void> {
  const text = atob(gzipped);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  await init({ module_or_path: await new Response(unzipped).arrayBuffer() });
}

/** Resolves once the generated functions may be called. */
export function load(): Promise<void> {
  return (loading ??= instantiate());
}

/** Sets how much the library writes to the console: `"warn"` by default. */
export async function setLogLevel(level: "off" | "error" | "warn" | "info" | "debug"): Promise<void> {
  await load();
  if (!set_log_level(level)) throw new RangeError(`there is no log level ${JSON.stringify(level)}`);
}
