import * as checked from "./arguments.js";
import { Emitter, POLL_MS } from "./emitter.js";
import { attempt, type Fault, FrameSyncError, fromFault, invoke } from "./error.js";
import { type CoreRoom, Entry } from "./generated/core.js";
import type { ClientOptions, NewParams, Params } from "./options.js";
import { awaitOrClose, Deferred } from "./promises.js";
import { load } from "./wasm.js";

/** Where a game's rooms are, and who the player is. */
export interface RoomOptions extends Pick<
  ClientOptions,
  "carrier" | "connectTimeoutMs" | "rejoinTimeoutMs" | "signal"
> {
  /** The game's name and version. A room lets in only those who give the same two. */
  game: string;
  build: string;
  /** The URLs of up to eight relays that have one secret, the preferred one first. */
  relays: readonly string[];
  /** The name that the others see: up to 100 bytes. */
  label?: string;
  /** The player's own data, which the others see: up to 256 bytes. */
  data?: Uint8Array;
  /** Enters to watch, and takes no seat. That works when the room is full or playing too. */
  watch?: boolean;
  /** For a new room: gives a latecomer a seat that the running match has never used. */
  dropIn?: boolean;
}

/** Someone in a room. */
export interface Member {
  readonly id: number;
  /** There is none for one who watches. */
  readonly seat: number | undefined;
  /** Whatever they chose: show it with `textContent`, never as HTML. */
  readonly label: string;
  readonly data: Uint8Array;
  readonly ready: boolean;
  /** Whether the relay has lost touch with them. */
  readonly away: boolean;
}

/** What happens in a room, by name, for {@link Room.on}. */
export interface RoomEvents {
  joined: Member;
  left: Member;
  /** The state, a member, the host or the parameters have changed. */
  changed: object;
  /** A line of chat, the player's own included. Show it with `textContent`, never as HTML. */
  chat: { readonly from: number; readonly label: string; readonly text: string };
  /** A match has started. Give the ticket to {@link Client.join}. */
  started: { readonly ticket: string };
  /** Something that the player asked for was not done. */
  denied: FrameSyncError;
  /** The player is out of the room. A match that is running goes on. */
  failed: FrameSyncError;
}

/** How a room stands. */
export type RoomState = "waiting" | "playing" | "reconnecting" | "closed";

type Plain = Exclude<keyof RoomEvents, "denied" | "failed">;
type CoreEvent =
  | { [Name in Plain]: { type: Name; detail: RoomEvents[Name] } }[Plain]
  | { type: "denied" | "failed"; detail: Fault }
  | { type: "entered" };

interface View {
  state: RoomState;
  code: string;
  members: Member[];
  me: number;
  host: number | undefined;
  params: Params;
  locked: boolean;
  canStart: boolean;
}

function entry(options: RoomOptions): Entry {
  const { game, build, relays, label = "", data = new Uint8Array(), watch, dropIn, ...network } = options;
  const urls = checked.list(relays, "`relays`").map((url) => checked.text(url, "a relay"));
  const profile = [checked.text(label, "a label"), checked.bytes(data, "a player's data")] as const;
  const bare = new Entry(checked.text(game, "`game`"), checked.text(build, "`build`"), urls, network);
  return bare.with(...profile, watch ?? false, dropIn ?? false);
}

/**
 * One player's place in a room, where friends meet by a code and are given their tickets, with no
 * backend. What is asked for is done once and in order, or is `"denied"`. Keep the room while its match
 * is played.
 */
export class Room extends Emitter<RoomEvents> {
  #open: CoreRoom | undefined;
  #view: View;
  readonly #entered = new Deferred<void>();
  readonly #timer = setInterval(() => {
    this.#dispatch();
  }, POLL_MS);

  private constructor(core: CoreRoom) {
    super();
    this.#open = core;
    this.#view = core.view() as View;
  }

  /** Makes a room with this player as its host. Its matches start with those who are there. */
  static create(params: NewParams, options: RoomOptions): Promise<Room> {
    return Room.#enter(options, () => entry(options).create(params));
  }

  /**
   * Enters the room of this code, as the player typed it, or rejects with the reason. After a reload, the
   * player gets their place back.
   */
  static join(code: string, options: RoomOptions): Promise<Room> {
    return Room.#enter(options, () => entry(options).join(checked.text(code, "a code")));
  }

  /** Goes back to the room and the seat of a ticket, even if its relay has died meanwhile. */
  static rejoin(ticket: string, options: RoomOptions): Promise<Room> {
    return Room.#enter(options, () => entry(options).rejoin(checked.text(ticket, "a ticket")));
  }

  static async #enter({ signal }: RoomOptions, open: () => CoreRoom): Promise<Room> {
    await load();
    const room = new Room(attempt(open));
    await awaitOrClose(room.#entered, signal, room);
    return room;
  }

  get state(): RoomState {
    return this.#view.state;
  }

  /** The code by which others join. Put it in a link after the `#`, which no server is sent. */
  get code(): string {
    return this.#view.code;
  }

  /** Everybody in the room, in the order in which they came. */
  get members(): readonly Member[] {
    return this.#view.members;
  }

  /** This player's id. */
  get me(): number {
    return this.#view.me;
  }

  /** The id of the member who sets the parameters and starts. If they go, another takes over. */
  get host(): number | undefined {
    return this.#view.host;
  }

  get isHost(): boolean {
    return this.host === this.me;
  }

  /** The parameters of the next match. */
  get params(): Params {
    return this.#view.params;
  }

  get locked(): boolean {
    return this.#view.locked;
  }

  /** Whether the player is the host, and all other players are there, ready and enough. */
  get canStart(): boolean {
    return this.#view.canStart;
  }

  setLabel(label: string): void {
    invoke(this.#core, "set_label", checked.text(label, "a label"));
  }

  setData(data: Uint8Array): void {
    invoke(this.#core, "set_data", checked.bytes(data, "a player's data"));
  }

  /** Each start clears it. Call it after a match with either value, to say that the player is back. */
  setReady(ready: boolean): void {
    invoke(this.#core, "set_ready", ready);
  }

  /** Between matches, moves to a free seat, or with none to those who watch. */
  takeSeat(seat: number | undefined): void {
    invoke(this.#core, "take_seat", seat === undefined ? seat : checked.seat(seat));
  }

  /** Sends everybody a line of up to 500 bytes. */
  chat(line: string): void {
    invoke(this.#core, "chat", checked.text(line, "a line of chat"));
  }

  /** For the host: sets the parameters of the next match. */
  setParams(params: NewParams): void {
    invoke(this.#core, "set_params", params);
  }

  /** For the host: keeps newcomers out, or lets them in again. */
  setLocked(locked: boolean): void {
    invoke(this.#core, "set_locked", locked);
  }

  /** For the host: removes a member. They know the code, so lock the room to keep them out. */
  remove(member: number): void {
    invoke(this.#core, "remove", checked.whole(member, "a member's id"));
  }

  /** For the host: starts a match, or a rematch, if it {@link canStart}. */
  start(): void {
    invoke(this.#core, "start");
  }

  /** Leaves the room, and frees it. */
  close(): void {
    clearInterval(this.#timer);
    this.#open?.free();
    this.#open = undefined;
    this.#view = { ...this.#view, state: "closed", canStart: false };
  }

  get #core(): CoreRoom {
    if (!this.#open) throw new FrameSyncError("closed", "the player is no longer in the room");
    return this.#open;
  }

  #dispatch(): void {
    for (let event; (event = this.#open?.poll_event() as CoreEvent | undefined);) {
      this.#view = this.#core.view() as View;
      switch (event.type) {
        case "entered":
          // Later events wait until whoever awaits the room can listen.
          this.#entered.resolve();
          return;
        case "failed":
          this.close();
          this.#entered.reject(fromFault(event.detail));
          this.emit("failed", fromFault(event.detail));
          break;
        case "denied":
          this.emit("denied", fromFault(event.detail));
          break;
        default:
          this.emit(event.type, event.detail);
      }
    }
  }
}
