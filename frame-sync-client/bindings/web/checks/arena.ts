// Arena, as the README serves it. A desktop hosts, a phone and a native client come by its link, the desktop
// reloads, and all end on one checksum, to which the phone's recording replays natively. Pictures of the
// screens are left in the folder `SCREENSHOTS`, if that is set.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readReplay } from "frame-sync";
import type { Page } from "puppeteer-core";
import { newWindow } from "./browser.js";
import { drop, Program, until } from "./relay.js";

const PHONE = { width: 844, height: 390, deviceScaleFactor: 2, isMobile: true, hasTouch: true };

async function status(page: Page, pattern: RegExp): Promise<string> {
  const look = () => page.$eval("#status", (it) => it.textContent);
  return until(`the status is ${pattern.source}`, async () => pattern.exec(await look())?.input, 120).catch(
    async (cause: unknown) => {
      throw new Error(`it is: ${await look()}`, { cause });
    },
  );
}

async function picture(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  await page.screenshot({ path: `${folder}/${name}.png` });
}

/** Holds the key for a frame of the display, however slow that is. */
async function press(page: Page, key: "ArrowDown" | "Enter"): Promise<void> {
  await page.keyboard.press(key);
  await page.evaluate(
    () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))),
  );
}

export async function arena(): Promise<string> {
  const site = await new Program(`${process.env.REPOSITORY ?? "."}/examples/arena/web/serve`).says(
    /Play at (\S+)/,
  );
  const [desktop, phone] = [await newWindow(), await newWindow()];
  await desktop.setViewport({ width: 1280, height: 800 });
  await phone.setViewport(PHONE);
  await phone.goto(`${site}?name=Phone#nonsense`);
  await status(phone, /code/);
  await picture(phone, "phone-failed");
  await phone.goto("about:blank");

  await desktop.goto(`${site}?name=Desk&seconds=60&bots=2`);
  await status(desktop, /^Menu/);
  await picture(desktop, "desktop-menu");
  await press(desktop, "ArrowDown");
  await press(desktop, "Enter");
  await status(desktop, /^Lobby: 1/);
  const { hash } = new URL(await desktop.evaluate(() => location.href));
  await phone.goto(`${site}?name=Phone${hash}`);
  const native = new Program("arena", "--headless", "--bots", "1", "join", `${site}${hash}`);
  await status(desktop, /^Lobby: 3/);
  await Promise.all([picture(desktop, "desktop-lobby"), picture(phone, "phone-lobby")]);
  await press(desktop, "Enter");
  await Promise.all([status(desktop, /^Playing/), status(phone, /^Playing/)]);

  await sleep(3000);
  await desktop.keyboard.down("d");
  await desktop.keyboard.down("ArrowLeft");
  const [fly, fire] = [
    await phone.touchscreen.touchStart(90, 290),
    await phone.touchscreen.touchStart(760, 290),
  ];
  await sleep(500);
  await Promise.all([fly.move(130, 270), fire.move(720, 260)]);
  await sleep(2000);
  await Promise.all([picture(desktop, "desktop-playing"), picture(phone, "phone-playing")]);
  await fly.end();
  await fire.end();
  await desktop.reload();
  await status(desktop, /^Playing/);
  drop(100, ["udp", "tcp"], [7778]);
  await status(phone, /^(Stalled|Reconnecting)/);
  await picture(phone, "phone-stalled");
  drop(0, ["udp"], [7778]);

  const finished = await status(desktop, /^Finished/);
  assert.equal(await status(phone, /^Finished/), finished);
  const checksum = `checksum ${/[\da-f]{16}/.exec(finished)?.[0] ?? assert.fail(finished)}`;
  assert.match(await native.output(), new RegExp(`${checksum}.*"Phone"`));
  await phone.locator("#replay").click();
  await until("the replay is saved", () => existsSync("arena.replay"));
  assert.match(
    await new Program("arena", "replay", "arena.replay", "--headless").output(),
    new RegExp(checksum),
  );
  const { commands } = await readReplay(readFileSync("arena.replay"));
  for (const seat of [0, 1, 2]) {
    // An untouched stick only flips its one bit.
    const sticks = commands.filter((it) => it.seat === seat && it.held).map((it) => it.payload.join());
    assert.ok(new Set(sticks).size > 2, `the input of seat ${seat} has counted`);
  }
  await Promise.all([picture(desktop, "desktop-finished"), picture(phone, "phone-finished")]);
  await phone.touchscreen.tap(422, 200);
  await status(phone, /^Lobby/);
  await phone.setViewport({ ...PHONE, width: PHONE.height, height: PHONE.width });
  await picture(phone, "phone-upright");
  return `two browsers, a native client and the replay have the ${checksum}`;
}
