//! Random faults of every kind, then a majority on one relay, then a healed network.
//!
//! `SEEDS=0..10000` runs other seeds than the default 200, and `SEEDS=17` one. A failure prints its
//! seed and what happened.

use std::panic::catch_unwind;
use std::time::Duration;

use frame_sync_client::{Error, RefusalKind, State};
use frame_sync_proto::OutcomeKind;
use test_kit::{ClientId, Clock, Direction, Game, Link, Rng, Role, Script, Seat, World, ms, secs};

const STORM: Duration = secs(16);
/// Longer than any fault, so that after it none is in force.
const LONGEST_FAULT: Duration = secs(20);

struct Chaos {
    world: World,
    rng: Rng,
    relays: usize,
    /// The seats that started, and those that have had a client.
    founders: usize,
    seats: usize,
    script: Script,
    desynced: bool,
    /// When the last fault so far ends.
    calm_at: Duration,
}

impl Chaos {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let founders = 2 + rng.below(4) as usize;
        let seats = founders + rng.below(founders.min(3) as u64) as usize;
        let relays = if seed % 5 == 4 { 1 } else { 3 };
        let links = [
            Link::lan,
            Link::lan,
            Link::wifi,
            Link::lte,
            Link::burst,
            Link::bad,
        ];
        let link = links[rng.below(links.len() as u64) as usize]();
        let game = if rng.chance(0.7) {
            Game::default()
        } else {
            Game::default().without_snapshots()
        };
        let delay = secs(rng.below(2) * 3);
        let scenario = World::with_players(founders)
            .seed(seed)
            .seats(seats)
            .params(|params| {
                params
                    .with_load_timeout(secs(6))
                    .with_min_seats(founders)
                    .with_max_pause(secs(3))
                    .with_spectator_delay(delay)
            })
            .relays(relays)
            .link(link.reorder(0.01).duplicate(0.01))
            .game(game)
            .display_rate(15)
            .record();
        let mut world = scenario.start();
        let script = Script::random(seats, STORM + secs(4), seed);
        world.play(&script);
        Self {
            world,
            rng,
            relays,
            founders,
            seats: founders,
            script,
            desynced: false,
            calm_at: Duration::ZERO,
        }
    }

    fn pick(&mut self, count: usize) -> usize {
        self.rng.below(count as u64) as usize
    }

    /// Mostly about as long as the protocol's timers, and now and then past the seat's timeout.
    fn span(&mut self) -> Duration {
        let longest = if self.rng.chance(0.1) {
            LONGEST_FAULT
        } else {
            secs(4)
        };
        let span = longest.mul_f64(self.rng.unit());
        self.calm_at = self.calm_at.max(self.world.elapsed() + span);
        span
    }

    fn clock(&mut self) -> Clock {
        if self.rng.chance(0.5) {
            Clock::Runs
        } else {
            Clock::Stops
        }
    }

    fn direction(&mut self) -> Direction {
        if self.rng.chance(0.5) {
            Direction::Up
        } else {
            Direction::Down
        }
    }

    fn players(&self) -> Vec<ClientId> {
        (0..self.seats)
            .map(|seat| self.world.id(Seat(seat as u8)))
            .collect()
    }

    fn storm(&mut self) {
        let end = self.world.elapsed() + STORM;
        let pace = 300 + self.rng.below(3000);
        while self.world.elapsed() < end {
            match self.pick(10) {
                0..4 => self.network_fault(),
                4..7 => self.relay_fault(),
                _ => self.player_act(),
            }
            self.world.run(ms(self.rng.below(pace)));
        }
    }

    fn network_fault(&mut self) {
        let ids = self.world.ids();
        let (id, span, direction) = (ids[self.pick(ids.len())], self.span(), self.direction());
        let relay = self.some_relay();
        match self.pick(6) {
            0 => self.world.cut(id, span),
            1 => self.world.cut_one_way(id, direction, span),
            2 => self.world.change_address(id),
            3 => self.world.partition_one_way(id, relay, direction, span),
            _ => {
                for id in ids.into_iter().filter(|_| self.rng.chance(0.6)) {
                    self.world.partition(id, relay, span);
                }
            }
        }
    }

    /// Most often the one that carries the match.
    fn some_relay(&mut self) -> usize {
        let any = self.pick(self.relays);
        self.world
            .carrier()
            .filter(|_| self.rng.chance(0.6))
            .unwrap_or(any)
    }

    fn relay_fault(&mut self) {
        let relay = self.some_relay();
        if !self.world.relay_is_running(relay) {
            return;
        }
        let (span, clock) = (self.span(), self.clock());
        match self.pick(4) {
            0 => {
                self.world.freeze_relay(relay, clock);
                self.world.after(span, move |world| world.wake_relay(relay));
            }
            kind => {
                if kind == 1 {
                    self.world.drain_relay(relay)
                } else {
                    self.world.kill_relay(relay)
                }
                self.world
                    .after(span, move |world| world.restart_relay(relay));
            }
        }
    }

    fn player_act(&mut self) {
        let players = self.players();
        let (id, clock) = (players[self.pick(players.len())], self.clock());
        // The log lives in the clients, and a verdict needs a majority that is right. So only one
        // client at a time loses its log or its state.
        let all_sound = players
            .iter()
            .all(|id| self.world.bot(*id).is_live() && !self.world.bot(*id).game.is_corrupt());
        match self.pick(8) {
            0 | 1 if all_sound => drop(self.world.restart(id)),
            2 if all_sound
                && players.len() >= 3
                && !std::mem::replace(&mut self.desynced, true) =>
            {
                self.world.desync(id)
            }
            3 if self.seats < self.world.params().seats() => {
                let seat = Seat(self.seats as u8);
                self.seats += 1;
                let id = self.world.join(Role::Player(seat));
                self.world
                    .bot_mut(id)
                    .set_script(self.script.of(seat).cloned().collect());
            }
            4 => drop(self.world.join(Role::Spectator)),
            5 => {
                self.world.note(format!("* {id:?} pauses"));
                let _ = self.world.client(id).pause();
            }
            6 => {
                let span = self.span();
                self.world.suspend(id, span, clock);
            }
            _ => {
                let span = self.span();
                self.world.stop_updating(id, span);
            }
        }
    }

    fn let_the_faults_end(&mut self) {
        self.world
            .run(self.calm_at.saturating_sub(self.world.elapsed()) + ms(100));
        self.retry_first_entries();
    }

    /// A first entry gives up on relays that are silent or draining, or on a lobby that nobody else
    /// comes to. Its user then tries again.
    fn retry_first_entries(&mut self) {
        for id in self.world.ids() {
            if self.world.bot(id).client.state() == State::Connecting || self.was_never_let_in(id) {
                self.world.restart(id);
            }
        }
    }

    fn was_never_let_in(&self, id: ClientId) -> bool {
        let bot = self.world.bot(id);
        let passing = match bot.failure() {
            Some(Error::Refused(refusal)) => {
                matches!(refusal.kind(), RefusalKind::Draining | RefusalKind::Ended)
            }
            failure => matches!(failure, Some(Error::Unreachable { .. })),
        };
        passing && bot.frame().is_none()
    }

    /// Lets only a majority reach only one relay, whatever the storm left each of them with.
    fn require_progress_of_a_majority(&mut self) {
        let (relay, players) = (self.pick(self.relays), self.players());
        let mut reachable = vec![true; players.len()];
        for _ in 0..players.len() {
            let seat = self.pick(players.len());
            let before = std::mem::replace(&mut reachable[seat], false);
            // A late joiner may or may not be a voter yet, so it must be a majority either way.
            let ayes = reachable[..self.founders]
                .iter()
                .filter(|reaches| **reaches)
                .count();
            let noes = reachable.iter().filter(|reaches| !**reaches).count();
            reachable[seat] = before && ayes <= noes;
        }
        // Those on a working relay wait out the others' 15 s before they vote to leave it.
        let patience = secs(40);

        for (id, reaches) in players.iter().zip(&reachable) {
            for other in (0..self.relays).filter(|other| !reaches || *other != relay) {
                self.world.partition(*id, other, patience);
            }
        }
        self.world.note(format!(
            "* only relay {relay} can be reached, by {reachable:?}"
        ));
        self.world.run(secs(1));
        let majority: Vec<_> = players
            .iter()
            .zip(&reachable)
            .filter(|(_, reaches)| **reaches)
            .collect();
        for (id, _) in &majority {
            let _ = self.world.try_send(**id, b"are we on?");
        }
        self.world
            .wait_for("the majority to play on", patience - secs(10), |world| {
                majority
                    .iter()
                    .all(|(id, _)| world.bot(**id).is_live() && world.bot(**id).is_settled())
            });
        for id in &players {
            for relay in 0..self.relays {
                self.world.partition(*id, relay, Duration::ZERO);
            }
        }
    }

    fn require_a_whole_end(&mut self) {
        self.retry_first_entries();
        // A client that is alone on a fork learns of it within a few seconds.
        self.world.run(secs(5));
        // A stray lobby may have timed out just as the network healed.
        for id in self.world.ids() {
            if self.was_never_let_in(id) {
                self.world.restart(id);
                self.world.run(secs(5));
            }
        }
        self.world.finish();
        assert!(
            self.world.bots().all(|bot| bot.game.has_ended()),
            "a client was lost"
        );
        let results = self.world.results();
        let decided: Vec<_> = results.iter().filter(|result| result.majority).collect();
        assert!(
            matches!(decided[..], [result] if result.outcome.kind == OutcomeKind::Agreed),
            "{results:?}"
        );
        let replay = self.world.replay();
        let recorded: Vec<_> = replay
            .commands()
            .map(|command| (command.seat, command.payload))
            .collect();
        assert!(
            replay.flaw().is_none() && recorded == self.world.executed_by(Seat(0)),
            "the replay is not whole"
        );
    }
}

#[test]
fn the_promise_holds_through_any_faults() {
    let play = |seed| {
        let mut chaos = Chaos::new(seed);
        chaos.storm();
        chaos.let_the_faults_end();
        chaos.require_progress_of_a_majority();
        chaos.require_a_whole_end();
    };
    let failed: Vec<u64> = crate::seeds(0..200)
        .filter(|seed| catch_unwind(|| play(*seed)).is_err())
        .take(12)
        .collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
