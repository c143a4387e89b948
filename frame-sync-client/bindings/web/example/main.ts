// The page: a room whose invitation is a link, and its matches. The query may give `relay` and `seconds`.

import { Client, Room } from "frame-sync";
import { Paint, SEATS, SIDE } from "./paint.js";

const COLOURS = ["#4fc3f7", "#ff8a65", "#aed581", "#ce93d8"];
const NAMES = ["Blue", "Orange", "Green", "Purple"];
const query = new URLSearchParams(location.search);
const options = { game: "paint", build: "1", relays: [query.get("relay") ?? "http://127.0.0.1:7778"] };

function element<Type extends Element>(selector: string, type: new () => Type): Type {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}
const [status, lobby] = [element("#status", HTMLElement), element("#lobby", HTMLElement)];
const [canvas, start] = [element("canvas", HTMLCanvasElement), element("#start", HTMLButtonElement)];

function say(news: unknown): void {
  status.textContent = news instanceof Error ? news.message : String(news);
}

function draw(game: Paint, client: Client): void {
  canvas.width = canvas.height = SIDE;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  game.cells.forEach((owner, cell) => {
    pen.fillStyle = COLOURS[owner - 1] ?? "transparent";
    pen.fillRect(cell % SIDE, Math.floor(cell / SIDE), 1, 1);
  });
  pen.fillStyle = "white";
  pen.fillRect(...game.brush(client.seat ?? 0), 1, 1);
  const who = `You are ${NAMES[client.seat ?? 0] ?? ""}. Point where you want to paint.`;
  say(client.state === "playing" ? who : `${client.state}…`);
}

async function play(room: Room, ticket: string): Promise<void> {
  sessionStorage.setItem(room.code, ticket);
  const [client, game] = [await Client.join(ticket, { prediction: true }), new Paint()];
  [lobby.hidden, canvas.hidden] = [true, false];
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    const aim = [offsetX, offsetY].map((at) => (Math.max(at, 0) * SIDE) / canvas.clientWidth);
    if (client.state === "playing") client.hold(Uint8Array.from(aim));
  };
  game.onOver = (checksum) => {
    if (client.state === "playing") client.finish(new TextEncoder().encode(checksum.toString(16)));
  };
  try {
    await client.run(game, () => {
      draw(game, client);
    });
    say(NAMES.map((name, seat) => `${name} ${game.score(seat)}`).join(", "));
  } finally {
    client.close();
    sessionStorage.removeItem(room.code);
    lobby.hidden = false;
    room.setReady(true);
  }
}

async function enter(): Promise<void> {
  const code = location.hash.slice(1);
  const ticket = sessionStorage.getItem(code);
  sessionStorage.removeItem(code);
  const room = await (ticket
    ? Room.rejoin(ticket, options)
    : code
      ? Room.join(code, options)
      : Room.create({ seats: SEATS, data: query.get("seconds") ?? "30" }, options));
  location.hash = room.code;
  const link = element("#link", HTMLAnchorElement);
  link.href = link.textContent = location.href;
  const show = () => {
    const items = room.members.map(({ id, seat }) => {
      const textContent = `${NAMES[seat ?? -1] ?? "Watching"}${id === room.me ? " (you)" : ""}`;
      return Object.assign(document.createElement("li"), { textContent });
    });
    element("#members", HTMLElement).replaceChildren(...items);
    start.disabled = !room.canStart;
  };
  room.on("changed", show);
  room.on("started", (match) => void play(room, match.ticket).catch(say));
  room.on("failed", say);
  start.onclick = () => {
    room.start();
  };
  show();
  lobby.hidden = false;
  say(room.isHost ? "Start when your friends are here." : "The host starts the game.");
  room.setReady(true);
}

enter().catch(say);
