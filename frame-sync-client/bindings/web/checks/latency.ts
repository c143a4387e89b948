// The delay of frames over the link `lte`, natively and over WebTransport, in one match. A third player,
// on loopback, tells when the relay closed each frame. The page looks only every 4 ms, which counts
// against it.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Player } from "./browser.js";
import { newMatch, playNatively, portOf, Program, startRelay } from "./relay.js";

const SECONDS = Number(process.env.SECONDS_OF_PLAY ?? 180);
/** The frames that are left out at each end. */
const MARGIN = 60;

async function behindLte(port: number): Promise<string> {
  const flags = ["--listen", "127.0.0.1:0", "--to", `127.0.0.1:${port}`, "--link", "lte"];
  return new Program("fsp", "proxy", ...flags).says(/listening on ([\d.:]+)/);
}

export async function latency(): Promise<string> {
  const relay = await startRelay();
  const [udp, web] = [await behindLte(portOf(relay.address)), await behindLte(portOf(relay.web))];
  // The certificate's hash comes from the TCP port of the same number.
  const forwarder = createServer((socket) =>
    socket.pipe(connect(portOf(relay.web), "127.0.0.1")).pipe(socket),
  );
  await once(forwarder.listen(portOf(web), "127.0.0.1").unref(), "listening");
  const sign = newMatch([relay], { seats: 3, min_seats: 3 });
  const ticket = sign({ seat: 0, web: [`http://${web}`] });
  const player = await Player.open({ ticket, carrier: "webTransport", timed: "" });
  const direct = playNatively(sign({ seat: 1 }), "direct.replay");
  const native = playNatively(sign({ seat: 2, relays: [udp], web: undefined }), "lte.replay");
  await player.seesPlay(0);
  await sleep(SECONDS * 1000);
  await player.endGame();
  const closings = (await direct).arrivals.slice(MARGIN, -MARGIN);
  const describe = (arrivals: number[]) => {
    const delays = closings.map((closed, index) => (arrivals[MARGIN + index] ?? Infinity) - closed);
    delays.sort((a, b) => a - b);
    const at = (share: number) => delays[Math.floor(delays.length * share)]?.toFixed(1) ?? "";
    return `p50 ${at(0.5)} ms, p99 ${at(0.99)} ms`;
  };
  const inPage = describe(await player.page.evaluate(() => window.player.arrivals));
  return `${closings.length} frames; native: ${describe((await native).arrivals)}; WebTransport: ${inPage}`;
}
