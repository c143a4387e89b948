/** What carries a client's datagrams. */
export type Carrier = "webTransport" | "webSocket";

/** A client's settings. The defaults suit most games. */
export interface ClientOptions {
  /** What the player brings to the start, such as a name or a loadout. Up to 4 KiB. */
  startData?: Uint8Array;
  /** Keeps the client loading until it calls {@link Client.ready}. */
  manualReady?: boolean;
  /** The game's own version. Players of different builds do not share a match. */
  build?: string;
  /** The saved game that the match goes on from. Players who lack it get it from one who has it. */
  savedGame?: Uint8Array;
  /** Holds back this many frames to hide jitter. By default, as few as the link allows. */
  bufferFrames?: number;
  /** How long one update may spend on catching up: 8 by default. */
  timeBudgetMs?: number;
  /** Shows the player's own input at once. It needs snapshots, and is on by default with rollback. */
  prediction?: boolean;
  /** Has predicted input count this many frames later, for shorter rollbacks: 0 by default. */
  inputDelay?: number;
  /** The most steps by which the game runs ahead. By default, what fits into 600 ms and two ticks. */
  maxRollback?: number;
  /** How long acks wait for data to ride on: `"cellular"` by default. */
  ackProfile?: "cellular" | "wifi";
  /** Uses only this carrier. By default WebTransport, and WebSocket whenever that does not answer. */
  carrier?: Carrier;
  /** How long joining waits for any relay to answer: 10,000 by default. */
  connectTimeoutMs?: number;
  /** How long the client looks for a match that it has lost: 10 minutes by default. */
  rejoinTimeoutMs?: number;
  /** The most bytes of frames that are kept, to carry the match to another relay: 72 MiB by default. */
  maxHistoryBytes?: number;
  /** The largest snapshot that is accepted: 64 MiB by default. */
  maxStateBytes?: number;
  /** Records the match in memory, for {@link Client.replayBytes}. */
  record?: boolean;
  /** Puts a snapshot into the recording about this often, so that its viewers can seek at once. */
  recordSnapshotsMs?: number;
  /** After a desync, gives files for `relay-server explain` as `"dumped"` events. */
  dumps?: boolean;
  /** The seed of an offline match, which is random by default. */
  offlineSeed?: bigint;
  /** Gives up joining. It has no effect once the client has joined. */
  signal?: AbortSignal;
}

/** What all players of a match agree on. These are a ticket's claims, in camel case. */
export interface Params {
  readonly match: string;
  readonly seats: number;
  /** The time between frames, unless `tickHz` gives it. */
  readonly tickMs?: number;
  readonly tickHz?: number;
  /** The logic steps in a frame. */
  readonly multiple: number;
  readonly build: string;
  /** Text for the game alone, such as the map. */
  readonly data: string;
  readonly checksumMs: number;
  readonly spectatorDelayMs: number;
  readonly maxPauseMs: number;
  readonly pauses: number;
  readonly loadTimeoutMs: number;
  readonly minSeats: number;
  readonly hostStarts: boolean;
  readonly speedBy?: "nobody" | "host" | "anyone";
  readonly slowDownTo?: number;
  /** The id of the saved game that the match goes on from. */
  readonly save?: string;
}

/** The parameters of a match to be made. All but `seats` have defaults. */
export type NewParams = Pick<Params, "seats"> & Partial<Params>;
