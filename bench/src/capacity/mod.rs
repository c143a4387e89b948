//! `bench capacity`: what a relay spends on each player, on real sockets.

mod crowd;
mod floor;
pub(crate) mod instructions;
mod last_mile;
mod load;
#[cfg(feature = "peers")]
mod minimal;
mod ours;
mod players;
mod process;
mod sample;
mod schedule;
pub(crate) mod soak;
mod swarm;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use clap::value_parser;

use fsp::sim::Link;

use self::floor::Traffic;
use self::load::{CrowdLoad, Load, MOMENT};
use self::players::{SEATS, parse_players};
pub(crate) use self::process::serve;
use self::process::{Kind, RelayProcess};
use self::sample::Sample;
use self::swarm::{Player, Swarm};
use crate::error::Result;
use crate::links::NamedLink;
use crate::report::{Report, Row};
use crate::workload::TICK;

/// Long enough for a connection to learn its link's loss.
const WARM_UP: Duration = Duration::from_secs(3);

const OTHERS: &[&str] = if cfg!(feature = "peers") {
    &["floor", "kcp", "enet"]
} else {
    &["floor"]
};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The numbers of players to try, in matches of ten
    #[arg(long, value_delimiter = ',', default_value = "500,5000", value_parser = parse_players)]
    players: Vec<usize>,
    /// Each player's link
    #[arg(
        long = "link",
        value_name = "LINK",
        value_delimiter = ',',
        default_value = "lan,lte"
    )]
    links: Vec<NamedLink>,
    /// What to measure beside our relay, at the largest number of players; `fsp` for nothing
    #[arg(long = "peer", value_name = "PEER", value_delimiter = ',', default_values = OTHERS, value_parser = [&["fsp"], OTHERS].concat())]
    peers: Vec<String>,
    /// How long to measure each, once all are playing
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// How often to measure each, in turn. A row is the run with the median CPU time
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=99))]
    runs: u64,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    let mut counts = options.players.clone();
    counts.sort_unstable();
    report.note("fsp: a row has fewer players than were asked for if the relay refused the rest");
    report.note("floor: a bare batched socket loop that moves as many datagrams as fsp did");
    #[cfg(feature = "peers")]
    report.note("kcp, enet: minimal frame relays on fsp's batched socket, serviced every 10 ms, not encrypted");
    for link in &options.links {
        // Each round measures every relay, so that a slow spell of the machine meets them all.
        let mut runs = Vec::new();
        for _ in 0..options.runs {
            runs.extend(measure_all(link, &counts, options, report)?);
        }
        let mut results: Vec<Figures> = Vec::new();
        for first in &runs {
            let is_alike =
                |other: &&Figures| (other.peer, other.asked) == (first.peer, first.asked);
            if results.iter().find(is_alike).is_none() {
                let mut alike: Vec<_> = runs.iter().filter(is_alike).collect();
                alike.sort_by(|a, b| a.cpu_us().total_cmp(&b.cpu_us()));
                results.push(*alike[alike.len() / 2]);
            }
        }
        (results.iter()).for_each(|figures| report.row(figures.row(&link.name)));
        let ours = results.iter().rfind(|figures| figures.peer == "fsp");
        if let Some(ours) = ours.filter(|_| link.name == "lan") {
            report.at_least(
                "lan: players let in",
                ours.players as f64,
                ours.asked as f64,
            );
            judge(ours, &results, report);
        }
    }
    Ok(())
}

/// Our relay at each of `counts`, and the others at the last.
fn measure_all(
    link: &NamedLink,
    counts: &[usize],
    options: &Options,
    report: &Report,
) -> Result<Vec<Figures>> {
    let trial = |players| Trial {
        players,
        // Loopback is a LAN already, and simulating one costs the players a good part of their core.
        link: (link.name != "lan").then_some(&link.link),
        time: Duration::from_secs(options.seconds),
    };
    let mut results = counts
        .iter()
        .map(|players| trial(*players).ours())
        .collect::<Result<Vec<_>>>()?;
    let Some(&ours) = results.last() else {
        return Ok(results);
    };
    let is_chosen = |peer: &&&str| options.peers.iter().any(|chosen| chosen == **peer);
    for peer in OTHERS.iter().filter(is_chosen) {
        match trial(ours.players).other(peer, &ours) {
            Ok(figures) => results.push(Figures {
                asked: ours.asked,
                ..figures
            }),
            Err(error) => report.note(format_args!("no row for {error}")),
        }
    }
    Ok(results)
}

fn judge(ours: &Figures, results: &[Figures], report: &mut Report) {
    let at = format!("lan, {} players", ours.players);
    report.at_least(
        format_args!("{at}: frames delivered, %"),
        ours.frames_percent,
        99.0,
    );
    report.at_most(
        format_args!("{at}: tick lateness p99, ms"),
        ours.last.lateness.p99_ms,
        5.0,
    );
    report.at_most(
        format_args!("{at}: KiB a player"),
        ours.kib_per_player,
        16.0,
    );
    for other in results {
        let (peer, players, ratio) = (other.peer, other.players, ours.cpu_us() / other.cpu_us());
        match peer {
            "fsp" if players == ours.players => {}
            "fsp" => report.at_most(
                format_args!("{at}: CPU a player over that at {players}"),
                ratio,
                1.0,
            ),
            "floor" => report.at_most(format_args!("{at}: CPU over floor's"), ratio, 1.7),
            _ => report.at_least(
                format_args!("{at}: players a core over {peer}'s"),
                ratio.recip(),
                1.25,
            ),
        }
    }
}

struct Trial<'a> {
    players: usize,
    link: Option<&'a Link>,
    time: Duration,
}

impl Trial<'_> {
    fn ours(&self) -> Result<Figures> {
        let relay = RelayProcess::spawn(&Kind::Fsp)?;
        let load = CrowdLoad::new(relay.address, self.link)?;
        self.measure("fsp", relay, load, |load, _| load.add_player())
    }

    fn other(&self, peer: &'static str, ours: &Figures) -> Result<Figures> {
        let players = self.players;
        #[cfg(feature = "peers")]
        {
            use crate::peers::{enet, kcp};
            let client = |end, relay, index| Ok(minimal::Client::new(end, relay, index as u64));
            match peer {
                "kcp" => {
                    return self.run(
                        peer,
                        Swarm::new()?,
                        &Kind::Kcp { players },
                        |relay, index| client(kcp::client(), relay, index),
                    );
                }
                "enet" => {
                    let player = |relay, index| {
                        client(
                            enet::client(Instant::now(), relay, index as u64),
                            relay,
                            index,
                        )
                    };
                    return self.run(peer, Swarm::new()?, &Kind::Enet { players }, player);
                }
                _ => {}
            }
        }
        // The counts were taken at the relay's socket, so the link has had its share already.
        let (trial, swarm) = (
            Trial {
                link: None,
                ..*self
            },
            Swarm::new()?,
        );
        let kind = Kind::Floor {
            players,
            players_port: swarm.port()?,
            traffic: ours.sent(),
        };
        trial.run(peer, swarm, &kind, |relay, index| {
            Ok(floor::Sender::new(relay, ours.received(), index as u64))
        })
    }

    fn run<P: Player>(
        &self,
        peer: &'static str,
        swarm: Swarm<P>,
        kind: &Kind,
        player: impl Fn(SocketAddr, usize) -> Result<P>,
    ) -> Result<Figures> {
        let relay = RelayProcess::spawn(kind)?;
        let address = relay.address;
        self.measure(peer, relay, swarm, |swarm, index| {
            swarm.put(
                index,
                player(address, index)?,
                self.link.cloned(),
                index as u64,
            );
            Ok(())
        })
    }

    fn measure<L: Load>(
        &self,
        peer: &'static str,
        mut relay: RelayProcess,
        mut load: L,
        add: impl Fn(&mut L, usize) -> Result<()>,
    ) -> Result<Figures> {
        let empty = relay.sample(|| load.run_for(MOMENT))?;
        // Handshakes in a rush would make our relay refuse matches that it could carry.
        let match_interval = MOMENT * if peer == "fsp" { 20 } else { 2 };
        for index in 0..self.players {
            add(&mut load, index)?;
            if index % SEATS == 0 {
                load.run_for(match_interval)?;
            }
        }
        load.await_start()
            .map_err(|error| format!("{peer}: {error}"))?;
        load.run_for(WARM_UP)?;

        let first = relay.sample(|| load.run_for(MOMENT))?;
        let (start, cpu_before, frames_before) =
            (Instant::now(), process::cpu_time()?, load.frames());
        load.run_for(self.time)?;
        let (time, cpu) = (start.elapsed(), process::cpu_time()? - cpu_before);
        load.check().map_err(|error| format!("{peer}: {error}"))?;
        let players = load.admitted();
        let due = time.div_duration_f64(TICK) * players as f64;
        Ok(Figures {
            peer,
            asked: self.players,
            players,
            frames_percent: load
                .frames()
                .zip(frames_before)
                .map(|(after, before)| 100.0 * (after - before) as f64 / due),
            load_percent: 100.0 * cpu.div_duration_f64(time),
            kib_per_player: first.resident_kib.saturating_sub(empty.resident_kib) as f64
                / players as f64,
            first,
            last: relay.sample(|| load.run_for(MOMENT))?,
        })
    }
}

#[derive(Clone, Copy)]
struct Figures {
    peer: &'static str,
    /// How many players were asked for, and how many the relay let in.
    asked: usize,
    players: usize,
    first: Sample,
    last: Sample,
    frames_percent: Option<f64>,
    /// Near 100, the players' process is the limit and not the relay.
    load_percent: f64,
    kib_per_player: f64,
}

impl Figures {
    fn per_player_second(&self, amount: f64) -> f64 {
        amount / (self.last.elapsed - self.first.elapsed).as_secs_f64() / self.players as f64
    }

    fn cpu_us(&self) -> f64 {
        self.per_player_second((self.last.cpu - self.first.cpu).as_secs_f64() * 1e6)
    }

    fn traffic(&self, totals: fn(&Sample) -> (u64, u64)) -> Traffic {
        let (first, last) = (totals(&self.first), totals(&self.last));
        let datagrams = (last.0 - first.0).max(1);
        Traffic {
            datagrams_per_s: self.per_player_second(datagrams as f64),
            len: ((last.1 - first.1) / datagrams) as usize,
        }
    }

    fn sent(&self) -> Traffic {
        self.traffic(|sample| (sample.datagrams_sent, sample.bytes_sent))
    }

    fn received(&self) -> Traffic {
        self.traffic(|sample| (sample.datagrams_received, sample.bytes_received))
    }

    fn row(&self, link: &str) -> Row {
        Row::default()
            .text("link", link)
            .text("peer", self.peer)
            .number("players", self.players as f64, 0)
            .number("cpu_us_per_player_s", self.cpu_us(), 1)
            .number("late_p99_ms", self.last.lateness.p99_ms, 2)
            .number("kib_per_player", self.kib_per_player, 1)
            .number("sent_per_s", self.sent().datagrams_per_s, 1)
            .number("received_per_s", self.received().datagrams_per_s, 1)
            .number("frames_percent", self.frames_percent, 1)
            .number("load_percent", self.load_percent, 0)
    }
}
