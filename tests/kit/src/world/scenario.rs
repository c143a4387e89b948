//! How a [`World`] is set up.

use std::time::Duration;

use frame_sync_client::Config;
use frame_sync_proto::{Params, Role, Seat};
use fsp::sim::Link;

use super::World;
use crate::{Game, secs};

/// The settings of a [`World`] that has not begun. [`World::with_players`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Scenario {
    pub(super) seed: u64,
    pub(super) players: usize,
    pub(super) params: Params,
    pub(super) link: Link,
    pub(super) relays: usize,
    pub(super) relay_config: relay_server::Config,
    pub(super) client_config: Config,
    pub(super) game: Game,
    pub(super) display_period: Duration,
    pub(super) ticket_life: Duration,
}

impl Scenario {
    pub(super) fn new(players: usize) -> Self {
        Self {
            seed: 0,
            players,
            params: Params::new("match", players),
            link: Link::lan(),
            relays: 1,
            relay_config: relay_server::Config::new(super::secret()),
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
