// What the package does without a relay. It runs in Node.js, as a game's own tests would.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  checkDeterminism,
  Client,
  Effects,
  type Game,
  hash,
  readReplay,
  readSavedGame,
  verify,
} from "frame-sync";
import { Ledger, word } from "./page/ledger.js";

const FAST = { seats: 1, tickMs: 10, checksumMs: 10 };

/** Plays ten commands, and gives the game, its replay and a saved game from its middle. */
async function play() {
  const [client, game] = [await Client.offline(FAST), new Ledger()];
  const ended = client.run(game);
  for (let number = 0; number < 10; number++) {
    assert.equal((await client.send(word(number)).outcome).outcome, "executed");
  }
  const saved = await client.save();
  await client.send(new Uint8Array(1)).outcome;
  while (!game.isOver) await new Promise((resolve) => setTimeout(resolve, 5));
  client.finish(word(game.checksum()));
  assert.deepEqual((await ended)?.outcome?.result, word(game.checksum()));
  return { game, saved, replay: client.replayBytes() ?? new Uint8Array() };
}

const played = await play();

await test("a recording verifies, and not with another game or result", async () => {
  const game = new Ledger();
  await verify(played.replay, game, () => word(game.checksum()));
  assert.equal((await readReplay(played.replay)).commands.length, 11);
  await assert.rejects(
    verify(played.replay, game, () => word(0)),
    { kind: "unverified" },
  );
  await assert.rejects(verify(played.replay, Object.assign(game, { checksum: () => 1 })), {
    kind: "unverified",
  });
  await assert.rejects(verify(new Uint8Array(9), game), { kind: "replay" });
});

await test("a replay plays to its end, and seeks back from there", async () => {
  const [client, game] = [await Client.replay(played.replay), new Ledger()];
  client.setSpeed(8);
  assert.equal((await client.run(game))?.reason, "finished");
  assert.equal(game.checksum(), played.game.checksum());
  client.setSpeed(0);
  client.seek(0);
  while (client.update(game).frame !== 0);
  assert.deepEqual([game.isOver, client.state], [false, "playing"]);
  client.close();
});

await test("a match goes on from a saved game", async () => {
  const { params } = await readSavedGame(played.saved);
  const [client, game] = [await Client.offline(params, { savedGame: played.saved }), new Ledger()];
  while (client.update(game).frame === undefined);
  assert.equal(game.facts.counts[0], 10);
  client.close();
});

await test("the checker passes a sound game, and finds one that draws random numbers", async () => {
  await checkDeterminism(played.replay, () => new Ledger());
  class Unsound extends Ledger {
    override fold(value: number): void {
      super.fold(value ^ (Math.random() * 1e9));
    }
  }
  await assert.rejects(
    checkDeterminism(played.replay, () => new Unsound()),
    { kind: "nondeterministic" },
  );
});

await test("a mistake is an error that names it, and the match goes on", async () => {
  const wrong = (value: unknown) => value as never;
  await assert.rejects(Client.offline(FAST, wrong({ inputDelai: 1 })), /no option "inputDelai"/);
  await assert.rejects(Client.offline(FAST, { inputDelay: -1 }), /`inputDelay` must be a whole number/);
  await assert.rejects(Client.offline(wrong({ seats: 1, tick: 5 })), /no parameter "tick"/);
  await assert.rejects(Client.offline({ seats: 0 }), { kind: "config" });
  await assert.rejects(Client.join(wrong(undefined)), /a ticket must be a string/);
  const [client, game] = [await Client.offline(FAST), new Ledger()];
  assert.throws(() => client.send(wrong("text")), /must be a Uint8Array \(got string\)/);
  assert.throws(() => client.send(new Uint8Array(5000)), { kind: "tooLarge" });
  assert.throws(() => client.sendAt(-1, word(0)), RangeError);
  const idle: Game = { start: () => undefined, execute: () => undefined };
  assert.throws(() => client.update({ ...idle, save: () => word(0) }), /both save\(\) and load\(\)/);
  await assert.rejects(client.run({ ...idle, execute: () => client.update(idle) }), /within the game/);
  await assert.rejects(client.run({ ...idle, checksum: () => 0.5 }), /safe integer/);
  const running = client.run(game);
  assert.equal((await client.send(word(0)).outcome).outcome, "executed");
  client.close();
  assert.equal(await running, undefined);
  assert.throws(() => client.send(word(1)), { kind: "closed" });
});

await test("an effect that a rollback moves plays once, and one that it drops is cancelled", () => {
  const effects = new Effects();
  const take = () => effects.take().map(({ action, effect }) => `${action} ${effect}`);
  effects.emit({ number: 1, repeated: false }, "hit");
  effects.emit({ number: 2, repeated: false }, "miss");
  assert.deepEqual(take(), ["play hit", "play miss"]);
  effects.undo(1);
  effects.emit({ number: 2, repeated: false }, "hit");
  effects.confirm(2);
  assert.deepEqual(take(), ["confirm hit", "cancel miss"]);
});

await test("the hash tells apart all inputs of up to two bytes", () => {
  const pairs = Array.from({ length: 65536 }, (_, n) => Uint8Array.of(n >> 8, n));
  const inputs = [new Uint8Array(), ...pairs.slice(0, 256).map((it) => it.slice(1)), ...pairs];
  assert.equal(new Set(inputs.map(hash)).size, inputs.length);
});
