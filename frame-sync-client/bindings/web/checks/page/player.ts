// A page that plays Ledger. Its query has the ticket and the options, and `window.player` tells how it goes.

import { type Carrier, Client, type ClientEvents, type Progress } from "frame-sync";
import { Ledger, word } from "./ledger.js";

const NEWS = ["interrupted", "moved", "verdict", "repaired", "dumped", "writeFailed"] as const;

const query = new URLSearchParams(location.search);
const game = new Ledger();
const client = await Client.join(query.get("ticket") ?? "", {
  carrier: (query.get("carrier") ?? undefined) as Carrier | undefined,
  record: true,
  dumps: true,
});
const news: (keyof ClientEvents)[] = [];
const arrivals: number[] = [];
let frame = -1;
let timerCalls = 0;
let next: number | undefined;

for (const name of NEWS) client.on(name, () => news.push(name));
client.on("historyKnown", () => (next = game.facts.counts[client.seat ?? 0]));
setInterval(() => timerCalls++, 10);

function play(progress: Progress): void {
  frame = progress.frame ?? frame;
  if (client.role !== "player" || !["playing", "reconnecting"].includes(client.state)) return;
  if (game.isOver) client.finish(word(game.checksum()));
  else if (next !== undefined && progress.steps > 0 && client.unconfirmed.length < 8)
    client.send(word(next++));
}

function timeArrivals(): void {
  const progress = client.update(game);
  if (progress.frame === undefined) return;
  const newest = progress.frame + client.stats.queuedFrames;
  while (arrivals.length <= newest) arrivals.push(performance.timeOrigin + performance.now());
  play(progress);
}

if (query.has("timed")) setInterval(timeArrivals, 1);
else void client.run(game, play);

const player = {
  client,
  game,
  arrivals,
  look: () => ({
    ...game.facts,
    frame,
    news,
    timerCalls,
    state: client.state,
    carrier: client.stats.link?.carrier,
    checksum: game.checksum(),
    hidden: document.hidden,
  }),
};
window.player = player;

declare global {
  interface Window {
    player: typeof player;
  }
}
