/**
 * Lockstep and rollback multiplayer for browser games. Implement {@link Game}, and give it to a
 * {@link Client}.
 *
 * @packageDocumentation
 */

export { Client } from "./client.js";
export type { Command, Ending } from "./client.js";
export { Effects } from "./effects.js";
export type { Effect } from "./effects.js";
export { FrameSyncError } from "./error.js";
export type { ErrorKind } from "./error.js";
export type * from "./events.js";
export type * from "./game.js";
export { hash } from "./hash.js";
export type * from "./options.js";
export { checkDeterminism, readReplay, readSavedGame, verify } from "./replay.js";
export type { ReplayInfo, SavedGameInfo } from "./replay.js";
export { Room } from "./room.js";
export type { Member, RoomEvents, RoomOptions, RoomState } from "./room.js";
export type * from "./stats.js";
export { setLogLevel } from "./wasm.js";
