// A game with rollback, whose state is a hash of all inputs.

import { type Game, hash, type Step } from "frame-sync";

export class Duel implements Game {
  mix = 0;
  lastCommand: number | undefined;
  /** The state after each confirmed step. */
  readonly confirmed: number[] = [];
  readonly faults: string[] = [];
  readonly #after: number[] = [];
  readonly #slots: number[] = [];
  #pressed = 0;

  start(): void {
    this.mix = 0;
  }

  execute(step: Step): void {
    for (const seat of step.present) this.mix = (Math.imul(this.mix, 31) + (step.input(seat)[0] ?? 0)) | 0;
    for (const { payload } of step.commands) this.lastCommand = payload[0];
    this.#after[step.number] = this.mix;
  }

  input(frame: number): Uint8Array {
    if (frame % 5 === 0) this.#pressed = 1 + Math.floor(Math.random() * 255);
    return Uint8Array.of(this.#pressed);
  }

  keep(slot: number): void {
    this.#slots[slot] = this.mix;
  }

  restore(slot: number): void {
    this.mix = this.#slots[slot] ?? NaN;
  }

  confirm(step: number): void {
    if (step !== this.confirmed.length) this.faults.push(`step ${step} was confirmed out of turn`);
    this.confirmed.push(this.#after[step] ?? NaN);
  }

  checksum(): bigint {
    return hash(this.save());
  }

  save(): Uint8Array {
    return new Uint8Array(Int32Array.of(this.mix).buffer);
  }

  load(bytes: Uint8Array): void {
    this.mix = new DataView(bytes.buffer).getInt32(0, true);
  }
}
