import type { FrameSyncError } from "./error.js";
import type { EndReason } from "./game.js";

/** Where a client stands with its match. The last three are final. */
export type State =
  "connecting" | "lobby" | "playing" | "reconnecting" | "restoring" | "ended" | "left" | "failed";

/** What became of a command. */
export type CommandOutcome =
  /** It is in the log, and every client executes it. */
  | { readonly outcome: "executed"; readonly frame: number }
  /** It came too late and nobody executes it, or the client lost the match before it could find out. */
  | { readonly outcome: "discarded" | "unknown"; readonly frame?: undefined };

/** How a match came out. */
export interface Outcome {
  readonly kind: "agreed" | "disputed" | "abandoned" | "unknown" | "forfeit";
  /** What most players gave to {@link Client.finish}. */
  readonly result: Uint8Array | undefined;
  /** The seats that reported something else. */
  readonly dissenters: readonly number[];
  /** Whether the match had a desync that was not settled. */
  readonly flagged: boolean;
}

/**
 * News for the game's UI, by name, for {@link Client.on}. None of it may steer the simulation, since
 * each client learns it at a different moment.
 */
export interface ClientEvents {
  /** {@link Client.state} has changed. */
  state: State;
  /** The game has executed all that its seat sent before this client took it, as before a reload. */
  historyKnown: object;
  /** The relay has not been heard for about a second. The game need do nothing. */
  interrupted: object;
  restored: object;
  /** The match goes on at another relay, or at the same one restarted. */
  moved: { readonly relay: string };
  /** The match went on without some frames that this client had. Its commands are sent again. */
  rewound: object;
  /** Each command gets one, in the order of sending. */
  command: CommandOutcome & { readonly id: number };
  /** The players' checksums differ. If this client has diverged, it repairs itself. */
  verdict: {
    readonly kind: "diverged" | "disputed" | "inconclusive";
    readonly frame: number;
    readonly seats: readonly number[];
    readonly message: string;
  };
  /** This client's state was replaced: by the snapshot of that frame, or else by running the match again. */
  repaired: { readonly snapshot: number | undefined };
  /** A snapshot was malformed or failed the agreed checksum. Another player is asked. */
  snapshotRejected: object;
  /** A message outside the frames, from a seat or else from the referee. */
  side: { readonly from: number | undefined; readonly bytes: Uint8Array };
  pauseDenied: object;
  speedDenied: object;
  /** A file about a desync, to be stored under its name. See {@link ClientOptions.dumps}. */
  dumped: { readonly frame: number; readonly name: string; readonly bytes: Uint8Array };
  /** The recording has stopped. The match goes on. */
  writeFailed: { readonly reason: string };
  /** The state differs from the one that the replay recorded. Playback goes on. */
  replayDiverged: { readonly frame: number };
  /** The match is over, and every frame has been executed. */
  ended: { readonly reason: EndReason; readonly message: string; readonly outcome: Outcome | undefined };
  /** The client has given up. */
  failed: FrameSyncError;
}
