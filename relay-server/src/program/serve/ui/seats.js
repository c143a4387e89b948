// Each seat's link, with its course since the match was opened.
/* exported Seats */

/**
 * @typedef {{ seat: number, state: string, address: string | null, carrier: string | null,
 *   rtt_ms: number, loss: number, lag_frames: number, slow: boolean }} SeatInfo
 */

/** A minute of them. */
const SAMPLES = 120;
const SVG = "http://www.w3.org/2000/svg";

/**
 * A figure, and a line of its past values.
 * @param {number[]} values
 * @param {number} least The top of the chart, unless a value is higher.
 * @param {string} unit
 */
function course(values, least, unit) {
  const [peak, chart] = [Math.max(...values), document.createElementNS(SVG, "svg")];
  const [line, title] = [document.createElementNS(SVG, "polyline"), document.createElementNS(SVG, "title")];
  const points = values.map(
    (value, index) => `${SAMPLES - values.length + index},${20 - (20 * value) / Math.max(peak, least)}`,
  );
  line.setAttribute("points", points.join(" "));
  title.textContent = `The last minute. Its highest is ${Math.round(peak)}${unit}.`;
  chart.append(title, line);
  return element("div", "", element("span", "", `${Math.round(values[values.length - 1])}${unit}`), chart);
}

class Seats {
  /** @type {SeatInfo[][]} */
  #samples = [];

  constructor() {
    byId("seats").replaceChildren();
  }

  /** @param {SeatInfo[]} seats */
  show(seats) {
    this.#samples = [...this.#samples.slice(1 - SAMPLES), seats];
    const rows = seats.flatMap((seat, index) => {
      if (seat.state === "free") return [];
      const past = this.#samples.map((sample) => sample.at(index) ?? seat);
      const state = element("div", seat.state, seat.slow ? `${seat.state}, too slow` : seat.state);
      if (seat.address === null) return tableRow("td", [String(seat.seat), state, "", "", "", "", ""]);
      const carriers = past.flatMap((it) => it.carrier ?? []).filter((it, at, all) => it !== all[at - 1]);
      return tableRow("td", [
        String(seat.seat),
        state,
        course(
          past.map((it) => it.rtt_ms),
          100,
          " ms",
        ),
        course(
          past.map((it) => it.loss * 100),
          10,
          "%",
        ),
        course(
          past.map((it) => it.lag_frames),
          10,
          "",
        ),
        carriers.slice(-3).join(" → "),
        seat.address,
      ]);
    });
    const head = tableRow("th", [
      "Seat",
      "State",
      "Round trip",
      "Loss",
      "Lag in frames",
      "Carrier",
      "Address",
    ]);
    byId("seats").replaceChildren(head, ...rows);
  }
}
