// `main.js NAME` runs one check in a browser. Its working directory is a project with the package installed.

import assert from "node:assert/strict";
import { browsers, pageErrors } from "./browser.js";

const LONGEST_MS = 600_000;

const name = process.argv[2] ?? "";
const checks = (await import(`./${name}.js`)) as Record<string, () => Promise<string>>;
setTimeout(() => assert.fail(`${name} hangs`), LONGEST_MS);
try {
  const shown = await checks[name]?.();
  assert.deepEqual(pageErrors, []);
  console.log(
    `${name}, in ${(await browsers[0]?.version()) ?? ""}: ${shown ?? assert.fail("there is no such check")}`,
  );
} finally {
  await Promise.all(browsers.map((browser) => browser.close()));
}
process.exit();
