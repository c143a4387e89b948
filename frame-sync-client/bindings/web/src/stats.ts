import type { Carrier } from "./options.js";

/** What an update did. */
export interface Progress {
  /** The confirmed steps that it ran: 0 between steps, 1 at normal speed, more to catch up. */
  readonly steps: number;
  readonly predictedSteps: number;
  /** The depth of its rollback. */
  readonly undoneSteps: number;
  /** Where to draw between the state before the last step (0) and the state after it (1). */
  readonly alpha: number;
  /** The frame of the last confirmed step. There is none while the game has no state to draw. */
  readonly frame: number | undefined;
  /** Whether the next step is overdue, other than in a pause. */
  readonly stalled: boolean;
  /** How far, from 0 to 1, a rejoin, a repair or a seek has got. There is none when the client is live. */
  readonly catchUp: number | undefined;
  /** Whether this machine takes too long over its steps. */
  readonly tooSlow: boolean;
}

/** How the link to the relay is doing. */
export interface LinkStats {
  readonly carrier: Carrier;
  readonly rttMs: number;
  readonly jitterMs: number;
  /** The share of recent packets that were lost, from 0 to 1. */
  readonly lossIn: number;
  readonly lossOut: number;
  readonly bytesSent: number;
  readonly bytesReceived: number;
  readonly packetsSent: number;
  readonly packetsReceived: number;
}

/** How the match has run on this client. Counts are since the client was made. */
export interface Stats {
  /** There is none without a relay. */
  readonly link: LinkStats | undefined;
  readonly steps: number;
  readonly updates: number;
  readonly stalledUpdates: number;
  /** Runs of stalled updates. */
  readonly stalls: number;
  /** From the latest frame's arrival to its first step. */
  readonly waitMs: number;
  readonly meanWaitMs: number;
  /** How long the buffer means to hold a frame of typical delay. */
  readonly depthMs: number;
  /** Frames that have arrived and not begun. */
  readonly queuedFrames: number;
  /** 1 is normal, 0 is waiting for a frame, and more is catching up. */
  readonly speedUp: number;
  /** How far the predicted state is ahead of the confirmed one. */
  readonly leadMs: number;
  readonly rollbacks: number;
  readonly undoneSteps: number;
  /** How long before its frame closed the relay had the latest input. */
  readonly inputMarginMs: number;
  readonly lateInputs: number;
}

/** One seat, as the relay last told of it. */
export interface SeatLink {
  readonly seat: number;
  readonly state: "free" | "loading" | "ready" | "playing" | "silent" | "repairing" | "dropped" | "gone";
  readonly pingMs: number;
  readonly lossPercent: number;
  /** How many frames it is behind. */
  readonly lag: number;
  /** Whether its machine, and not its link, holds it back. */
  readonly slow: boolean;
}

/** A match's speed and pause. It must not steer the simulation. */
export interface Tempo {
  /** How fast frames come, in percent of normal speed. */
  readonly speed: number;
  /** What the players have set. It is more while the match follows a slow machine. */
  readonly chosenSpeed: number;
  readonly paused: boolean;
  readonly pausedBy: number | undefined;
  /** When the pause ends by itself. */
  readonly pauseLeftMs: number | undefined;
  /** How often this seat may still pause. */
  readonly pausesLeft: number | undefined;
}
