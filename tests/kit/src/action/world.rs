//! A [`World`] whose clients play [`Fighter`]s, each before a display with its own phase.

use std::time::Duration;

use frame_sync_client::Event;
use frame_sync_proto::{Params, Role, Seat};
use fsp::sim::Rng;

use super::{Fighter, HERTZ};
use crate::{ClientId, Scenario, World, secs};

/// One run of a client, with its game.
pub struct Player {
    /// The client.
    pub id: ClientId,
    /// The game.
    pub game: Fighter,
    /// The client's events, but for the outcomes of commands.
    pub events: Vec<Event>,
    /// The time between its display's frames.
    pub display: Duration,
    next_display: Duration,
}

/// A match at 60 Hz, with one step in a frame.
pub struct ActionWorld {
    /// For faults, and to call on a client.
    pub world: World,
    /// By seat.
    pub players: Vec<Player>,
}

impl ActionWorld {
    /// Adds the rate to a match's parameters, unless they have one.
    pub fn params(params: Params) -> Params {
        match params.tick_hz() {
            Some(_) => params,
            None => params.with_tick_hz(HERTZ).with_multiple(1),
        }
    }

    /// When the displays of `count` players show their first frames.
    pub fn phases(seed: u64, count: usize) -> Vec<Duration> {
        let mut rng = Rng::new(seed ^ 0x5eed);
        let phase = |_| (secs(1) / HERTZ).mul_f64(rng.unit());
        (0..count).map(phase).collect()
    }

    /// The world with one client for each game, about to connect.
    pub fn new(scenario: Scenario, seed: u64, games: Vec<Fighter>) -> Self {
        let scenario = scenario.seed(seed).params(Self::params);
        let mut world = scenario.display_rate(1).empty();
        let (phases, mut players) = (Self::phases(seed, games.len()), Vec::new());
        for (seat, (game, next_display)) in (0..).map(Seat).zip(games.into_iter().zip(phases)) {
            let id = world.join(Role::Player(seat));
            world.retire_bot(id);
            players.push(Player {
                id,
                game,
                events: Vec::new(),
                display: secs(1) / HERTZ,
                next_display,
            });
        }
        Self { world, players }
    }

    /// Kills a seat's client and starts another. Gives the old one's game and events.
    pub fn restart(&mut self, seat: Seat) -> Player {
        let old = &mut self.players[seat.index()];
        let id = self.world.restart(old.id);
        self.world.retire_bot(id);
        let new = Player {
            id,
            game: old.game.restarted(),
            events: Vec::new(),
            ..*old
        };
        std::mem::replace(old, new)
    }

    /// Lets `time` pass.
    pub fn run(&mut self, time: Duration) {
        let end = self.world.elapsed() + time;
        while self.next_display(end) {}
        self.world.run(end - self.world.elapsed());
    }

    /// Runs until every game has run `steps` steps. Panics if that takes a minute too long.
    #[track_caller]
    pub fn run_to(&mut self, steps: u32) {
        let end = self.world.elapsed() + secs(steps.into()) / HERTZ + secs(60);
        while (self.players.iter()).any(|player| player.game.fight.steps < steps.into()) {
            assert!(self.next_display(end), "step {steps} was never reached");
        }
    }

    /// Runs to the next frame of any display, unless that is after `end`.
    fn next_display(&mut self, end: Duration) -> bool {
        let next = self.players.iter_mut().min_by_key(|it| it.next_display);
        let Some(player) = next.filter(|player| player.next_display <= end) else {
            return false;
        };
        let world = &mut self.world;
        world.run(player.next_display.saturating_sub(world.elapsed()));
        player.next_display = world.elapsed() + player.display;
        let (id, game) = (player.id, &mut player.game);
        let Some(now) = world.clock_of(id) else {
            return true;
        };
        let (client, before) = (world.client(id), game.fight.steps);
        if let Some(pad) = game.to_hold() {
            client.hold(&pad).ok();
        }
        client.update_at(now, game);
        game.tally.waits += u64::from(game.fight.steps <= before);
        game.poll_effects();
        let events = std::iter::from_fn(|| client.poll_event());
        let is_news = |event: &Event| !matches!(event, Event::Command { .. });
        player.events.extend(events.filter(is_news));
        true
    }
}
