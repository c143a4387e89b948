//! One worker of the real relay, and the real client playing a game that only keeps count.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Client, ClientNode, Event, OperationExecutor, Start, State, Step};
use frame_sync_proto::{Claims, Params, Role, Seat, Secret, Ticket};
use fsp::sim::Rng;
use fsp::{MAX_DATAGRAM, Node, Path, Transmit};
use relay_server::{Config, Limits, Stats};

use super::players::{MAX_PLAYERS, SEATS};
use super::sample::{Lateness, Sample, Server};
use super::swarm::Player;
use crate::error::Result;
use crate::runs::millis;
use crate::workload::{COMMANDS_PER_SECOND, poisson_gap};

const UPDATE_INTERVAL: Duration = Duration::from_millis(120);

pub(super) fn secret() -> Result<Secret> {
    Ok(Secret::from_text(
        "no secret: this relay listens only on loopback",
    )?)
}

pub(super) fn ticket(relay: SocketAddr, game: usize, seat: usize) -> Result<Ticket> {
    let params = Params::new(format!("bench-{game}"), SEATS);
    let role = Role::Player(Seat(seat as u8));
    let expires = SystemTime::now() + Duration::from_secs(600);
    Ok(Claims::new(params, role, [relay.to_string()], expires).sign(&secret()?)?)
}

pub(super) struct Relay {
    server: relay_server::Server,
    ticks_before: Vec<u64>,
}

impl Server for Relay {
    fn address(&self) -> Result<SocketAddr> {
        Ok(self.server.local_addr())
    }

    fn turn(&mut self) -> Result<()> {
        std::thread::sleep(Duration::from_millis(50));
        while self.server.poll_event().is_some() {}
        Ok(())
    }

    fn sample(&mut self) -> Sample {
        let stats = self.server.stats();
        Sample {
            datagrams_sent: stats.packets_sent,
            datagrams_received: stats.packets_received,
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            lateness: self.lateness_since_last(stats.tick_lateness),
            ..Sample::default()
        }
    }
}

impl Relay {
    pub(super) fn new() -> Result<Self> {
        let mut limits = Limits::default();
        (limits.connections, limits.matches) = (MAX_PLAYERS, MAX_PLAYERS / SEATS);
        let builder = relay_server::Server::builder(Config::new(secret()?).limits(limits));
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Ok(Self {
            server: builder.workers(1).bind(address)?,
            ticks_before: vec![0; Stats::LATENESS_BOUNDS.len() + 1],
        })
    }

    /// The relay keeps a histogram, so these are its buckets' upper bounds.
    fn lateness_since_last(&mut self, totals: Vec<u64>) -> Lateness {
        let since = |(total, before): (u64, &mut u64)| total - std::mem::replace(before, total);
        let ticks: Vec<u64> = totals
            .into_iter()
            .zip(&mut self.ticks_before)
            .map(since)
            .collect();
        let [p99_ms, max_ms] = [99, 100].map(|percent| {
            let mut left = (ticks.iter().sum::<u64>() * percent).div_ceil(100);
            let bucket = ticks.iter().position(|count| {
                left = left.saturating_sub(*count);
                left == 0
            });
            Stats::LATENESS_BOUNDS.get(bucket?).copied().map(millis)
        });
        Lateness { p99_ms, max_ms }
    }
}

/// Each command is the count of its seat's commands before it, so any loss or repeat shows.
#[derive(Default)]
struct Tally {
    executed: [u64; SEATS],
    is_disordered: bool,
    frame: u32,
    digest: DefaultHasher,
}

impl OperationExecutor for Tally {
    fn start(&mut self, start: &Start) {
        *self = Self::default();
        start.seed().hash(&mut self.digest);
    }

    fn execute(&mut self, step: &Step<'_>) {
        self.frame = step.frame().0;
        for command in step.commands() {
            let count = &mut self.executed[usize::from(command.seat().0)];
            self.is_disordered |= command.payload() != count.to_be_bytes();
            *count += 1;
            (step.number(), command.seat().0).hash(&mut self.digest);
        }
    }

    fn checksum(&self) -> Option<u64> {
        Some(self.digest.finish())
    }
}

/// To stay cheap, it updates its game seldom, and only when it is awake anyway.
pub(super) struct Bot {
    client: Client,
    node: ClientNode,
    game: Tally,
    seat: usize,
    /// The frame from which it sends no more, and finishes once its commands are executed.
    last_frame: Option<u32>,
    has_finished: bool,
    sent: u64,
    rng: Rng,
    due: Instant,
    next_update: Instant,
    fault: Option<String>,
}

impl Bot {
    pub(super) fn new(
        relay: SocketAddr,
        game: usize,
        seat: usize,
        last_frame: Option<u32>,
    ) -> Result<Self> {
        let ticket = ticket(relay, game, seat)?;
        let (mut rng, due) = (Rng::new((game * SEATS + seat) as u64), Instant::now());
        let (client, node) =
            Client::without_socket(ticket.as_str(), Default::default(), due, rng.seed())?;
        Ok(Self {
            client,
            node,
            game: Tally::default(),
            seat,
            last_frame,
            has_finished: false,
            sent: 0,
            rng,
            due,
            next_update: due,
            fault: None,
        })
    }

    pub(super) fn is_done(&self) -> bool {
        self.client.state().is_final()
    }

    pub(super) fn commands_sent(&self) -> u64 {
        self.sent
    }

    /// The state that it ended in, or what went wrong.
    pub(super) fn outcome(&self) -> std::result::Result<u64, String> {
        let executed = self.game.executed[self.seat];
        match (&self.fault, self.client.state()) {
            (Some(fault), _) => Err(fault.clone()),
            _ if self.game.is_disordered => {
                Err("a seat's commands were lost, repeated or reordered".into())
            }
            (_, State::Ended) if executed == self.sent => Ok(self.game.digest.finish()),
            (_, state) => Err(format!(
                "{state:?}, with {executed} of its {} commands executed",
                self.sent
            )),
        }
    }

    fn update(&mut self, now: Instant) {
        self.client.update_at(now, &mut self.game);
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Failed(error) => self.fault = Some(error.to_string()),
                Event::Verdict(verdict) => self.fault = Some(format!("{verdict:?}")),
                _ => {}
            }
        }
    }

    fn act(&mut self) {
        if self.last_frame.is_none_or(|last| self.game.frame < last) {
            // Refused before the start, and when an outage has filled the outbox.
            let is_sent = self.is_playing() && self.client.send(&self.sent.to_be_bytes()).is_ok();
            self.sent += u64::from(is_sent);
        } else if !self.has_finished && self.game.executed[self.seat] == self.sent {
            self.has_finished = self.client.finish(b"draw").is_ok();
        }
    }
}

impl Player for Bot {
    fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    fn is_playing(&self) -> bool {
        self.game.frame > 0
    }

    fn frames(&self) -> Option<u64> {
        Some(self.game.frame.into())
    }
}

impl Node for Bot {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.node.receive(now, path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        if self.next_update <= now {
            self.next_update = now + UPDATE_INTERVAL;
            self.update(now);
        }
        while self.due <= now {
            self.due += poisson_gap(&mut self.rng, COMMANDS_PER_SECOND);
            self.act();
        }
        self.node.poll_transmit(now, buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        Some(
            self.node
                .next_deadline()
                .map_or(self.due, |deadline| deadline.min(self.due)),
        )
    }
}
