// The token, the list of matches, and the clock that drives the page.

class Refused extends Error {
  /**
   * @param {number} status
   * @param {string} cause
   */
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

/** @param {unknown} error What `ask` threw. */
function trouble(error) {
  return error instanceof Refused ? `The relay says: ${error.message}.` : "The relay does not answer.";
}

/** @type {MatchView | undefined} */
let view;
/** @type {MatchInfo[]} */
let matches = [];
/** @type {Map<string, HTMLElement>} */
const links = new Map();

/**
 * @param {string} path
 * @returns {Promise<unknown>}
 */
async function ask(path) {
  const token = sessionStorage.getItem("token");
  // A header takes bytes, and the relay reads them as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  const headers = token === null ? undefined : { Authorization: `Bearer ${bytes}` };
  const response = await fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(10000) });
  byId("login").hidden = response.status !== 401;
  byId("app").hidden = response.status === 401;
  if (response.status === 401) {
    setText(byId("login-error"), token === null ? "" : "That is not this relay’s admin token.");
    sessionStorage.removeItem("token");
    byId("token").focus();
  }
  /** @type {unknown} */
  const answer = await response.json();
  if (response.ok) return answer;
  throw new Refused(response.status, String(member(answer, "error")));
}

function showMatches() {
  const wanted = inputById("filter").value.trim().toLowerCase();
  const found = matches.filter((match) => match.id.toLowerCase().includes(wanted));
  const all = counted(matches.length, "match", "matches");
  const status =
    matches.length === 0 ? "This relay carries no match now." : wanted ? `${found.length} of ${all}` : all;
  setText(byId("list-status"), status);
  const ids = new Set(found.map((match) => match.id));
  for (const [id, link] of links) {
    if (!ids.has(id) && links.delete(id)) link.remove();
  }
  // Links stay where they are, so that a click or the focus survives an update.
  let next = byId("matches").firstElementChild;
  for (const match of found) {
    const link = links.get(match.id) ?? element("a", "", match.id, element("small", ""));
    links.set(match.id, link);
    if (link === next) next = link.nextElementSibling;
    else byId("matches").insertBefore(link, next);
    const present = match.seats.filter((seat) => seat.address !== null).length;
    setText(link.children[0], `${match.phase} · ${present} of ${match.seats.length} seats`);
    link.setAttribute("href", `#${new URLSearchParams({ match: match.id }).toString()}`);
    link.ariaCurrent = String(match.id === view?.id);
  }
}

async function listMatches() {
  try {
    matches = /** @type {MatchInfo[]} */ (await ask("matches"));
    showMatches();
  } catch (error) {
    byId("app").hidden = !byId("login").hidden;
    setText(byId("list-status"), trouble(error));
  }
  return false;
}

function openMatch() {
  const id = new URLSearchParams(location.hash.slice(1)).get("match");
  view?.close();
  view = id === null ? undefined : new MatchView(id);
  byId("nothing").hidden = id !== null;
  byId("match").hidden = id === null;
  if (matches.length > 0) showMatches();
}

/**
 * A page that is hidden, or asks for the token, costs the relay and its players nothing.
 * @param {number} pause Milliseconds, unless `step` gives true.
 * @param {() => Promise<boolean> | undefined} step
 */
async function repeat(pause, step) {
  for (;;) {
    const hasMore = !document.hidden && byId("login").hidden && (await step());
    await new Promise((resolve) => setTimeout(resolve, hasMore ? 20 : pause));
  }
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", inputById("token").value.trim());
  inputById("token").value = "";
  void listMatches();
};
byId("filter").oninput = showMatches;
addEventListener("hashchange", openMatch);
openMatch();
void repeat(2000, listMatches);
void repeat(500, () => view?.update());
