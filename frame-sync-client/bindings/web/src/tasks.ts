// Has a game do the tasks that the WebAssembly gives.

import * as checked from "./arguments.js";
import type { Game, Start, Step } from "./game.js";

type BareStep = Omit<Step, "held" | "input"> & { holding: { seat: number; bytes: Uint8Array }[] };

export type Task =
  | { kind: "start"; value: Start }
  | { kind: "step"; value: BareStep }
  | { kind: "load"; value: Uint8Array }
  | { kind: "input" | "keep" | "restore" | "undo" | "confirm"; value: number }
  | { kind: "checksum" | "describe" | "save" | "other" };

const NEUTRAL = new Uint8Array();

/** JSON has no maps, sets, typed arrays or big integers, and would turn what is not finite into null. */
function forJson(_: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set || (ArrayBuffer.isView(value) && Symbol.iterator in value)) {
    return [...(value as Iterable<unknown>)];
  }
  const isOdd = typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value));
  return isOdd ? String(value) : value;
}

function describe(game: Game): string | undefined {
  const state = game.describe?.();
  return typeof state === "string" ? state : JSON.stringify(state, forJson);
}

function hasBoth(game: Game, first: keyof Game, second: keyof Game): boolean {
  const [hasFirst, hasSecond] = [typeof game[first] === "function", typeof game[second] === "function"];
  if (hasFirst !== hasSecond) throw new TypeError(`a game needs both ${first}() and ${second}(), or neither`);
  return hasFirst;
}

/** What the game can do. Throws if it has only half of something. */
export function abilities(game: Game): { snapshots: boolean; rollback: boolean } {
  if (typeof game.start !== "function" || typeof game.execute !== "function") {
    throw new TypeError("a game needs start() and execute()");
  }
  const rollback = hasBoth(game, "keep", "restore");
  if (!rollback && typeof game.input === "function") {
    throw new TypeError("a game with input() needs keep() and restore(); without rollback, use Client.hold");
  }
  return { snapshots: hasBoth(game, "save", "load"), rollback };
}

function complete({ holding, ...step }: BareStep): Step {
  return {
    ...step,
    held: (seat) => holding.find((it) => it.seat === seat)?.bytes ?? NEUTRAL,
    input: (seat, player = 0) =>
      step.inputs.find((it) => it.seat === seat && it.player === player)?.bytes ?? NEUTRAL,
  };
}

function load(game: Game, bytes: Uint8Array): boolean {
  try {
    return game.load?.(bytes) !== false;
  } catch (error) {
    console.warn("frame-sync: the game refused a snapshot:", error);
    return false;
  }
}

/** Gives the task's answer, if it has one. */
export function perform(task: Task, game: Game): unknown {
  switch (task.kind) {
    case "start":
      game.start(task.value);
      return undefined;
    case "step":
      game.execute(complete(task.value));
      return undefined;
    case "checksum":
      return checked.checksum(game.checksum?.());
    case "describe":
      return describe(game);
    case "save":
      return checked.bytes(game.save?.(), "what save() returns");
    case "load":
      return load(game, task.value);
    case "input":
      return [game.input?.(task.value) ?? []].flat().map((it) => checked.bytes(it, "an input"));
    case "other":
      return undefined;
    default:
      game[task.kind]?.(task.value);
      return undefined;
  }
}
