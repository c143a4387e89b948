// The native programs of the checks. They end with this process, at the latest.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SECRET = randomBytes(32).toString("hex");
const children: ChildProcess[] = [];
process.on("exit", () => {
  for (const child of children) child.kill(child.spawnfile.endsWith("/serve") ? "SIGTERM" : "SIGKILL");
});

/** Waits until `look` gives something, and gives that. */
export async function until<T>(
  what: string,
  look: () => T | Promise<T>,
  seconds = 60,
): Promise<NonNullable<T>> {
  for (const end = Date.now() + seconds * 1000; Date.now() < end;) {
    const seen = await look();
    if (seen) return seen;
    await sleep(50);
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** A running program from the folder `PROGRAMS`, or at a path. */
export class Program {
  out = "";
  log = "";
  readonly child: ChildProcess;
  readonly #closed: Promise<unknown>;

  constructor(name: string, ...flags: string[]) {
    const path = name.includes("/") ? name : `${process.env.PROGRAMS ?? "."}/${name}`;
    // Where `CI` is set, Vite would colour even what goes into a pipe.
    const env = { ...process.env, NO_COLOR: "1" };
    this.child = spawn(path, flags, { env, stdio: ["ignore", "pipe", "pipe"] });
    children.push(this.child);
    this.child.stdout?.on("data", (text: Buffer) => (this.out += text.toString()));
    this.child.stderr?.on("data", (text: Buffer) => (this.log += text.toString()));
    this.#closed = once(this.child, "close");
  }

  /** What the first group of `pattern` matches, once the program has written it. */
  async says(pattern: RegExp): Promise<string> {
    return until(`it says ${pattern.source}`, () => {
      if (!pattern.test(this.log + this.out) && this.child.exitCode !== null) throw new Error(this.log);
      return pattern.exec(this.log + this.out)?.[1];
    });
  }

  /** Its standard output, once it has ended well. */
  async output(): Promise<string> {
    await this.#closed;
    if (this.child.exitCode !== 0) throw new Error(`${this.child.spawnfile} failed: ${this.log}`);
    return this.out;
  }
}

export interface Relay {
  program: Program;
  address: string;
  web: string;
}

export async function startRelay(...flags: string[]): Promise<Relay> {
  writeFileSync("ticket.secret", SECRET, { mode: 0o600 });
  const any = "127.0.0.1:0";
  const places = ["--listen", any, "--admin", any, "--web", any, "--spool", `spool-${randomUUID()}`];
  const program = new Program("relay-server", "serve", "--secret-file", "ticket.secret", ...places, ...flags);
  const address = await program.says(/relay listening on ([\d.:]+)/);
  return { program, address, web: `http://${await program.says(/web listening on ([\d.:]+)/)}` };
}

export function portOf(address: string): number {
  return Number(address.split(":").at(-1));
}

/** Gives a function that signs the tickets of one new match. */
export function newMatch(relays: Omit<Relay, "program">[], shared: object): (own: object) => string {
  const places = { relays: relays.map((it) => it.address), web: relays.map((it) => it.web) };
  const claims = { match: randomUUID(), exp: Math.floor(Date.now() / 1000) + 900, ...places, ...shared };
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  return (own) => {
    const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ ...claims, ...own })}`;
    return `${signed}.${createHmac("sha256", SECRET).update(signed).digest("base64url")}`;
  };
}

/** Drops this share of the packets to and from `ports`, in place of what was dropped before. */
export function drop(percent: number, protocols: string[], ports: number[]): void {
  const chance = percent < 100 ? `numgen random mod 100 < ${percent}` : "";
  const rule = (end: string) =>
    `meta l4proto {${protocols.join()}} th ${end} {${ports.join()}} ${chance} drop`;
  const rules = percent > 0 ? `${rule("sport")}; ${rule("dport")};` : "";
  const table = `table ip lossy { chain in { type filter hook input priority 0; ${rules} }; }`;
  execFileSync("nft", [`table ip lossy; delete table ip lossy; ${table}`]);
}

/** What the native player prints. */
export interface PeerReport {
  checksum: number;
  udp: boolean;
  arrivals: number[];
}

export async function playNatively(ticket: string, replay: string): Promise<PeerReport> {
  return JSON.parse(await new Program(process.env.PEER ?? "web-peer", ticket, replay).output()) as PeerReport;
}
