// Members of a room see each other's labels, data and chat unchanged, and are told what is denied.

import assert from "node:assert/strict";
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
      const why = (error: unknown) => (error instanceof FrameSyncError ? error.kind : String(error));
      const host = await Room.create({ seats: 3 }, options);
      const joined = host.once("joined");
      const guest = await Room.join(host.code, { ...options, label: markup, data: Uint8Array.of(5) });
      const { label, data, id } = await joined;
      guest.chat(markup);
      const { text } = await host.once("chat");
      guest.setLocked(true);
      const denied = (await guest.once("denied")).kind;
      const otherBuild = await Room.join(host.code, { ...options, build: "2" }).catch(why);
      host.setParams({ seats: 3, data: "map" });
      while (guest.params.data !== "map") await guest.once("changed");
      guest.takeSeat(2);
      guest.setReady(true);
      while (!host.canStart) await host.once("changed");
      host.start();
      const client = await Client.join((await guest.once("started")).ticket);
      host.remove(id);
      const removed = (await guest.once("failed")).kind;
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
  assert.deepEqual(seen, [MARKUP, [5], MARKUP, "refused", "refused", 2, "map", "refused", "closed"]);
  return "a guest joined, chatted, changed seats, got a ticket and was removed";
}
