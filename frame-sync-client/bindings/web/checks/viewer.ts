// The relay's viewer follows a match of arena, and one of a TypeScript game with 10,000 units and
// markup in its id and state, beside 500 other matches. That game's desync is shown by its field,
// there and by `relay-server explain`. SHOTS may name a folder for screenshots.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import type { Page } from "puppeteer-core";
import { newWindow, serveFiles } from "./browser.js";
import { newMatch, Program, type Relay, startRelay, until } from "./relay.js";

type Herd = typeof import("./page/herd.js");

const TOKEN = "the-token-of-this-relay's-admin-listener";
const MARKUP = '<img src=x onerror="document.title=1">';

function textOf(page: Page, selector: string): Promise<string> {
  return page.$$eval(selector, (all) => all.map((it) => it.textContent).join("|"));
}

async function shows(page: Page, selector: string, words: string): Promise<void> {
  await until(`${selector} shows ${words}`, async () => (await textOf(page, selector)).includes(words));
}

async function shoot(page: Page, name: string): Promise<void> {
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
}

async function changes(page: Page, path: string): Promise<void> {
  const field = `#rows .changed[data-path="${path}"] span`;
  const first = await until(`${path} is marked`, () => textOf(page, field));
  await until(`${path} changes`, async () => ![first, ""].includes(await textOf(page, field)));
}

async function logIn(relay: Relay): Promise<Page> {
  const page = await newWindow();
  await page.setViewport({ width: 1280, height: 860 });
  await page.goto(`http://${await relay.program.says(/admin listening on ([\d.:]+)/)}/ui`);
  await page.locator("#token").fill("wrong");
  await page.keyboard.press("Enter");
  await shows(page, "#login-error", "not this relay");
  await page.locator("#token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await shows(page, "#list-status", "no match");
  await shoot(page, "empty");
  return page;
}

async function followArena(page: Page, relay: Relay): Promise<void> {
  const flags = ["--relay", relay.address, "--headless", "--bots", "2", "--seconds", "20"];
  const arena = new Program("arena", "host", ...flags);
  await page.locator("#matches a").click();
  for (const path of ["ships", "ships[0]", "ships[0].at"]) {
    await page.locator(`#rows button[data-path="${path}"]`).click();
  }
  await changes(page, "ships[0].at.x");
  await shows(page, "#events", "seat 1 joins");
  await shows(page, "#seats", "udp");
  await shoot(page, "arena");
  await arena.output();
  await shows(page, "#notice", "has ended");
  await shoot(page, "ended");
}

async function followHerd(page: Page, relay: Relay): Promise<void> {
  const players = await newWindow();
  await players.goto(`${await serveFiles()}/checks/page/blank.html`);
  const url = "/checks/page/herd.js";
  const herd = await players.evaluateHandle((url) => import(url) as Promise<Herd>, url);
  const sign = newMatch([relay], { match: MARKUP, seats: 3 });
  const tickets = [0, 1, 2].map((seat) => sign({ seat }));
  await herd.evaluate((herd, tickets) => herd.play(tickets, 10_000), tickets);

  await page.locator("#filter").fill("<img");
  await shows(page, "#matches", MARKUP);
  await page.locator("#matches a").click();
  await shows(page, "#rows", `${MARKUP}: ${JSON.stringify(MARKUP)}`);
  await shows(page, "#commands", "seat 2 sends ab02");
  await page.locator('#rows button[data-path="units"]').click();
  await page.$eval("#tree", (tree) => (tree.scrollTop = tree.scrollHeight));
  await shows(page, "#rows", "9999: {2 fields}");
  await page.locator("#search").fill("units.3.");
  await changes(page, "units.3.x");

  await herd.evaluate((herd) => {
    herd.cheat(1);
  });
  await shows(page, "#fields td", "units.7.hp|10|99");
  assert.equal(await page.$$eval("#fields td", (cells) => cells.length), 3);
  await shows(page, "#events", "seat 1 has diverged");
  assert.deepEqual([await page.title(), await page.$("img")], ["Relay", null]);
  await shoot(page, "desync");
  await page.setViewport({ width: 390, height: 844 });
  await shoot(page, "phone");

  const hasAll = () => herd.evaluate(({ dumps }) => (dumps.length >= 3 ? dumps : undefined));
  mkdirSync("dumps");
  for (const [name, bytes] of await until("all have dumped", hasAll)) {
    writeFileSync(`dumps/${name}`, Uint8Array.from(bytes));
  }
  const explained = await new Program("relay-server", "explain", "dumps", "--json").output();
  const fields = [{ path: "units.7.hp", values: { 0: 10, 1: 99, 2: 10 } }];
  assert.deepEqual((JSON.parse(explained) as { fields: unknown }).fields, fields);
  await players.close();
}

async function listMany(page: Page, relay: Relay): Promise<void> {
  const access = ["--relay", relay.address, "--secret-file", "ticket.secret", "--match", "many"];
  const bots = new Program("bots", ...access, "--matches", "500", "--players", "1", "--seconds", "15");
  await page.setViewport({ width: 1280, height: 860 });
  await page.locator("#filter").fill("many");
  await shows(page, "#list-status", "500 of");
  await page.locator("#matches a:last-child").click();
  await changes(page, "steps");
  await shoot(page, "many");
  await bots.output();
}

export async function viewer(): Promise<string> {
  writeFileSync("admin.secret", TOKEN, { mode: 0o600 });
  const relay = await startRelay("--admin-token-file", "admin.secret", "--rooms");
  const page = await logIn(relay);
  await followArena(page, relay);
  await followHerd(page, relay);
  await listMany(page, relay);
  return "it follows arena, 10,000 units and 500 matches, and shows a desync's field";
}
