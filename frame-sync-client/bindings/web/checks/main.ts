// `main.js NAME` runs one check in a browser. Its working directory is a project with the package installed.

import assert from "node:assert/strict";
import type { Browser } from "puppeteer-core";
import { pageErrors, startBrowser } from "./browser.js";

const LONGEST_MS = 600_000;

const name = process.argv[2] ?? "";
const checks = (await import(`./${name}.js`)) as Record<string, (browser: Browser) => Promise<string>>;
setTimeout(() => assert.fail(`${name} hangs`), LONGEST_MS);
const browser = await startBrowser();
try {
  const shown = await checks[name]?.(browser);
  assert.deepEqual(pageErrors, []);
  console.log(`${name}, in ${await browser.version()}: ${shown ?? assert.fail("there is no such check")}`);
} finally {
  await browser.close();
}
process.exit();
