// A game of many units, which describes its state. A cheat's unit 7 gains health.

import { Client, type Game, hash, type Step } from "frame-sync";

export const MARKUP = '<img src=x onerror="document.title=1">';

class Herd implements Game {
  units = new Map<number, { x: number; hp: number }>();
  isCheating = false;

  constructor(readonly size: number) {}

  start(): void {
    this.units = new Map(Array.from({ length: this.size }, (_, id) => [id, { x: id, hp: 10 }]));
  }

  execute(step: Step): void {
    const [walker, cheat] = [this.units.get(3), this.units.get(7)];
    if (walker) walker.x = step.number;
    if (cheat && this.isCheating) cheat.hp = 99;
    this.isCheating = false;
  }

  checksum(): bigint {
    return hash(Uint8Array.from([...this.units.values()], (unit) => unit.hp));
  }

  describe(): object {
    return { [MARKUP]: MARKUP, seed: 2n ** 63n, units: this.units };
  }
}

const games: Herd[] = [];
/** Each file's name and bytes. */
export const dumps: [string, number[]][] = [];

export async function play(tickets: string[], size: number): Promise<void> {
  const enter = async (ticket: string, seat: number) => {
    const client = await Client.join(ticket, { dumps: true });
    client.on("dumped", ({ name, bytes }) => dumps.push([name, [...bytes]]));
    client.send(Uint8Array.of(0xab, seat));
    void client.run((games[seat] = new Herd(size)));
  };
  await Promise.all(tickets.map(enter));
}

export function cheat(seat: number): void {
  const game = games[seat];
  if (game) game.isCheating = true;
}
