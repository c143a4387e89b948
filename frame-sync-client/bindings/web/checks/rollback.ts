// Two clients of one page play at 60 Hz with rollback, each with input that changes often. One chats
// and saves the game, and the other is closed with a command still to deliver.

import assert from "node:assert/strict";
import { newWindow, serveFiles } from "./browser.js";
import { newMatch, startRelay } from "./relay.js";

export async function rollback(): Promise<string> {
  const sign = newMatch([await startRelay()], { seats: 2, tick_hz: 60, multiple: 1 });
  const page = await newWindow();
  await page.goto(`${await serveFiles()}/checks/page/blank.html`);
  const tickets = [sign({ seat: 0 }), sign({ seat: 1 })];
  const seen = await page.evaluate(async (tickets) => {
    const { Client, readSavedGame } = await import("frame-sync");
    const url = "/checks/page/duel.js";
    const { Duel } = (await import(url)) as typeof import("./page/duel.js");
    const enter = async (ticket = "") => {
      const [client, game] = [await Client.join(ticket), new Duel()];
      client.on("verdict", () => game.faults.push("a desync"));
      void client.run(game);
      return { client, game };
    };
    const [ann, bob] = await Promise.all([enter(tickets[0]), enter(tickets[1])]);
    const wait = async (holds: () => boolean) => {
      while (!holds()) await new Promise((resolve) => setTimeout(resolve, 50));
    };
    await wait(() => ann.game.confirmed.length > 300 && bob.game.confirmed.length > 300);
    ann.client.sendSide(Uint8Array.of(7), [1]);
    const side = await bob.client.once("side");
    const saved = await readSavedGame(await ann.client.save());
    const { outcome } = await ann.client.send(Uint8Array.of(1)).outcome;
    const { rollbacks } = ann.client.stats;
    bob.client.send(Uint8Array.of(2));
    bob.client.close();
    await wait(() => ann.game.lastCommand === 2);
    return {
      rollbacks,
      states: [ann, bob].map(({ game }) => game.confirmed.slice(0, 300)),
      rest: [
        [...ann.game.faults, ...bob.game.faults],
        side.from,
        [...side.bytes],
        saved.steps >= 300,
        outcome,
      ],
    };
  }, tickets);
  assert.deepEqual(seen.states[0], seen.states[1]);
  assert.ok(seen.rollbacks > 0 && new Set(seen.states[0]).size > 100);
  assert.deepEqual(seen.rest, [[], 0, [7], true, "executed"]);
  return `300 confirmed states are equal, after ${seen.rollbacks} rollbacks`;
}
