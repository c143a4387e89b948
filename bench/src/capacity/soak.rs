//! `bench soak`: matches come and go on one relay while players drop and junk arrives. At the end,
//! a crowd connects at once.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use clap::value_parser;
use fsp::sim::{Link, Rng};
use fsp::{MAX_DATAGRAM, Node};

use super::load::{Load, MOMENT};
use super::ours::Bot;
use super::players::{SEATS, parse_players};
use super::process::{Kind, RelayProcess};
use super::sample::Sample;
use super::swarm::{Player, Swarm};
use crate::error::Result;
use crate::links::NamedLink;
use crate::report::{Report, Row};
use crate::runs::{millis, percentile};
use crate::workload::TICK;

const STEP: Duration = Duration::from_millis(20);
const JUNK_PER_STEP: usize = 10;
const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);
/// A match lasts from this long to twice as long.
const SHORTEST_MATCH: Duration = Duration::from_secs(30);
/// When one player of each match loses its link, and for how long: less than the relay waits, more
/// than that, or for good.
const OUTAGE_FRAME: u64 = 45;
const OUTAGES: [Duration; 3] = [
    Duration::from_secs(3),
    Duration::from_secs(20),
    Duration::MAX,
];
/// A match that is still going at this age has hung.
const GIVE_UP: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How long matches come and go
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=1440))]
    minutes: u64,
    /// How many play at once, in matches of ten
    #[arg(long, default_value = "200", value_parser = parse_players)]
    players: usize,
    /// Each player's link
    #[arg(long, default_value = "lte")]
    link: NamedLink,
    /// How many more connect at once at the end
    #[arg(long, default_value = "2000", value_parser = parse_players)]
    crowd: usize,
}

pub(crate) fn run(options: &Options, report: &mut Report) -> Result<()> {
    let mut relay = RelayProcess::spawn(&Kind::Fsp)?;
    let mut soak = Soak::new(relay.address, options)?;
    let mut resident = Vec::new();
    for minute in 1..=options.minutes {
        for _ in 0..60 / SAMPLE_INTERVAL.as_secs() {
            let start = Instant::now();
            soak.run_until(|_| start.elapsed() >= SAMPLE_INTERVAL)?;
            resident.push(soak.sample(&mut relay)?.resident_kib as f64);
        }
        report.row(
            soak.row(minute)
                .number("resident_kib", resident.last().copied(), 0),
        );
    }

    soak.sample(&mut relay)?;
    let (address, players) = (relay.address, options.crowd);
    let crowd = thread::spawn(move || connect_at_once(address, players));
    soak.run_until(|_| crowd.is_finished())?;
    let lateness = soak.sample(&mut relay)?.lateness;
    let joining = crowd.join().map_err(|_| "the crowd's thread panicked")??;
    report.row(
        Row::default()
            .number("crowd", players as f64, 0)
            .number("all_playing_after_s", joining.as_secs_f64(), 1)
            .number("late_p99_ms", lateness.p99_ms, 2)
            .number("late_max_ms", lateness.max_ms, 2),
    );

    soak.reseats = false;
    soak.run_until(|soak| soak.tables.iter().all(Option::is_none))?;
    report.at_most(
        format_args!(
            "matches of {} that diverged, lost a command or hung",
            soak.ended
        ),
        soak.faults as f64,
        0.0,
    );
    report.at_most(
        "the latest tick while the crowd connected, ms",
        lateness.max_ms,
        millis(TICK),
    );
    // The first quarter is left out: the allocator is still finding its level.
    let quarter = |index| {
        percentile(
            resident
                .chunks(resident.len() / 4)
                .nth(index)?
                .iter()
                .copied(),
            50,
        )
    };
    report.at_most(
        "memory in the last quarter over the second",
        quarter(3)
            .zip(quarter(1))
            .map(|(last, second)| last / second),
        1.1,
    );
    Ok(())
}

/// How long it takes until all are playing.
fn connect_at_once(relay: SocketAddr, players: usize) -> Result<Duration> {
    /// Far from the numbers of the soak's own matches.
    const FIRST_MATCH: usize = 100_000_000;
    let mut swarm = Swarm::new()?;
    for index in 0..players {
        swarm.put(
            index,
            Bot::new(relay, FIRST_MATCH + index / SEATS, index % SEATS, None)?,
            None,
            index as u64,
        );
    }
    let start = Instant::now();
    swarm.await_start()?;
    Ok(start.elapsed())
}

/// Ten neighbouring players of the swarm, and the match that they are in.
#[derive(Clone, Copy)]
struct Table {
    game: usize,
    start: Instant,
    unlucky_seat: usize,
    outage: Duration,
    cut_at: Option<Instant>,
}

struct Soak {
    relay: SocketAddr,
    link: Link,
    swarm: Swarm<Bot>,
    tables: Vec<Option<Table>>,
    reseats: bool,
    rng: Rng,
    junk: Junk,
    started: usize,
    ended: usize,
    faults: usize,
    commands: u64,
}

impl Soak {
    fn new(relay: SocketAddr, options: &Options) -> Result<Self> {
        Ok(Self {
            relay,
            link: options.link.link.clone(),
            swarm: Swarm::new()?,
            tables: vec![None; options.players / SEATS],
            reseats: true,
            rng: Rng::new(1),
            junk: Junk::new(relay)?,
            started: 0,
            ended: 0,
            faults: 0,
            commands: 0,
        })
    }

    fn row(&self, minute: u64) -> Row {
        Row::default()
            .number("minute", minute as f64, 0)
            .number("matches_ended", self.ended as f64, 0)
            .number("commands", self.commands as f64, 0)
            .number("faults", self.faults as f64, 0)
            .number("junk_datagrams", self.junk.sent as f64, 0)
    }

    fn sample(&mut self, relay: &mut RelayProcess) -> Result<Sample> {
        relay.sample(|| self.swarm.run_for(MOMENT))
    }

    fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<()> {
        while !done(self) {
            for index in 0..self.tables.len() {
                match self.tables[index] {
                    Some(table) => self.watch(index, table),
                    None if self.reseats => self.seat(index)?,
                    None => {}
                }
            }
            for _ in 0..JUNK_PER_STEP {
                self.junk.send(&mut self.rng, self.swarm.last_sent())?;
            }
            self.swarm.run_for(STEP)?;
        }
        Ok(())
    }

    fn seat(&mut self, index: usize) -> Result<()> {
        let game = self.started;
        self.started += 1;
        let last_frame = (SHORTEST_MATCH.div_duration_f64(TICK) * (1.0 + self.rng.unit())) as u32;
        for seat in 0..SEATS {
            let bot = Bot::new(self.relay, game, seat, Some(last_frame))?;
            self.swarm.put(
                index * SEATS + seat,
                bot,
                Some(self.link.clone()),
                self.rng.next_u64(),
            );
        }
        let (unlucky_seat, outage) = (game % SEATS, OUTAGES[game % OUTAGES.len()]);
        self.tables[index] = Some(Table {
            game,
            start: Instant::now(),
            unlucky_seat,
            outage,
            cut_at: None,
        });
        Ok(())
    }

    fn watch(&mut self, index: usize, table: Table) {
        let age = table.start.elapsed();
        let unlucky = index * SEATS + table.unlucky_seat;
        let frames = self.swarm.players().nth(unlucky).and_then(Bot::frames);
        let cut_at = table
            .cut_at
            .or_else(|| (frames >= Some(OUTAGE_FRAME)).then(Instant::now));
        self.tables[index] = Some(Table { cut_at, ..table });
        self.swarm.set_cut(
            unlucky,
            cut_at.is_some_and(|at| at.elapsed() < table.outage),
        );
        let bots = self
            .swarm
            .players()
            .skip(index * SEATS)
            .take(SEATS)
            .enumerate();
        let bots: Vec<_> = bots
            .filter(|(seat, _)| *seat != table.unlucky_seat || table.outage != Duration::MAX)
            .collect();
        if age < GIVE_UP && !bots.iter().all(|(_, bot)| bot.is_done()) {
            return;
        }
        let outcomes: Vec<_> = bots
            .iter()
            .map(|(seat, bot)| (seat, bot.outcome()))
            .collect();
        if outcomes
            .iter()
            .any(|(_, outcome)| outcome.is_err() || *outcome != outcomes[0].1)
        {
            eprintln!(
                "match {} went wrong; each seat's final state: {outcomes:?}",
                table.game
            );
            self.faults += 1;
        }
        self.commands += bots.iter().map(|(_, bot)| bot.commands_sent()).sum::<u64>();
        self.ended += 1;
        self.tables[index] = None;
    }
}

/// Noise, and the players' own datagrams replayed from elsewhere: whole, cut short or with a bit
/// flipped.
struct Junk {
    socket: UdpSocket,
    relay: SocketAddr,
    /// The first packet of a handshake, which is rare among the players' datagrams.
    hello: Vec<u8>,
    sent: u64,
}

impl Junk {
    fn new(relay: SocketAddr) -> Result<Self> {
        let (mut bot, mut buffer) = (
            Bot::new(relay, usize::MAX / SEATS - 1, 0, None)?,
            [0; MAX_DATAGRAM],
        );
        let hello = bot
            .poll_transmit(Instant::now(), &mut buffer)
            .ok_or("a new client sent nothing")?;
        Ok(Self {
            socket: UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?,
            relay,
            hello: buffer[..hello.len].to_vec(),
            sent: 0,
        })
    }

    fn send(&mut self, rng: &mut Rng, overheard: &[u8]) -> Result<()> {
        let mut datagram = if rng.chance(0.1) || overheard.is_empty() {
            &self.hello
        } else {
            overheard
        }
        .to_vec();
        let somewhere = rng.below(datagram.len() as u64) as usize;
        match rng.below(4) {
            0 => datagram = (0..rng.below(1500)).map(|_| rng.next_u64() as u8).collect(),
            1 => datagram.truncate(somewhere),
            2 => datagram[somewhere] ^= 1 << rng.below(8),
            _ => {}
        }
        self.socket.send_to(&datagram, self.relay)?;
        self.sent += 1;
        Ok(())
    }
}
