import type { Params } from "./options.js";

/**
 * A game's logic. Given the same start and steps, it must reach the same state on every machine.
 * Its methods are called only within {@link Client.update}, and must not be async.
 */
export interface Game {
  /** Builds the initial state. It may be called again, and must leave nothing of an earlier state. */
  start(start: Start): void;
  /** Advances the state by one logic step. */
  execute(step: Step): void;
  /** A hash of the state, with which desyncs are found. See {@link hash}. */
  checksum?(): bigint | number | undefined;
  /**
   * The state as an object, or as JSON text, with which a desync is shown as the fields that differ. It is
   * asked for only after a desync, with {@link ClientOptions.dumps}, and while an operator watches.
   */
  describe?(): object | string | undefined;

  /** All of the state. With `load`, it makes rejoins and repairs quick, and allows prediction. */
  save?(): Uint8Array;
  /**
   * Replaces the state with a saved one. The bytes may come from another player: throw or return
   * false if they are malformed. The library then restores the state.
   */
  load?(bytes: Uint8Array): unknown;

  /** Copies the state into `slot`, which is below 128. With `restore`, it turns rollback on. */
  keep?(slot: number): void;
  /** Replaces the state with a copy of the one in `slot`. */
  restore?(slot: number): void;
  /**
   * With rollback: the input for `frame`, of up to 255 bytes, or a list for up to 8 players on this
   * machine. If it gives nothing, the last input stands.
   */
  input?(frame: number): Uint8Array | readonly Uint8Array[] | undefined;
  /** With rollback: the predicted steps from `step` on are void. See {@link Effects}. */
  undo?(step: number): void;
  /** With rollback: `step` is final, as it was last run. */
  confirm?(step: number): void;
}

/** All from which a game may build its initial state. */
export interface Start {
  /** The match's random seed, of 64 bits. */
  readonly seed: bigint;
  readonly params: Params;
  /** The game time that one step stands for. */
  readonly stepMs: number;
  /** The seats that start, lowest first, each with its start data. */
  readonly players: readonly { readonly seat: number; readonly data: Uint8Array }[];
}

/** One logic step. Its arrays are the game's to keep. */
export interface Step {
  /** From 0. */
  readonly number: number;
  /** The relay's frame that it belongs to. */
  readonly frame: number;
  /** What else happens in this step. Handle these before the commands. */
  readonly events: readonly StepEvent[];
  /** In the same order on every machine. Nobody has checked a payload: ignore one that is malformed. */
  readonly commands: readonly { readonly seat: number; readonly payload: Uint8Array }[];
  /** The seats that have joined, and have not dropped or gone. */
  readonly present: readonly number[];
  /** With rollback, the input of every player who has one, by seat and then by player. */
  readonly inputs: readonly Input[];
  /** Whether the step is a guess. It must change the state exactly as a confirmed step would. */
  readonly predicted: boolean;
  /** Whether it is run again to rebuild the state, so that its sounds have been played. */
  readonly repeated: boolean;
  /** What `seat` is {@link Client.hold | holding}. Empty means neutral. */
  held(seat: number): Uint8Array;
  /** With rollback, what a seat's local player gave for this frame. Empty means neutral. */
  input(seat: number, player?: number): Uint8Array;
}

/** One player's input in one step. */
export interface Input {
  readonly seat: number;
  /** Which of the players on that machine it is, from 0. */
  readonly player: number;
  readonly bytes: Uint8Array;
  /** Whether it is a guess at another machine's input. The state must not depend on this. */
  readonly predicted: boolean;
}

/** Something other than a command that every client sees at the same step. */
export type StepEvent =
  | { readonly type: "joined"; readonly seat: number; readonly data: Uint8Array }
  | { readonly type: "dropped" | "returned" | "left" | "paused"; readonly seat: number }
  | { readonly type: "removed"; readonly seat: number; readonly reason: "keptDiverging" | "kicked" }
  | { readonly type: "resumed" | "pauseExpired" }
  | { readonly type: "ended"; readonly reason: EndReason };

/** Why a match ended. */
export type EndReason = "finished" | "abandoned" | "loadTimeout" | "tooLong" | "stopped" | "other";
