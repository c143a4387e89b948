// Ledger, the tiny game of these checks. `../peer.rs` has the same rules and the same snapshots.
//
// A command is its own number among its seat's, so one that is lost, repeated or out of order shows.
// Any other command ends the game.

import type { Game, Start, Step } from "frame-sync";

const SEATS = 3;
const [MIX, OVER, OUT_OF_ORDER, COUNTS, DROPS] = [0, 1, 2, 3, 3 + SEATS];

export function word(number: number): Uint8Array {
  return new Uint8Array(Uint32Array.of(number).buffer);
}

export class Ledger implements Game {
  words = new Uint32Array(DROPS + SEATS);

  start({ seed }: Start): void {
    this.words.fill(0);
    this.fold(Number(BigInt.asUintN(32, seed)));
  }

  execute(step: Step): void {
    if (this.isOver) return;
    this.fold(step.number);
    for (const event of step.events) if (event.type === "dropped") this.#add(DROPS + event.seat, 1);
    for (const { seat, payload } of step.commands) {
      if (payload.length !== 4) {
        this.words[OVER] = 1;
        continue;
      }
      const number = new DataView(payload.buffer).getUint32(0, true);
      this.#add(OUT_OF_ORDER, Number(number !== this.words[COUNTS + seat]));
      this.#add(COUNTS + seat, 1);
      this.fold(number ^ seat);
    }
  }

  checksum(): number {
    return this.words.reduce((sum, value) => (Math.imul(sum, 31) + value) >>> 0, 0);
  }

  save(): Uint8Array {
    return new Uint8Array(this.words.slice().buffer);
  }

  load(bytes: Uint8Array): boolean {
    if (bytes.length !== this.words.byteLength) return false;
    this.words = new Uint32Array(bytes.slice().buffer);
    return true;
  }

  fold(value: number): void {
    this.words[MIX] = Math.imul((this.words[MIX] ?? 0) ^ value, 0x01000193);
  }

  get isOver(): boolean {
    return this.words[OVER] !== 0;
  }

  get facts(): { outOfOrder: number; counts: number[]; drops: number[] } {
    const [counts, drops] = [[...this.words.slice(COUNTS, DROPS)], [...this.words.slice(DROPS)]];
    return { outOfOrder: this.words[OUT_OF_ORDER] ?? 0, counts, drops };
  }

  #add(index: number, amount: number): void {
    this.words[index] = (this.words[index] ?? 0) + amount;
  }
}
