// The worker of one client. It has the sockets and the alarm clock, since a browser throttles the
// timers of a hidden page, but not those of a worker nor the messages that it posts.
//
// From the page:  [socket, url, isWebTransport, datagram], or the milliseconds until the next alarm.
// To the page:    [socket, datagram], [socket, why it failed], or null for the alarm.

/** A socket that has had nothing to send for this long is closed. */
const IDLE_MS = 5000;
/** One that has heard nothing for this long, though it sends, is opened anew. */
const DEAF_MS = 3000;
/** Each opening that comes to nothing gets longer, up to this, so that a slow link is not cut short. */
const LONGEST_OPENING_MS = 12000;
/** The waits before a socket that has failed is opened again. */
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = { WebSocket: 1000, WebTransport: 8000 };
/** The newest datagrams that are kept while a socket opens. */
const KEPT = 2;
/** With more than this unsent, a datagram is dropped as a full router would drop it. */
const MAX_UNSENT_BYTES = 32768;
/** A WebTransport datagram that could not leave within this time is of no use. */
const MAX_AGE_MS = 250;
/** How many datagrams may wait each way. Browsers would drop all but one of a burst. */
const QUEUED_DATAGRAMS = 256;

/**
 * @typedef {object} Wire An open WebSocket or WebTransport session.
 * @property {(datagram: Uint8Array<ArrayBuffer>) => void} send
 *
 * @typedef {object} Opening What an attempt to open a wire reports to.
 * @property {AbortSignal} signal Closes the wire.
 * @property {(wire: Wire) => void} opened
 * @property {(datagram: Uint8Array<ArrayBuffer>) => void} received
 */

/**
 * Runs a WebSocket until it closes, and then rejects.
 * @param {string} url
 * @param {Opening} opening
 */
function runWebSocket(url, { signal, opened, received }) {
  return new Promise((_, reject) => {
    const socket = new WebSocket(url.replace(/^http/i, "ws"));
    let why = "it could not be opened";
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      why = "it was closed";
      opened({
        send(datagram) {
          const isOpen = socket.readyState === WebSocket.OPEN;
          if (isOpen && socket.bufferedAmount <= MAX_UNSENT_BYTES) socket.send(datagram);
        },
      });
    };
    socket.onmessage = ({ data }) => {
      if (data instanceof ArrayBuffer) received(new Uint8Array(data));
    };
    socket.onclose = () => {
      reject(new Error(why));
    };
    signal.onabort = () => {
      socket.close();
    };
  });
}

/**
 * A relay that has no certificate of its own makes one, and tells its hash over plain HTTP.
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<WebTransportOptions>}
 */
async function trustFor(url, signal) {
  if (!/^http:/i.test(url)) return {};
  const answer = await fetch(`${url.replace(/\/$/, "")}/certificate`, { signal, cache: "no-store" });
  if (!answer.ok) throw new Error("the relay offers none at this URL");
  const digits = /"sha256"\s*:\s*"([0-9a-f]{64})"/i.exec(await answer.text())?.[1] ?? "";
  const value = Uint8Array.from(digits.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  return { serverCertificateHashes: [{ algorithm: "sha-256", value }] };
}

/**
 * Runs a WebTransport session until it closes, and then rejects.
 * @param {string} url
 * @param {Opening} opening
 */
async function runWebTransport(url, { signal, opened, received }) {
  const options = await trustFor(url, signal);
  signal.throwIfAborted();
  const secure = new URL(url);
  const port = secure.port || (secure.protocol === "http:" ? "80" : "443");
  const session = new WebTransport(`https://${secure.hostname}:${port}${secure.pathname}`, options);
  session.closed.catch(() => undefined);
  signal.onabort = () => {
    session.close();
  };
  await session.ready;
  /** @type {WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream }} */
  const datagrams = session.datagrams;
  datagrams.incomingHighWaterMark = datagrams.outgoingHighWaterMark = QUEUED_DATAGRAMS;
  datagrams.outgoingMaxAge = MAX_AGE_MS;
  const writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
  let unsent = 0;
  opened({
    send(datagram) {
      const { length } = datagram;
      if (unsent > MAX_UNSENT_BYTES) return;
      unsent += length;
      const done = () => (unsent -= length);
      writer.write(datagram).then(done, done);
    },
  });
  /** @type {ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>>} */
  const reader = datagrams.readable.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) received(next.value);
  throw new Error("it was closed");
}

/** One carrier to one relay. It is open while there is something to send. */
class Socket {
  /** @type {AbortController | undefined} */
  #attempt;
  /** @type {Wire | undefined} */
  #wire;
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #kept = [];
  /** The attempts since it last heard anything. */
  #failures = 0;
  #retryAt = 0;
  /** When it first sent what has had no answer. */
  #askedAt = Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #idle;

  /**
   * @param {number} id
   * @param {string} url
   * @param {"WebSocket" | "WebTransport"} carrier
   */
  constructor(id, url, carrier) {
    this.id = id;
    this.url = url;
    this.carrier = carrier;
  }

  /** @param {Uint8Array<ArrayBuffer>} datagram */
  send(datagram) {
    const now = performance.now();
    const patience = this.#wire ? DEAF_MS : Math.min(DEAF_MS * (1 + this.#failures), LONGEST_OPENING_MS);
    if (now - this.#askedAt > patience) this.#fail("no answer");
    if (!this.#attempt && now >= this.#retryAt) this.#open();
    if (this.#attempt) this.#askedAt = Math.min(this.#askedAt, now);
    if (this.#wire) this.#wire.send(datagram);
    else this.#kept = [...this.#kept, datagram].slice(-KEPT);
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => {
      this.#close();
      this.#kept = [];
    }, IDLE_MS);
  }

  #open() {
    const { signal } = (this.#attempt = new AbortController());
    const run = this.carrier === "WebSocket" ? runWebSocket : runWebTransport;
    run(this.url, {
      signal,
      opened: (wire) => {
        if (signal.aborted) return;
        this.#wire = wire;
        this.#askedAt = performance.now();
        for (const datagram of this.#kept.splice(0)) wire.send(datagram);
      },
      received: (datagram) => {
        this.#askedAt = Infinity;
        this.#failures = 0;
        // A view's whole buffer would be copied.
        postMessage([this.id, datagram.slice()]);
      },
    }).catch((/** @type {unknown} */ error) => {
      if (!signal.aborted) this.#fail(error instanceof Error ? error.message : String(error));
    });
  }

  /** @param {string} why */
  #fail(why) {
    this.#close();
    const wait = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS[this.carrier]);
    this.#retryAt = performance.now() + wait;
    postMessage([this.id, `${this.carrier} to ${this.url}: ${why}`]);
  }

  #close() {
    this.#attempt?.abort();
    this.#attempt = this.#wire = undefined;
    this.#askedAt = Infinity;
  }
}

/** @type {Map<number, Socket>} */
const sockets = new Map();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let alarm;

/** @param {MessageEvent<number | [number, string, boolean, Uint8Array<ArrayBuffer>]>} message */
onmessage = ({ data }) => {
  if (typeof data === "number") {
    clearTimeout(alarm);
    alarm = setTimeout(() => {
      postMessage(null);
    }, data);
    return;
  }
  const [id, url, isWebTransport, datagram] = data;
  const socket = sockets.get(id) ?? new Socket(id, url, isWebTransport ? "WebTransport" : "WebSocket");
  sockets.set(id, socket);
  socket.send(datagram);
};
