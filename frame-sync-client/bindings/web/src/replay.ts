import * as checked from "./arguments.js";
import { attempt, FrameSyncError } from "./error.js";
import type { EndReason, Game } from "./game.js";
import { Check, read_replay, read_saved_game } from "./generated/core.js";
import type { Params } from "./options.js";
import { abilities, perform, type Task } from "./tasks.js";
import { load } from "./wasm.js";

/** What a replay holds. */
export interface ReplayInfo {
  readonly params: Params;
  readonly frameCount: number;
  /** Every command, and every change of a held input. */
  readonly commands: readonly {
    readonly frame: number;
    readonly seat: number;
    readonly payload: Uint8Array;
    readonly held: boolean;
  }[];
  readonly checksums: readonly { readonly frame: number; readonly checksum: bigint }[];
  readonly result: Uint8Array | undefined;
  /** There is none if the recording stops before the match's end. */
  readonly endReason: EndReason | undefined;
  /** Where and how the file is cut or damaged. It plays up to there. */
  readonly flaw: string | undefined;
}

/** What a saved game holds. */
export interface SavedGameInfo {
  /** For the `save` claim of the tickets of a match that goes on from it. */
  readonly id: string;
  /** Those of a match that goes on from it. */
  readonly params: Params;
  readonly steps: number;
  readonly seats: readonly number[];
}

/** Reads a replay file. To watch it, use {@link Client.replay}. */
export async function readReplay(replay: Uint8Array): Promise<ReplayInfo> {
  await load();
  return attempt(() => read_replay(checked.bytes(replay, "a replay")) as ReplayInfo);
}

/** Reads what {@link Client.save} gave. */
export async function readSavedGame(saved: Uint8Array): Promise<SavedGameInfo> {
  await load();
  return attempt(() => read_saved_game(checked.bytes(saved, "a saved game")) as SavedGameInfo);
}

interface CheckTask {
  task: Task;
  game: number;
  isNew: boolean;
}

function run(check: Check, gameFor: (task: CheckTask) => Game): void {
  try {
    for (let next; (next = check.next_task() as CheckTask | undefined);) {
      check.answer(perform(next.task, gameFor(next)));
    }
    attempt(() => {
      check.finding();
    });
  } finally {
    check.free();
  }
}

/**
 * Runs a whole recorded match through `game`, and leaves that in the final state. It rejects if a
 * recorded checksum differs, or if `result` is given and returns other than the recorded result.
 * It also runs in Node.js.
 */
export async function verify(replay: Uint8Array, game: Game, result?: () => Uint8Array): Promise<void> {
  await load();
  const { rollback } = abilities(game);
  const check = attempt(() => Check.verify(checked.bytes(replay, "a replay"), rollback));
  run(check, () => game);
  if (result && (await readReplay(replay)).result?.join() !== checked.bytes(result(), "a result").join()) {
    throw new FrameSyncError("unverified", "the recorded result is missing, or is not the game's");
  }
}

/**
 * Plays a replay on several games: side by side, through snapshots and rollbacks, and started again.
 * It rejects with the first step at which they differ. It blocks for over a second, so call it in a test.
 */
export async function checkDeterminism(replay: Uint8Array, newGame: () => Game): Promise<void> {
  await load();
  const sample = newGame();
  const { snapshots, rollback } = abilities(sample);
  const games = [sample];
  const check = attempt(() => Check.determinism(checked.bytes(replay, "a replay"), snapshots, rollback));
  run(check, ({ game, isNew }) => (games[game] = (isNew ? undefined : games[game]) ?? newGame()));
}
