// Tally, the game of the C and C# checks, with the rules of `bindings/checks/tally.h`, and a guest who
// plays it in their room.

import { Client, type Game, Room, type Start, type Step } from "frame-sync";

const LAST_STEP = 600;

function fold(mix: bigint, value: bigint | number): bigint {
  return BigInt.asUintN(64, (mix ^ BigInt(value)) * 0x100000001b3n);
}

class Tally implements Game {
  #mix = 0n;
  #scores = [0, 0, 0];

  start({ seed, params, players }: Start): void {
    const brought = players.flatMap(({ seat, data }) => [seat, ...data]);
    this.#mix = [params.tickMs ?? 0, ...brought].reduce(fold, seed);
    this.#scores = [0, 0, 0];
  }

  execute(step: Step): void {
    if (step.number >= LAST_STEP) return;
    const sent = step.commands.flatMap(({ seat, payload }) => [seat, ...payload]);
    this.#mix = [step.number, ...sent].reduce(fold, this.#mix);
    this.#scores = this.#scores.map((score, seat) => {
      const hasPaused = step.events.some((it) => it.type === "paused" && it.seat === seat);
      return score + (hasPaused ? 1000 : 0) + (step.held(seat)[0] ?? 0);
    });
  }

  checksum(): bigint {
    return this.#scores.reduce(fold, this.#mix);
  }
}

/** Plays three matches, and gives a line with the seat and the checksum for each. */
export async function visit(code: string, relay: string): Promise<string[]> {
  const room = await Room.join(code, { game: "tally", build: "1", relays: [relay], label: "Player" });
  const lines = [];
  while (lines.length < 3) {
    room.setReady(true);
    const [client, game] = [await Client.join((await room.once("started")).ticket), new Tally()];
    await client.run(game, ({ frame = 0, steps }) => {
      if (steps === 0 || client.state === "ended") return;
      if (2 * frame < LAST_STEP) client.send(Uint8Array.of(frame));
      else client.finish(new Uint8Array(BigUint64Array.of(game.checksum()).buffer));
    });
    lines.push(`seat ${client.seat ?? ""} ${game.checksum().toString(16).padStart(16, "0")}`);
    client.close();
  }
  room.close();
  return lines;
}
