import * as checked from "./arguments.js";
import { eachFrame } from "./display.js";
import { Emitter, POLL_MS } from "./emitter.js";
import { attempt, type Fault, FrameSyncError, fromFault, invoke } from "./error.js";
import type { ClientEvents, CommandOutcome, State } from "./events.js";
import type { Game } from "./game.js";
import { Core } from "./generated/core.js";
import type { ClientOptions, NewParams, Params } from "./options.js";
import { awaitOrClose, Deferred } from "./promises.js";
import type { Progress, SeatLink, Stats, Tempo } from "./stats.js";
import { abilities, perform, type Task } from "./tasks.js";
import { load } from "./wasm.js";

/** A command that was sent. */
export interface Command {
  /** As in {@link Client.unconfirmed} and the `"command"` event. */
  readonly id: number;
  /** It never rejects. */
  readonly outcome: Promise<CommandOutcome>;
}

/** How a match ended. There is none for a client that left or was closed before the end. */
export type Ending = ClientEvents["ended"] | undefined;

type CoreEvent =
  | { [Name in Plain]: { type: Name; detail: ClientEvents[Name] } }[Plain]
  | { type: "failed" | "saveFailed"; detail: Fault }
  | { type: "saved"; detail: { bytes: Uint8Array } }
  | { type: "connected" };
type Plain = Exclude<keyof ClientEvents, "failed" | "state">;

function isFinal(state: State): boolean {
  return state === "ended" || state === "left" || state === "failed";
}

/**
 * One participant in one match: a player, a spectator, a referee, or the viewer of a replay.
 *
 * ```ts
 * const client = await Client.join(ticket);
 * button.onclick = () => client.send(order);
 * const ending = await client.run(game, (progress) => draw(game, progress.alpha));
 * client.close();
 * ```
 *
 * Outages, a change of relay and the repair of a desync need no code in the game. A method that cannot
 * send throws a {@link FrameSyncError}, and the match goes on.
 */
export class Client extends Emitter<ClientEvents> {
  #open: Core | undefined;
  #state: State;
  #ending: Ending;
  #isUpdating = false;
  /** Until a relay has let the client in. */
  #joining: Deferred<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #ended = new Deferred<Ending>();
  readonly #commands = new Map<number, (outcome: CommandOutcome) => void>();
  readonly #saves: Deferred<Uint8Array>[] = [];

  private constructor(open: () => Core) {
    super();
    this.#open = attempt(open);
    this.#state = this.#open.state() as State;
  }

  /**
   * Joins the match that `ticket` names, or rejoins it, as after a reload. It resolves once a relay has
   * let the client in, and otherwise rejects with the reason.
   */
  static async join(ticket: string, options: ClientOptions = {}): Promise<Client> {
    await load();
    const client = new Client(() => Core.join(checked.text(ticket, "a ticket"), options));
    const joining = (client.#joining = new Deferred());
    client.#poll();
    await awaitOrClose(joining, options.signal, client);
    return client;
  }

  /** Plays a match with no relay, in seat 0. It stands still while the game does not update. */
  static async offline(params: NewParams, options: ClientOptions = {}): Promise<Client> {
    await load();
    return new Client(() => Core.offline(params, options));
  }

  /** Plays a replay. {@link pause}, {@link setSpeed} and {@link seek} steer it. */
  static async replay(replay: Uint8Array, options: ClientOptions = {}): Promise<Client> {
    await load();
    return new Client(() => Core.replay(checked.bytes(replay, "a replay"), options));
  }

  /**
   * Updates `game` for each frame of the display, and calls `draw` once the game has a state. It settles
   * as {@link ended} does, or rejects with what the game throws.
   */
  run(game: Game, draw?: (progress: Progress) => void): Promise<Ending> {
    const done = new Deferred<Ending>();
    eachFrame((isShown) => {
      try {
        const progress = this.#open && this.update(game);
        if (isShown && this.#open && progress?.frame !== undefined) draw?.(progress);
      } catch (error) {
        done.reject(error);
        return false;
      }
      if (!isFinal(this.#state)) return true;
      this.ended.then(done.resolve, done.reject);
      return false;
    });
    return done.promise.then();
  }

  /** For a game with a loop of its own: runs the steps that are due, and then tells the listeners. */
  update(game: Game): Progress {
    if (this.#isUpdating) throw new Error("update() was called from within the game");
    const { snapshots, rollback } = abilities(game);
    this.#core.begin_update(snapshots, rollback);
    this.#isUpdating = true;
    try {
      for (let task; (task = this.#core.next_task() as Task | undefined);) {
        const answer = perform(task, game);
        if (answer !== undefined) invoke(this.#core, "answer", answer);
      }
    } finally {
      this.#isUpdating = false;
    }
    const progress = this.#core.progress() as Progress;
    this.#dispatch();
    return progress;
  }

  /** Resolves when the match is over for this client, and rejects if the client gives up. */
  get ended(): Promise<Ending> {
    return this.#ended.promise;
  }

  /** Sends a command of up to 4 KiB. Every client executes it exactly once, after this seat's earlier ones. */
  send(payload: Uint8Array): Command {
    return this.#track(invoke(this.#core, "send", checked.bytes(payload, "a command")));
  }

  /** Sends a command that runs in `frame` and not before, up to 2 s past the {@link landingFrame}. */
  sendAt(frame: number, payload: Uint8Array, { discardIfLate = false } = {}): Command {
    const [target, bytes] = [checked.whole(frame, "a frame"), checked.bytes(payload, "a command")];
    return this.#track(invoke(this.#core, "send_at", target, discardIfLate, bytes));
  }

  /** Sets the input that the player is holding, such as a stick. Only changes are sent. */
  hold(input: Uint8Array): void {
    invoke(this.#core, "hold", checked.bytes(input, "an input"));
  }

  /** Sends a message outside the frames, such as chat, to some seats or to all. It arrives as `"side"`. */
  sendSide(bytes: Uint8Array, to?: readonly number[]): void {
    const seats = to && Uint8Array.from(to.map(checked.seat));
    invoke(this.#core, "send_side", seats, checked.bytes(bytes, "a message"));
  }

  /** Says that the player has loaded. Only for {@link ClientOptions.manualReady}. */
  ready(startData: Uint8Array = new Uint8Array()): void {
    invoke(this.#core, "ready", checked.bytes(startData, "start data"));
  }

  /** Starts a match that has `hostStarts`, if this is its lowest ready seat. */
  begin(): void {
    invoke(this.#core, "begin");
  }

  /** Asks for a pause. If the match allows none, `"pauseDenied"` follows. */
  pause(): void {
    invoke(this.#core, "pause");
  }

  resume(): void {
    invoke(this.#core, "resume");
  }

  /** Asks for this percent of normal speed, from 25 to 400. If this seat may not, `"speedDenied"` follows. */
  requestSpeed(percent: number): void {
    invoke(this.#core, "request_speed", checked.whole(percent, "a speed"));
  }

  /** Saves the game at a later update, for {@link ClientOptions.savedGame}. The others notice nothing. */
  async save(): Promise<Uint8Array> {
    invoke(this.#core, "save");
    const saved = new Deferred<Uint8Array>();
    this.#saves.push(saved);
    return saved.promise;
  }

  /** Reports the match's result, worked out from confirmed steps alone. Keep updating until it has ended. */
  finish(result: Uint8Array): void {
    invoke(this.#core, "finish", checked.bytes(result, "a result"));
  }

  /** Gives up the seat for good, after the commands already sent. */
  leave(): void {
    this.#open?.leave();
  }

  /**
   * Frees the client. What it has accepted is still delivered, and it keeps its seat, so that the same
   * ticket can rejoin. From then on only {@link state} and {@link ended} may be used.
   */
  close(): void {
    this.#open?.free();
    this.#open = undefined;
    this.#setState(isFinal(this.#state) ? this.#state : "left");
  }

  setPrediction(on: boolean): void {
    this.#core.set_prediction(on);
  }

  setInputDelay(frames: number): void {
    this.#core.set_input_delay(checked.whole(frames, "an input delay", 255));
  }

  /** Sets the speed of a replay: 1 is as the match was played, and 0 stands still. */
  setSpeed(speed: number): void {
    if (!(speed >= 0)) throw new RangeError(`a speed must be 0 or more (got ${speed})`);
    if (!this.#core.set_speed(speed)) throw new TypeError("only a replay has a speed; use requestSpeed");
  }

  /** Has the next updates bring a replay, even one that has ended, to the state after `frame`. */
  seek(frame: number): void {
    if (!this.#core.seek(checked.whole(frame, "a frame"))) throw new TypeError("only a replay can seek");
  }

  /** Makes an offline client act for another seat, which joins once it is {@link ready}. */
  switchSeat(seat: number): void {
    if (!this.#core.switch_seat(checked.seat(seat))) {
      throw new RangeError(`the match is not offline, or has no seat ${seat}`);
    }
  }

  /** The replay so far of an offline match, or of one with {@link ClientOptions.record}. */
  replayBytes(): Uint8Array<ArrayBuffer> | undefined {
    return this.#core.replay_bytes() as Uint8Array<ArrayBuffer> | undefined;
  }

  get state(): State {
    return this.#state;
  }

  get role(): "player" | "spectator" | "referee" {
    return this.#core.role() as "player";
  }

  /** The player's seat. */
  get seat(): number | undefined {
    return this.#core.seat();
  }

  get params(): Params {
    return this.#core.params() as Params;
  }

  /** Keep it in `sessionStorage` to rejoin after a reload. Whoever has it has the seat. */
  get ticket(): string | undefined {
    return this.#core.ticket();
  }

  /** Every seat's state, ping and lag. It is empty without a relay. */
  get roster(): SeatLink[] {
    return this.#core.roster() as SeatLink[];
  }

  get stats(): Stats {
    return this.#core.stats() as Stats;
  }

  get tempo(): Tempo {
    return this.#core.tempo() as Tempo;
  }

  /** This client's commands that no confirmed step has run yet. Draw from them to answer a click at once. */
  get unconfirmed(): { id: number; payload: Uint8Array }[] {
    return this.#core.unconfirmed() as { id: number; payload: Uint8Array }[];
  }

  /** An estimate of the frame that the relay had closed last, at the time of the last update. */
  get relayFrame(): number | undefined {
    return this.#core.relay_frame();
  }

  /** An estimate of the frame that a command sent now runs in. */
  get landingFrame(): number | undefined {
    return this.#core.landing_frame();
  }

  get #core(): Core {
    if (!this.#open) throw new FrameSyncError("closed", "the client has been closed");
    return this.#open;
  }

  #track(id: number): Command {
    return { id, outcome: new Promise((resolve) => this.#commands.set(id, resolve)) };
  }

  #poll(): void {
    this.#timer = setTimeout(() => {
      this.#poll();
      this.#dispatch();
    }, POLL_MS);
  }

  #dispatch(): void {
    for (let event; (event = this.#open?.poll_event() as CoreEvent | undefined);) {
      if (event.type === "connected") {
        // Later events wait until whoever awaits the client can listen.
        this.#state = this.#core.state() === "lobby" ? "lobby" : "playing";
        this.#joining?.resolve();
        this.#joining = undefined;
        return;
      }
      this.#handle(event);
    }
    if (this.#open) this.#setState(this.#open.state() as State);
  }

  #handle(event: Exclude<CoreEvent, { type: "connected" }>): void {
    switch (event.type) {
      case "saved":
        for (const save of this.#saves.splice(0)) save.resolve(event.detail.bytes);
        return;
      case "saveFailed":
        for (const save of this.#saves.splice(0)) save.reject(fromFault(event.detail));
        return;
      case "failed": {
        const error = fromFault(event.detail);
        this.#joining?.reject(error);
        this.#ended.reject(error);
        this.emit("failed", error);
        return;
      }
      case "command":
        this.#commands.get(event.detail.id)?.(event.detail);
        this.#commands.delete(event.detail.id);
        break;
      case "ended":
        this.#ending = event.detail;
        break;
      default:
    }
    this.emit(event.type, event.detail);
  }

  #setState(state: State): void {
    if (state === this.#state) return;
    this.#state = state;
    if (isFinal(state)) {
      clearTimeout(this.#timer);
      const over = new FrameSyncError("closed", "the client is no longer in the match");
      for (const save of this.#saves.splice(0)) save.reject(over);
      for (const resolve of this.#commands.values()) resolve({ outcome: "unknown" });
      this.#commands.clear();
      this.#joining?.reject(over);
      this.#ended.resolve(this.#ending);
    }
    this.emit("state", state);
  }
}
