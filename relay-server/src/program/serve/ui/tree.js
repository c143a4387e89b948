// The game's state as a tree. Only the rows in sight are elements, so its size hardly matters.
/* exported Tree, member */

/** @typedef {{ path: string, label: string, depth: number, value: unknown, before: unknown }} Row */

const ROW_HEIGHT = 20;
const MOST_FOUND = 10000;

/** A number that a double would round, as the game wrote it. */
class LongNumber {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/**
 * @param {string} json
 * @returns {unknown}
 */
function parseState(json) {
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source
      ? new LongNumber(context.source)
      : value;
  return JSON.parse(json, /\d{16}/.test(json) ? keepDigits : undefined);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isBranch(value) {
  return typeof value === "object" && value !== null && !(value instanceof LongNumber);
}

/** @param {unknown} value */
function summary(value) {
  if (value instanceof LongNumber) return String(value);
  if (Array.isArray(value)) return `[${counted(value.length, "item", "items")}]`;
  if (isBranch(value)) return `{${counted(Object.keys(value).length, "field", "fields")}}`;
  return JSON.stringify(value);
}

/**
 * @param {unknown} branch
 * @param {string} key
 */
function member(branch, key) {
  return isBranch(branch) && Object.hasOwn(branch, key) ? branch[key] : undefined;
}

/**
 * @param {unknown} one
 * @param {unknown} other
 * @returns {boolean}
 */
function isSame(one, other) {
  if (one === other) return true;
  if (one instanceof LongNumber && other instanceof LongNumber) return one.text === other.text;
  if (!isBranch(one) || !isBranch(other)) return false;
  const keys = Object.keys(one);
  return (
    keys.length === Object.keys(other).length && keys.every((key) => isSame(one[key], member(other, key)))
  );
}

/**
 * Spelled as `relay-server explain` does.
 * @param {Row} parent
 * @param {string} key
 */
function pathOf(parent, key) {
  if (Array.isArray(parent.value)) return `${parent.path}[${key}]`;
  if (!/^[\p{L}\p{N}_]+$/u.test(key)) return `${parent.path}[${JSON.stringify(key)}]`;
  return parent.path ? `${parent.path}.${key}` : key;
}

/**
 * Visits what is under `parent`, and goes into each row for which `visit` gives true.
 * @param {Row} parent
 * @param {(row: Row) => boolean} visit
 */
function walk(parent, visit) {
  if (!isBranch(parent.value)) return;
  for (const label of Object.keys(parent.value)) {
    const [value, before] = [parent.value[label], member(parent.before, label)];
    const row = { path: pathOf(parent, label), label, depth: parent.depth + 1, value, before };
    if (visit(row)) walk(row, visit);
  }
}

class Tree {
  /** @type {Row | undefined} */
  #root;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Set<string>} */
  #open = new Set();
  #source = "";

  constructor() {
    byId("tree").onscroll = () => {
      this.#draw();
    };
    byId("search").oninput = () => {
      byId("tree").scrollTop = 0;
      this.#list();
    };
    inputById("search").value = "";
    byId("search").hidden = byId("tree").hidden = true;
  }

  /**
   * @param {string} json
   * @param {string} source Whose state it is, and of which frame.
   */
  show(json, source) {
    const parsed = parseState(json);
    const value = isBranch(parsed) ? parsed : { state: parsed };
    this.#root = { path: "", label: "", depth: -1, value, before: this.#root?.value ?? value };
    this.#source = source;
    byId("search").hidden = byId("tree").hidden = false;
    this.#list();
  }

  #list() {
    if (!this.#root) return;
    const wanted = inputById("search").value.trim().toLowerCase();
    const rows = (this.#rows = /** @type {Row[]} */ ([]));
    walk(this.#root, (row) => {
      if (!wanted) {
        rows.push(row);
        return this.#open.has(row.path);
      }
      if (!isBranch(row.value) && `${row.path}: ${summary(row.value)}`.toLowerCase().includes(wanted)) {
        rows.push({ ...row, label: row.path, depth: 0 });
      }
      return rows.length < MOST_FOUND;
    });
    const found = `${rows.length >= MOST_FOUND ? "At least " : ""}${counted(rows.length, "field", "fields")} found.`;
    setText(byId("state-status"), `${this.#source} ${wanted ? found : "What has just changed is marked."}`);
    byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = byId("tree");
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const visible = this.#rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
    const shown = /** @type {HTMLElement[]} */ ([...byId("rows").children]);
    shown.slice(visible.length).forEach((old) => {
      old.remove();
    });
    visible.forEach((row, index) => {
      // An element is used again, so that a click or the focus survives an update.
      const tag = isBranch(row.value) ? "BUTTON" : "DIV";
      const old = shown.at(index);
      const line = old?.tagName === tag ? old : element(tag, "", element("bdi", ""), element("span", ""));
      if (!old) byId("rows").append(line);
      else if (old !== line) old.replaceWith(line);
      this.#fill(line, row);
      line.style.top = `${(first + index) * ROW_HEIGHT}px`;
    });
  }

  /**
   * @param {HTMLElement} line
   * @param {Row} row
   */
  #fill(line, row) {
    const isOpen = this.#open.has(row.path);
    const arrow = isBranch(row.value) ? (isOpen ? "▾" : "▸") : " ";
    setText(line.children[0], `${"  ".repeat(row.depth)}${arrow} ${row.label.slice(0, 300)}: `);
    setText(line.children[1], summary(row.value).slice(0, 300));
    line.className = isSame(row.value, row.before) ? "" : "changed";
    line.dataset.path = row.path;
    if (!isBranch(row.value)) return;
    line.ariaExpanded = String(isOpen);
    line.onclick = () => {
      if (!this.#open.delete(row.path)) this.#open.add(row.path);
      this.#list();
    };
  }
}
