// Members of a room see each other's labels, data and chat unchanged, and are told what is denied.
// A page that is reloaded in the lobby keeps its place.

import assert from "node:assert/strict";
import type { RoomOptions } from "frame-sync";
import type { Page } from "puppeteer-core";
import { newWindow, serveFiles } from "./browser.js";
import { startRelay } from "./relay.js";

const MARKUP = `<img src=x onerror="alert('é')"> %s`;

export async function rooms(): Promise<string> {
  const options = { game: "check", build: "1", relays: [(await startRelay("--rooms")).web] };
  const page = await newWindow();
  await page.goto(`${await serveFiles()}/checks/page/blank.html`);
  const seen = await page.evaluate(
    async (options, markup) => {
      const { Client, FrameSyncError, Room } = await import("frame-sync");
      const why = (error: unknown) => (error instanceof FrameSyncError ? error.refusal : String(error));
      const host = await Room.create({ seats: 3 }, options);
      const joined = host.once("joined");
      const guest = await Room.join(host.code, { ...options, label: markup, data: Uint8Array.of(5) });
      const { label, data, id } = await joined;
      guest.chat(markup);
      const { text } = await host.once("chat");
      guest.setLocked(true);
      const denied = (await guest.once("denied")).refusal;
      const otherBuild = await Room.join(host.code, { ...options, build: "2" }).catch(why);
      host.setParams({ seats: 3, data: "map" });
      while (guest.params.data !== "map") await guest.once("changed");
      guest.takeSeat(2);
      guest.setReady(true);
      while (!host.canStart) await host.once("changed");
      host.start();
      const client = await Client.join((await guest.once("started")).ticket);
      host.remove(id);
      const removed = (await guest.once("failed")).refusal;
      return [
        label,
        [...data],
        text,
        denied,
        otherBuild,
        client.seat,
        client.params.data,
        removed,
        guest.state,
      ];
    },
    options,
    MARKUP,
  );
  assert.deepEqual(seen, [MARKUP, [5], MARKUP, "denied", "mismatch", 2, "map", "removed", "closed"]);
  await reloadInLobby(page, options);
  return "a guest joined, chatted, changed seats, got a ticket and was removed; a host outlived a reload";
}

async function reloadInLobby(page: Page, options: RoomOptions): Promise<void> {
  const { code, me } = await page.evaluate(async (options) => {
    const { Room } = await import("frame-sync");
    const room = await Room.create({ seats: 3, minSeats: 2 }, options);
    room.chat("before");
    await room.once("chat");
    return { code: room.code, me: room.me };
  }, options);
  await page.reload();
  const comeBack = async (code: string, options: RoomOptions) => {
    const { Room } = await import("frame-sync");
    const room = await Room.join(code, options);
    room.chat("after");
    const { text } = await room.once("chat");
    return [room.me, room.isHost, room.members.length, room.params.minSeats, text];
  };
  assert.deepEqual(await page.evaluate(comeBack, code, options), [me, true, 1, 2, "after"]);
}
