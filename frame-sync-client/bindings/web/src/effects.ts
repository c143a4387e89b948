import type { Step } from "./game.js";

/** What to do about an effect. Each `"play"` is followed by one `"confirm"` or one `"cancel"`. */
export interface Effect<E> {
  readonly action: "play" | "cancel" | "confirm";
  readonly effect: E;
}

/**
 * Turns what steps emit into one `"play"` for each thing that happens, however often rollback runs
 * its step. Keep it outside the game's state, and pass {@link Game.undo} and {@link Game.confirm} on.
 *
 * An equal effect that a rollback moves to another step counts as the same one. So let it say who did
 * what, as `"hit 2"` does, and leave out what a rollback changes slightly, such as a position.
 */
export class Effects<E extends string | number = string> {
  #open: { step: number; effect: E; undone: boolean }[] = [];
  #news: Effect<E>[] = [];

  /** Says that `effect` happens in `step`, whether or not that is predicted. */
  emit(step: Pick<Step, "number" | "repeated">, effect: E): void {
    if (step.repeated) return;
    const same = this.#open.find((it) => it.undone && it.effect === effect);
    if (same) {
      same.step = step.number;
      same.undone = false;
    } else {
      this.#open.push({ step: step.number, effect, undone: false });
      this.#news.push({ action: "play", effect });
    }
  }

  undo(step: number): void {
    for (const open of this.#open) open.undone ||= open.step >= step;
  }

  confirm(step: number): void {
    this.#settle("confirm", (it) => !it.undone && it.step <= step);
  }

  /** What there is to do. Call it between updates: what is still undone then is cancelled. */
  take(): Effect<E>[] {
    this.#settle("cancel", (it) => it.undone);
    return this.#news.splice(0);
  }

  #settle(
    action: "confirm" | "cancel",
    isSettled: (open: { step: number; undone: boolean }) => boolean,
  ): void {
    for (const { effect } of this.#open.filter(isSettled)) this.#news.push({ action, effect });
    this.#open = this.#open.filter((it) => !isSettled(it));
  }
}
