// As a game is deployed: both carriers reach a relay that has a certificate, from a page with the
// Content-Security-Policy of the manual. A page that forbids workers is told so. Chromium only.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { chromiumFlags, newWindow, serveFiles } from "./browser.js";
import { newMatch, startRelay } from "./relay.js";

export async function deployed(): Promise<string> {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90 -subj /CN=relay";
  const rest = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
  execFileSync("openssl", `${request} ${rest}`.split(" "), { stdio: "ignore" });
  const key = new X509Certificate(readFileSync("cert.pem")).publicKey.export({ type: "spki", format: "der" });
  const trusted = createHash("sha256").update(key).digest("base64");
  chromiumFlags.push(`--ignore-certificate-errors-spki-list=${trusted}`, "--webtransport-developer-mode");
  const relay = await startRelay("--web-cert", "cert.pem", "--web-key", "key.pem");
  const web = relay.web.replace("http", "https");
  const page = await newWindow();

  const play = async (carrier: "webTransport" | "webSocket", workers: string) => {
    const policy = `default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src ${workers};
      connect-src ${web} ${web.replace("http", "ws")}`;
    writeFileSync("strict.html", `<meta http-equiv="Content-Security-Policy" content="${policy}">`);
    await page.goto(`${await serveFiles()}/strict.html`);
    const join = async (ticket: string, carrier: "webTransport" | "webSocket") => {
      const url = "/node_modules/frame-sync/dist/index.js";
      const { Client } = (await import(url)) as typeof import("frame-sync");
      return Client.join(ticket, { carrier }).then((client) => client.stats.link?.carrier, String);
    };
    return page.evaluate(join, newMatch([{ ...relay, web }], { seats: 1 })({ seat: 0 }), carrier);
  };
  assert.equal(await play("webTransport", "blob:"), "webTransport");
  assert.equal(await play("webSocket", "blob:"), "webSocket");
  assert.match((await play("webSocket", "'none'")) ?? "", /worker-src blob:/);
  return "both carriers work over TLS, under a strict policy";
}
