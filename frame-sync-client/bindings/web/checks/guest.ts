// The browser's part in `bindings/check browser`. It joins the room `ROOM` at the URL `RELAY`, and writes
// its seats and checksums to the file `SUMS`.

import { writeFileSync } from "node:fs";
import { chromiumFlags, newWindow, serveFiles } from "./browser.js";

export async function guest(): Promise<string> {
  const { ROOM = "", RELAY = "", SUMS = "" } = process.env;
  // This one check has no network namespace to keep the browser at home.
  chromiumFlags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
  const page = await newWindow();
  await page.goto(`${await serveFiles()}/checks/page/blank.html`);
  const visit = async (code: string, relay: string) => {
    const url = "/checks/page/tally.js";
    return ((await import(url)) as typeof import("./page/tally.js")).visit(code, relay);
  };
  const lines = await page.evaluate(visit, ROOM, RELAY);
  writeFileSync(SUMS, `${lines.join("\n")}\n`);
  return `played ${lines.length} matches`;
}
