// A WebTransport player, a WebSocket player and a native UDP player finish one match, through 5% loss,
// a reload, a desync, a minute in a hidden tab and the death of the relay. A spectator watches.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { readReplay, verify } from "frame-sync";
import { Player } from "./browser.js";
import { Ledger, word } from "./page/ledger.js";
import { drop, newMatch, playNatively, portOf, startRelay } from "./relay.js";

const HIDDEN_SECONDS = 60;

export async function match(): Promise<string> {
  const [first, second] = [await startRelay(), await startRelay()];
  const ports = [first, second].flatMap(({ address, web }) => [portOf(address), portOf(web)]);
  drop(5, ["udp", "tcp"], ports);
  const sign = newMatch([first, second], { seats: 3, min_seats: 3 });
  const transport = await Player.open({ ticket: sign({ seat: 0 }), carrier: "webTransport" });
  const socket = await Player.open({ ticket: sign({ seat: 1 }), carrier: "webSocket" });
  const native = playNatively(sign({ seat: 2 }), "native.replay");
  for (const seat of [0, 1, 2]) await socket.seesPlay(seat);

  await transport.page.reload();
  await transport.look();
  await socket.seesPlay(0);

  await socket.page.evaluate(() => {
    window.player.game.fold(1);
  });
  const { news } = await socket.until("the desync is repaired", (it) => it.news.includes("repaired"));
  assert.ok(news.includes("verdict") && news.includes("dumped"), news.join());

  const { drops } = await socket.look();
  const cover = await transport.page.browserContext().newPage();
  await cover.bringToFront();
  const hidden = await transport.until("the tab is hidden", (it) => it.hidden);
  await sleep(HIDDEN_SECONDS * 750);
  first.program.child.kill("SIGKILL");
  await socket.until("the match has moved", (it) => it.news.includes("moved"));
  await sleep(HIDDEN_SECONDS * 250);
  const roster = await socket.page.evaluate(() => window.player.client.roster.map((it) => it.state));
  assert.equal(roster[0], "playing", "the hidden tab has come along to the other relay");
  const stillHidden = await transport.look();
  const timerCalls = stillHidden.timerCalls - hidden.timerCalls;
  assert.ok(stillHidden.hidden && timerCalls < HIDDEN_SECONDS * 3, `${timerCalls} calls are no throttling`);
  await transport.page.bringToFront();
  assert.deepEqual((await socket.seesPlay(0)).drops, drops, "nobody has lost a seat");

  const spectator = await Player.open({ ticket: sign({ role: "spectator" }) });
  await spectator.seesPlay(1);
  await socket.endGame();
  const hasEnded = (player: Player) => player.until("the match has ended", (it) => it.state === "ended");
  const ends = await Promise.all([transport, socket, spectator].map(hasEnded));
  const { checksum, udp } = await native;
  assert.deepEqual([ends[0]?.carrier, ends[1]?.carrier, udp], ["webTransport", "webSocket", true]);
  for (const end of ends) assert.deepEqual([end.checksum, end.outOfOrder], [checksum, 0]);
  await second.program.says(/"status":"(agreed)"/);

  const log = await readReplay(readFileSync("native.replay"));
  for (const player of [transport, socket]) {
    const recording = await player.recording();
    const { commands, frameCount, flaw } = await readReplay(recording);
    assert.deepEqual([flaw, frameCount, commands], [undefined, log.frameCount, log.commands]);
    const game = new Ledger();
    await verify(recording, game, () => word(game.checksum()));
  }
  return (
    `${log.frameCount} frames and ${log.commands.length} commands are equal on all three; ` +
    `a 10 ms timer of the hidden tab ran ${timerCalls} times in a minute`
  );
}
