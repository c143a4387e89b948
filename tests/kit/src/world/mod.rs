//! Real relays and real clients on a simulated network.

mod clients;
mod device;
mod endpoints;
mod faults;
mod host;
mod machine;
mod relays;
mod rooms;
mod visitor;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::{Duration, Instant, SystemTime};

use frame_sync_client::{Config, SavedGame};
use frame_sync_proto::{Params, Role, Seat, Secret};
use fsp::Endpoint;
use fsp::sim::{Link, Network, Rng};

pub use self::clients::Who;
pub use self::device::ClientId;
use self::device::Device;
pub use self::host::Clock;
use self::host::Host;
use self::machine::Machine;
use self::visitor::Visitor;
use crate::{Game, secs};

/// The text of the relays' secret.
pub const SECRET: &str = "a secret for tests, which guards nothing";

/// The wall clock when a world begins: 15 January 2027, 08:00 UTC.
const EPOCH: Duration = secs(1_800_000_000);

type Action = Box<dyn FnOnce(&mut World)>;

/// The relays' secret.
pub fn secret() -> Secret {
    Secret::from_text(SECRET).expect("the test secret is long enough")
}

/// Relays, and clients that play the test game, in seeded virtual time.
///
/// Times are counted from the world's beginning, and relays from 0. If a test panics, the world
/// prints its seed and what happened.
pub struct World {
    scenario: Scenario,
    network: Network,
    origin: Instant,
    rng: Rng,
    /// Their hosts come first on the network, and those of `devices`, `endpoints` and `visitors` follow.
    machines: Vec<Machine>,
    devices: Vec<Device>,
    /// By the index of their hosts.
    endpoints: BTreeMap<usize, Host<Endpoint>>,
    visitors: BTreeMap<usize, Visitor>,
    next_display: Duration,
    /// By time, and then in the order in which they were set.
    agenda: BTreeMap<Duration, Vec<Action>>,
    notes: Vec<(Duration, String)>,
}

impl World {
    /// Begins to describe a world with one match of `players` seats.
    pub fn with_players(players: usize) -> Scenario {
        Scenario::new(players)
    }

    fn new(scenario: Scenario) -> Self {
        let network = Network::new(scenario.seed);
        let mut world = Self {
            origin: network.now(),
            network,
            rng: Rng::new(!scenario.seed),
            machines: Vec::new(),
            devices: Vec::new(),
            endpoints: BTreeMap::new(),
            visitors: BTreeMap::new(),
            next_display: Duration::ZERO,
            agenda: BTreeMap::new(),
            notes: Vec::new(),
            scenario,
        };
        for _ in 0..world.scenario.relays {
            world.add_relay();
        }
        world
    }

    fn add_relay(&mut self) {
        let index = self.machines.len();
        let id = self
            .network
            .add_host(self.relay_address(index), Link::perfect());
        self.machines.push(Machine {
            host: Host::new(id, None),
            events: Vec::new(),
            replays: BTreeMap::new(),
        });
        self.restart_relay(index);
    }

    /// The time since the world began.
    pub fn elapsed(&self) -> Duration {
        self.network.elapsed()
    }

    /// The true time of day.
    pub fn wall_clock(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + EPOCH + self.elapsed()
    }

    /// The match's parameters.
    pub fn params(&self) -> &Params {
        &self.scenario.params
    }

    /// The network, to tap it, inject datagrams or read its statistics.
    pub fn network(&mut self) -> &mut Network {
        &mut self.network
    }

    /// Has `action` done when `delay` has passed.
    pub fn after(&mut self, delay: Duration, action: impl FnOnce(&mut Self) + 'static) {
        let at = self.elapsed() + delay;
        self.agenda.entry(at).or_default().push(Box::new(action));
    }

    /// Lets `time` pass.
    pub fn run(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    /// Lets time pass until `done`, which is asked after each update of the games, and gives how
    /// long that took. Gives `None` after `limit`.
    pub fn run_until(
        &mut self,
        limit: Duration,
        mut done: impl FnMut(&Self) -> bool,
    ) -> Option<Duration> {
        let began = self.elapsed();
        let end = began + limit;
        self.flush();
        while !done(self) {
            if self.elapsed() >= end {
                return None;
            }
            let planned = self.agenda.keys().next().copied();
            self.advance(planned.unwrap_or(end).min(end).min(self.next_display));
        }
        Some(self.elapsed() - began)
    }

    /// Like [`run_until`](Self::run_until), but panics, naming `what` it waited for.
    #[track_caller]
    pub fn wait_for(
        &mut self,
        what: &str,
        limit: Duration,
        done: impl FnMut(&Self) -> bool,
    ) -> Duration {
        match self.run_until(limit, done) {
            Some(time) => time,
            None => panic!("waited {limit:?} in vain for {what}"),
        }
    }

    /// Adds a line to the [`story`](Self::story).
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push((self.elapsed(), note.into()));
    }

    /// The faults and events so far, a line each, and then where every client stands.
    pub fn story(&self) -> String {
        let mut lines = self.notes.clone();
        for (index, machine) in self.machines.iter().enumerate() {
            let events = machine.events.iter();
            lines.extend(events.map(|(at, event)| (*at, format!("relay {index}: {event:?}"))));
        }
        for device in &self.devices {
            let events = device.bot.events().iter();
            lines.extend(events.map(|(at, event)| (*at, format!("{device}: {event:?}"))));
        }
        for (index, visitor) in &self.visitors {
            let events = visitor.events.iter();
            lines.extend(events.map(|(at, event)| (*at, format!("visitor {index}: {event:?}"))));
        }
        lines.sort_by_key(|(at, _)| *at);
        lines.dedup_by(|later, earlier| later.1 == earlier.1);
        let mut story = format!("seed {}, at {:.3?}\n", self.scenario.seed, self.elapsed());
        for (at, line) in &lines[lines.len().saturating_sub(300)..] {
            let _ = writeln!(story, "{:9.3} {line:.240}", at.as_secs_f64());
        }
        for device in &self.devices {
            let _ = writeln!(story, "{device}: {}", device.standing());
        }
        story
    }

    fn advance(&mut self, until: Duration) {
        while let Some(wake) = self.network.next(self.origin + until) {
            let index = wake.host().index();
            if let Some(machine) = self.machines.get_mut(index) {
                machine.deliver(&mut self.network, wake);
            } else if let Some(endpoint) = self.endpoints.get_mut(&index) {
                endpoint.deliver(&mut self.network, wake);
            } else if let Some(visitor) = self.visitors.get_mut(&index) {
                visitor.host.deliver(&mut self.network, wake);
            } else {
                let others = self.machines.len()
                    + self.endpoints.range(..index).count()
                    + self.visitors.range(..index).count();
                self.devices[index - others].deliver(&mut self.network, wake);
            }
        }
        while let Some(due) = self.agenda.first_entry().filter(|due| *due.key() <= until) {
            due.remove().into_iter().for_each(|action| action(self));
            self.flush();
        }
        if until >= self.next_display {
            self.next_display += self.scenario.display_period;
            for device in &mut self.devices {
                device.update(&mut self.network);
            }
            for visitor in self.visitors.values_mut() {
                visitor.update(self.network.elapsed());
            }
        }
    }

    /// Sends what the test has given the nodes since they last ran.
    fn flush(&mut self) {
        for machine in &mut self.machines {
            machine.flush(&mut self.network);
        }
        for device in &mut self.devices {
            device.host.flush(&mut self.network);
        }
        for visitor in self.visitors.values_mut() {
            visitor.host.flush(&mut self.network);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.story());
        }
    }
}

/// The settings of a [`World`] that has not begun. [`World::with_players`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Scenario {
    seed: u64,
    players: usize,
    params: Params,
    link: Link,
    relays: usize,
    relay_config: relay_server::Config,
    client_config: Config,
    game: Game,
    display_period: Duration,
    ticket_life: Duration,
}

impl Scenario {
    fn new(players: usize) -> Self {
        Self {
            seed: 0,
            players,
            params: Params::new("match", players),
            link: Link::lan(),
            relays: 1,
            relay_config: relay_server::Config::new(secret()),
            client_config: Config::default(),
            game: Game::default(),
            display_period: secs(1) / 60,
            ticket_life: secs(3600),
        }
    }

    /// Sets the source of all chance: 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets every client's link: `lan` by default.
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Sets how many relays there are, all of them on every ticket: 1 by default.
    pub fn relays(self, relays: usize) -> Self {
        Self { relays, ..self }
    }

    /// Gives the match more seats than players. It then waits 3 s for the empty ones, and starts
    /// with however few. Call it before [`params`](Self::params).
    pub fn seats(self, seats: usize) -> Self {
        let params = Params::new("match", seats).with_min_seats(1);
        self.params(|_| params.with_load_timeout(secs(3)))
    }

    /// Changes the match's parameters.
    pub fn params(mut self, change: impl FnOnce(Params) -> Params) -> Self {
        self.params = change(self.params);
        self
    }

    /// Changes the relays' configuration.
    pub fn relay_config(
        mut self,
        change: impl FnOnce(relay_server::Config) -> relay_server::Config,
    ) -> Self {
        self.relay_config = change(self.relay_config);
        self
    }

    /// Gives the relays the default limits, as changed by `change`.
    pub fn limits(self, change: impl FnOnce(&mut relay_server::Limits)) -> Self {
        let mut limits = relay_server::Limits::default();
        change(&mut limits);
        self.relay_config(|config| config.limits(limits))
    }

    /// Has the relays record, for [`World::replay`].
    pub fn record(self) -> Self {
        self.relay_config(|config| config.record(true))
    }

    /// Sets every client's configuration.
    pub fn client_config(self, client_config: Config) -> Self {
        Self {
            client_config,
            ..self
        }
    }

    /// Sets the game of which every client gets a copy.
    pub fn game(self, game: Game) -> Self {
        Self { game, ..self }
    }

    /// Has the match go on from `save`. Call it after [`game`](Self::game), and give the save to a client.
    pub fn after(mut self, save: &SavedGame) -> Self {
        self.game = self.game.after(save);
        self.params(|params| params.with_save(save.id()))
    }

    /// Sets how often a second the games update: 60 by default. Fewer make a world run faster.
    pub fn display_rate(self, rate: u32) -> Self {
        Self {
            display_period: secs(1) / rate,
            ..self
        }
    }

    /// Sets how long after the world's beginning its tickets expire: an hour by default.
    pub fn ticket_life(self, ticket_life: Duration) -> Self {
        Self {
            ticket_life,
            ..self
        }
    }

    /// The world with its relays up, and no client yet.
    pub fn empty(self) -> World {
        World::new(self)
    }

    /// The world with its players about to connect.
    pub fn lobby(self) -> World {
        let players = self.players;
        let mut world = self.empty();
        for seat in 0..players {
            world.join(Role::Player(Seat(seat as u8)));
        }
        world
    }

    /// The world at the moment when every player has run its first step.
    #[track_caller]
    pub fn start(self) -> World {
        let mut world = self.lobby();
        world.wait_for("the start", secs(90), |world| {
            world.bots().all(|bot| bot.game.frame().is_some())
        });
        world
    }
}
