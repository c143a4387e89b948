// A real browser, and a server of this folder's files for it.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { type Browser, launch, type Page } from "puppeteer-core";
import type {} from "./page/player.js";
import { until } from "./relay.js";

const BROWSER = process.env.BROWSER ?? "chromium";
const IS_FIREFOX = BROWSER.includes("firefox");
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript" };

/** Test drivers turn these on to keep hidden tabs at full speed. */
const UNTHROTTLED = [
  "--disable-background-timer-throttling",
  "--disable-backgrounding-occluded-windows",
  "--disable-renderer-backgrounding",
];

/** What pages have thrown, or logged as the library's errors. */
export const pageErrors: string[] = [];

/** For a check to add to, before its first window. */
export const chromiumFlags: string[] = [];

export const browsers: Browser[] = [];

function launchBrowser(): Promise<Browser> {
  const executablePath = execFileSync("which", [BROWSER], { encoding: "utf8" }).trim();
  if (IS_FIREFOX) return launch({ browser: "firefox", executablePath });
  const args = [
    // Timers once a minute, which otherwise begins after five minutes.
    "--enable-features=IntensiveWakeUpThrottling:grace_period_seconds/10",
    "--enable-unsafe-swiftshader",
    ...chromiumFlags,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
  return launch({ executablePath, args, ignoreDefaultArgs: UNTHROTTLED });
}

/** Serves the working directory, with no headers for cross-origin isolation, and gives its URL. */
export async function serveFiles(): Promise<string> {
  const server = createServer((request, response) => {
    const path = new URL(request.url ?? "/", "http://localhost").pathname;
    readFile(`.${path}`).then(
      (file) => response.writeHead(200, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(file),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A page in a window of its own, so that it hides no other. */
export async function newWindow(): Promise<Page> {
  // The contexts of one Firefox are tabs of one window.
  const browser = (IS_FIREFOX ? undefined : browsers[0]) ?? (await launchBrowser());
  if (!browsers.includes(browser)) browsers.push(browser);
  const downloadBehavior = IS_FIREFOX
    ? undefined
    : ({ policy: "allow", downloadPath: process.cwd() } as const);
  const page = await (await browser.createBrowserContext({ downloadBehavior })).newPage();
  page.on("pageerror", (error) => {
    // Firefox reports each socket that fails to open as one.
    if (!String(error).includes("Firefox can’t establish")) pageErrors.push(String(error));
  });
  page.on("console", (message) => {
    if (message.type() === "error" && message.text().startsWith("frame-sync"))
      pageErrors.push(message.text());
  });
  return page;
}

type Look = ReturnType<Window["player"]["look"]>;

/** A page that plays Ledger. */
export class Player {
  private constructor(readonly page: Page) {}

  static async open(query: Record<string, string>): Promise<Player> {
    const page = await newWindow();
    await page.goto(`${await serveFiles()}/checks/page/index.html?${new URLSearchParams(query).toString()}`);
    return new Player(page);
  }

  async look(): Promise<Look> {
    const look = () => {
      if (pageErrors.length > 0) throw new Error(pageErrors.join("\n"));
      return this.page.evaluate(() => ("player" in globalThis ? window.player.look() : undefined));
    };
    return until("the page has joined", look);
  }

  async until(what: string, holds: (look: Look) => boolean, seconds?: number): Promise<Look> {
    const look = async () => [await this.look()].find(holds);
    return until(what, look, seconds).catch(async (error: unknown) => {
      throw new Error(JSON.stringify(await this.look()), { cause: error });
    });
  }

  /** Waits until 20 more commands of `seat` have been executed here. */
  async seesPlay(seat: number): Promise<Look> {
    const before = (await this.look()).counts[seat] ?? 0;
    return this.until(`seat ${seat} plays`, ({ counts }) => (counts[seat] ?? 0) >= before + 20);
  }

  async endGame(): Promise<void> {
    await this.page.evaluate(() => window.player.client.send(new Uint8Array(1)).id);
  }

  async recording(): Promise<Uint8Array> {
    return Uint8Array.from(await this.page.evaluate(() => [...(window.player.client.replayBytes() ?? [])]));
  }
}
