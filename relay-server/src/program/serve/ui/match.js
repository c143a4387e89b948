// Follows one match.
/* exported MatchView */

/**
 * @typedef {{ id: string, instance: string, phase: string, frames: number, epoch: number,
 *   speed_percent: number, spectators: number, seats: SeatInfo[] }} MatchInfo
 * @typedef {{ frame: number, kind: string, text: string }} Line
 * @typedef {{ info: MatchInfo, tick_ms: number, next: number, events: Line[], commands: Line[],
 *   state_version: string | null, desync_version: string | null }} Progress
 * @typedef {{ error: string } | { side: string, frame: number, json: string }} StateAnswer
 * @typedef {{ verdict: string, error: string } | { verdict: string, frame: number, is_first: boolean,
 *   sides: string[], has_more: boolean, fields: { path: string, values: (string | null)[] }[] }} DesyncAnswer
 */

/**
 * Puts the lines at the top of a list, newest first.
 * @param {HTMLElement} list
 * @param {Line[]} lines
 * @param {(frame: number) => string} when
 * @param {number} most
 */
function addLines(list, lines, when, most) {
  const items = lines
    .slice(-most)
    .map((line) => element("li", line.kind, element("span", "", when(line.frame)), line.text));
  list.prepend(...items.reverse());
  while (list.children.length > most) list.lastElementChild?.remove();
}

/** @param {DesyncAnswer} answer */
function showDesync(answer) {
  byId("desync").hidden = false;
  const verdict = answer.verdict.replace(/^./, (first) => first.toUpperCase());
  if ("error" in answer) {
    setText(byId("desync-status"), `${verdict}. No fields can be shown: ${answer.error}.`);
    byId("fields").replaceChildren();
    return;
  }
  const count = `${answer.has_more ? "over " : ""}${counted(answer.fields.length, "field differs", "fields differ")}`;
  const late = answer.is_first ? "" : " Nobody was watching at the first frame, so this is a later one.";
  setText(byId("desync-status"), `${verdict}. After frame ${answer.frame}, ${count}.${late}`);
  const rows = answer.fields.map((it) =>
    tableRow("td", [it.path, ...it.values.map((value) => value ?? "(absent)")]),
  );
  byId("fields").replaceChildren(tableRow("th", ["Field", ...answer.sides]), ...rows);
}

class MatchView {
  #seats = new Seats();
  #tree = new Tree();
  #next = 0;
  /** @type {Progress | undefined} */
  #last;
  /** @type {{ state?: string, desync?: string }} The versions that are shown. */
  #shown = {};
  #isClosed = false;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    setText(byId("title"), id);
    setText(byId("summary"), "Loading…");
    setText(byId("notice"), "");
    setText(byId("state-status"), "");
    byId("panels").hidden = byId("desync").hidden = true;
    byId("events").replaceChildren();
    byId("commands").replaceChildren();
  }

  close() {
    this.#isClosed = true;
  }

  /** Asks what is new, and tells whether much more waits. */
  async update() {
    try {
      return await this.#update();
    } catch (error) {
      if (this.#isClosed) return false;
      const gone = this.#last
        ? "This match has ended, or has moved to another relay."
        : "This relay carries no such match. It may have ended or moved.";
      const isGone = error instanceof Refused && error.status === 404;
      setText(byId("notice"), isGone ? gone : trouble(error));
      setText(byId("summary"), this.#last ? `Last seen at frame ${this.#last.info.frames}` : "");
      byId("panels").className = "past";
      return false;
    }
  }

  /**
   * @param {string} what
   * @param {Record<string, string>} more
   */
  async #ask(what, more = {}) {
    const answer = await ask(`ui/${what}?${new URLSearchParams({ match: this.id, ...more }).toString()}`);
    if (this.#isClosed) throw new Error("another match is open");
    return answer;
  }

  async #update() {
    const progress = /** @type {Progress} */ (await this.#ask("match", { from: String(this.#next) }));
    const { info, state_version, desync_version } = progress;
    if (this.#last && this.#last.info.instance !== info.instance) {
      openMatch();
      return true;
    }
    /** @param {number} frame */
    const clock = (frame) =>
      new Date(frame * progress.tick_ms).toISOString().slice(11, 19).replace(/^00:/, "");
    const facts = [info.phase, `frame ${info.frames}`, clock(info.frames), `speed ${info.speed_percent}%`];
    setText(byId("summary"), [...facts, counted(info.spectators, "spectator", "spectators")].join(" · "));
    setText(byId("notice"), info.phase === "ended" ? "This match has ended." : "");
    byId("panels").hidden = false;
    byId("panels").className = "";
    addLines(byId("events"), progress.events, clock, 1000);
    addLines(byId("commands"), progress.commands, String, 100);
    const before = this.#last;
    this.#next = progress.next;
    this.#last = progress;
    this.#seats.show(info.seats);
    if (state_version === null) {
      const waiting =
        info.phase === "lobby" ? "The match has not started." : "Asking a player for the state…";
      setText(byId("state-status"), waiting);
    } else if (state_version !== this.#shown.state) {
      const state = /** @type {StateAnswer} */ (await this.#ask("state"));
      if ("error" in state) setText(byId("state-status"), `No state can be shown: ${state.error}.`);
      else this.#tree.show(state.json, `From ${state.side}, at frame ${state.frame}.`);
      this.#shown.state = state_version;
    }
    if (desync_version !== null && desync_version !== this.#shown.desync) {
      showDesync(/** @type {DesyncAnswer} */ (await this.#ask("desync")));
      this.#shown.desync = desync_version;
    }
    return progress.next < info.frames && progress.next !== before?.next;
  }
}
