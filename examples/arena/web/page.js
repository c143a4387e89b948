// The page round the game. Its query holds arena's options, as in `?name=Ada&rollback`, and a room's code
// follows the `#`. `src/page.rs` is the other side.

/**
 * What miniquad's gl.js needs to be given.
 * @typedef {{ wasm_exports: WebAssembly.Exports, wasm_memory: unknown }} Miniquad
 *
 * @typedef {object} Module What wasm-bindgen makes of arena.
 * @property {(options: { module_or_path: string }) => Promise<WebAssembly.Exports>} default
 * @property {(options: string[], code: string) => void} run
 */

/** The relay that `serve` starts beside this page. */
const RELAY_PORT = 7778;

/** @param {string} selector */
function element(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
const [field, news] = [element("canvas"), element("#status")];
const [leave, invite, replay] = [element("#leave"), element("#invite"), element("#replay")];

/**
 * @param {string} name
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(URL.revokeObjectURL.bind(URL), 60_000, href);
}

/**
 * The canvas shows most of this itself, and the rest is for screen readers.
 * @param {string} text
 * @param {boolean} isTrouble
 */
function tell(text, isTrouble) {
  news.textContent = text;
  news.className = isTrouble ? "trouble" : "unseen";
}

const arenaPage = {
  /**
   * @param {string} text
   * @param {boolean} isTrouble
   * @param {boolean} isMenu
   * @param {string | undefined} code
   */
  show(text, isTrouble, isMenu, code) {
    tell(text, isTrouble);
    leave.hidden = isMenu;
    invite.hidden = !code;
    // The address is the invitation. After a failure it stays, so that a reload tries again.
    if (code || (isMenu && !isTrouble))
      history.replaceState(null, "", location.href.replace(/#.*|$/, code ? `#${code}` : ""));
  },
  /** @param {Uint8Array<ArrayBuffer>} bytes */
  offerReplay(bytes) {
    replay.hidden = false;
    replay.onclick = () => {
      download("arena.replay", bytes);
      field.focus();
    };
  },
  download,
  /** @param {string | undefined} ticket */
  keepTicket(ticket) {
    if (ticket) sessionStorage.setItem(`seat${location.hash}`, ticket);
    else sessionStorage.removeItem(`seat${location.hash}`);
  },
  keptTicket: () => sessionStorage.getItem(`seat${location.hash}`),
  hasTouchScreen: () => matchMedia("(pointer: coarse)").matches,
  /** @param {string} line */
  log(line) {
    console.info("%s", line);
  },
  /** @param {string} why */
  fail(why) {
    tell(why, true);
  },
};

leave.onclick = () => {
  for (const type of ["keydown", "keyup"]) field.dispatchEvent(new KeyboardEvent(type, { code: "Escape" }));
  field.focus();
};

invite.onclick = () => {
  // The link must not pass on this player's name or other options.
  const [link, relays] = [new URL(location.href), new URLSearchParams(location.search).getAll("relay")];
  link.search = new URLSearchParams(relays.map((relay) => ["relay", relay])).toString();
  const copy = async () => navigator.clipboard.writeText(link.href);
  copy().then(
    () => (invite.textContent = "Copied"),
    () => prompt("Send your friends this link", link.href),
  );
  setTimeout(() => (invite.textContent = "Copy link"), 2000);
  field.focus();
};

async function start() {
  if (!document.createElement("canvas").getContext("webgl")) throw new Error("this browser has no WebGL");
  const query = new URLSearchParams(location.search);
  if (!query.has("relay")) query.set("relay", `${location.protocol}//${location.hostname}:${RELAY_PORT}`);
  const options = [...query].map(([name, value]) => (value ? `--${name}=${value}` : `--${name}`));
  /** @type {unknown} */
  const imported = await import(new URL("arena.js", import.meta.url).href);
  const arena = /** @type {Module} */ (imported);
  const exports = await arena.default({ module_or_path: "arena_bg.wasm" });
  /** @type {Miniquad} */
  const miniquad = { wasm_exports: exports, wasm_memory: exports.memory };
  Object.assign(window, miniquad, { arenaPage });
  arena.run(options, decodeURIComponent(location.hash.slice(1)));
  field.focus();
}

// Another invitation, pasted over this one.
addEventListener("hashchange", () => {
  location.reload();
});
start().catch((/** @type {unknown} */ error) => {
  tell(`Arena cannot start: ${error instanceof Error ? error.message : String(error)}`, true);
});
