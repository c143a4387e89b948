// The rules. Each player's brush moves towards where they point, and paints what it crosses. Whoever has
// the most cells at the end wins.

import { type Game, hash, type Start, type Step } from "frame-sync";

export const SIDE = 24;
export const SEATS = 4;
const CELLS = SIDE * SIDE;

export class Paint implements Game {
  // All of the state is in one array: each cell's owner plus one, each brush's x and y, and the time.
  #state = new Uint8Array(CELLS + 2 * SEATS + 2);
  readonly cells = this.#state.subarray(0, CELLS);
  readonly #brushes = this.#state.subarray(CELLS, -2);
  readonly #clock = new DataView(this.#state.buffer, this.#state.length - 2);
  onOver?: (checksum: bigint) => void;

  start({ params, stepMs }: Start): void {
    this.cells.fill(0);
    this.#brushes.set([0, 0, SIDE - 1, SIDE - 1, SIDE - 1, 0, 0, SIDE - 1]);
    this.#clock.setUint16(0, (Number(params.data) * 1000) / stepMs);
  }

  execute(step: Step): void {
    if (this.stepsLeft === 0) {
      // A predicted step may be wrong, so the result waits for a confirmed one.
      if (!step.predicted) this.onOver?.(this.checksum());
      return;
    }
    this.#clock.setUint16(0, this.stepsLeft - 1);
    if (step.number % 2 === 1) return;
    for (const seat of step.present.filter((seat) => seat < SEATS)) {
      // Another player's input may be anything.
      const move = (from: number, to = from) => from + Math.sign(Math.min(to, SIDE - 1) - from);
      const [[x, y], aim] = [this.brush(seat), step.held(seat)];
      const next = [move(x, aim[0]), move(y, aim[1])] as const;
      this.#brushes.set(next, 2 * seat);
      this.cells[next[1] * SIDE + next[0]] = seat + 1;
    }
  }

  checksum(): bigint {
    return hash(this.#state);
  }

  save(): Uint8Array {
    return this.#state.slice();
  }

  load(bytes: Uint8Array): boolean {
    if (bytes.length === this.#state.length) this.#state.set(bytes);
    return bytes.length === this.#state.length;
  }

  brush(seat: number): [x: number, y: number] {
    return [this.#brushes[2 * seat] ?? 0, this.#brushes[2 * seat + 1] ?? 0];
  }

  score(seat: number): number {
    return this.cells.filter((owner) => owner === seat + 1).length;
  }

  get stepsLeft(): number {
    return this.#clock.getUint16(0);
  }
}
