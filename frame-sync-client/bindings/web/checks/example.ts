// The example, under Vite with no settings: built, and on its development server. A host makes a room, a
// friend comes by the link and reloads mid-match, and both see one score.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import type { Page } from "puppeteer-core";
import { newWindow, serveFiles } from "./browser.js";
import { Program, startRelay, until } from "./relay.js";

const VITE = "../node_modules/.bin/vite";

function status(page: Page, pattern: RegExp): Promise<string> {
  const look = () => page.$eval("#status", (it) => it.textContent);
  return until(`the status is ${pattern.source}`, async () => pattern.exec(await look())?.input);
}

export async function example(): Promise<string> {
  const query = `?seconds=12&relay=${(await startRelay("--rooms")).web}`;
  execFileSync(VITE, ["build", "example", "--base", "./", "--logLevel", "error"]);
  const developing = await new Program(VITE, "example", "--host", "127.0.0.1").says(/(http:\S+\/)/);
  const [host, friend, stranger] = [await newWindow(), await newWindow(), await newWindow()];
  await host.goto(`${await serveFiles()}/example/dist/index.html${query}`);
  await status(host, /^Start when/);
  const { hash } = new URL(await host.$eval("a", (link) => link.href));
  await stranger.goto(`${developing}${query}#nonsense`);
  await status(stranger, /code/);
  await friend.goto(`${developing}${query}${hash}`);
  await status(friend, /^The host starts/);
  await until("the friend is ready", () => host.$eval("#members", (it) => it.children.length === 2));
  await host.locator("#start").click();
  await status(friend, /^You are Orange/);
  await friend.reload();
  await status(friend, /^You are Orange/);
  for (const page of [host, friend]) await page.click("canvas");
  const scores = await status(host, /^Blue \d\d, Orange \d\d,/);
  assert.equal(await status(friend, /^Blue/), scores);
  await until("there can be a rematch", () => host.$eval("button", (it) => !it.disabled));
  return scores;
}
