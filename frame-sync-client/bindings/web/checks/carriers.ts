// A browser left to itself uses WebTransport, goes on over WebSocket without UDP, and returns. It
// outlives a page that is busy, and says why it cannot join.

import assert from "node:assert/strict";
import { newWindow, Player, serveFiles } from "./browser.js";
import { drop, newMatch, portOf, startRelay } from "./relay.js";

export async function carriers(): Promise<string> {
  const relay = await startRelay();
  const blockUdp = (on: boolean) => {
    drop(on ? 100 : 0, ["udp"], [portOf(relay.web)]);
  };
  blockUdp(true);
  const player = await Player.open({ ticket: newMatch([relay], { seats: 1 })({ seat: 0 }) });
  assert.equal((await player.seesPlay(0)).carrier, "webSocket");
  const change = async (carrier: string) => {
    const began = Date.now();
    blockUdp(carrier === "webSocket");
    await player.until(`it uses ${carrier}`, (it) => it.carrier === carrier);
    const seconds = (Date.now() - began) / 1000;
    await player.seesPlay(0);
    return seconds.toFixed(1);
  };
  const [up, down] = [await change("webTransport"), await change("webSocket")];
  blockUdp(false);

  await player.page.evaluate(() => {
    for (const end = performance.now() + 5000; performance.now() < end;);
  });
  const { outOfOrder, drops } = await player.seesPlay(0);
  assert.deepEqual([outOfOrder, drops[0]], [0, 0]);

  const sign = newMatch([relay], { seats: 1, seat: 0 });
  const nowhere = { relays: ["relay.invalid:1"], web: ["http://127.0.0.1:2"] };
  const tickets = [sign({ exp: 1 }), sign({ web: undefined }), sign(nowhere), "nonsense"];
  const page = await newWindow();
  await page.goto(`${await serveFiles()}/checks/page/blank.html`);
  const [expired, native, unreachable, nonsense, aborted] = await page.evaluate(async (tickets) => {
    const { Client, FrameSyncError } = await import("frame-sync");
    const why = (error: unknown) =>
      error instanceof FrameSyncError
        ? `${error.kind} ${error.refusal ?? ""}: ${error.message}`
        : String(error);
    const joins = tickets.map((ticket) => Client.join(ticket, { connectTimeoutMs: 4000 }));
    joins.push(Client.join(tickets[2] ?? "", { signal: AbortSignal.timeout(100) }));
    return Promise.all(joins.map((join) => join.then(() => "joined", why)));
  }, tickets);
  assert.match(expired ?? "", /^refused expired: /);
  assert.match(native ?? "", /^config .*no `web` claim/);
  assert.match(unreachable ?? "", /^unreachable .*WebSocket to http:\/\/127.0.0.1:2: it could not be opened/);
  assert.match(nonsense ?? "", /^ticket /);
  assert.match(aborted ?? "", /^TimeoutError/);
  return `over to WebSocket ${down} s after UDP was cut, and back ${up} s after it was let through`;
}
